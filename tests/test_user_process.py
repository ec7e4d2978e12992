"""Importing and calling us leaves the user's process as it was, and the training's child never outlives it."""

import os
import signal
import subprocess
import sys
import time

import pytest
from support import ROOT, need

from detect.training.child import run_in_child
from toolkit import InputError

USERS_SCRIPT = """
import importlib, logging, os, pkgutil, sys, warnings

# What these do to a process as they load is their own affair.
import cv2, matplotlib.pyplot, mplfinance, onnx, pandas, pmdarima, sklearn.ensemble, sklearn.metrics, threadpoolctl
import torch, torch._dynamo, torch.onnx
from PIL import Image
import detect, render, toolkit

def state():
    return {
        "environment": dict(os.environ), "filters": list(warnings.filters), "open": Image.open,
        "threads": (cv2.getNumThreads(), torch.get_num_threads()), "generator": torch.get_rng_state().tolist(),
        "pools": {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()},
        "logging": (logging.root.manager.disable, list(logging.root.handlers)),
        "ultralytics": "ultralytics" in sys.modules,
    }

def check(step):
    changed = [key for key, value in state().items() if value != before[key]]
    assert not changed, (step, changed)

cv2.setNumThreads(3)
torch.set_num_threads(2)
before = state()
for package in (detect, render, toolkit):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
check("importing")

for name in ("detect", "render", "toolkit"):  # the child must not take these for ours
    os.mkdir(name)
    open(name + "/__init__.py", "w").write("raise SystemExit(3)")
dataset = render.write_dataset(None, "charts", count=12, labeller="rules", val_share=0, test_share=1, jobs=1)
check("write_dataset")
toolkit.fit(toolkit.convert().tail(400), "cnn.onnx", steps=1, robust=True, jobs=1)
check("fit")
trained = detect.train(dataset, "run", epochs=1, jobs=1)
check("train")
assert detect.evaluate(dataset, trained.model, direct=True).summary.images == 12
check("evaluate")
"""


def test_nothing_changes_in_the_users_process(tmp_path):
    need("train")
    done = subprocess.run([sys.executable, "-c", USERS_SCRIPT], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


JOBS = """
import os, subprocess, sys, time
from toolkit.core.errors import InputError
from toolkit.support.console import log

def refuse(scratch):
    log.warning("a note")
    raise InputError("the cause")

def crash(scratch):
    1 / 0

def linger(scratch):
    helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    (scratch.parent / "aside").write_text(f"{os.getpid()} {helper.pid}")
    (scratch.parent / "aside").rename(scratch.parent / "pids")
    time.sleep(60)
"""


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    need("train")
    (tmp_path / "jobs.py").write_text(JOBS)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def test_the_childs_notes_and_errors_come_back(scratch, caplog):
    with pytest.raises(InputError, match="^the cause$"):
        run_in_child("jobs:refuse", scratch)
    assert caplog.messages == ["a note"]
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        run_in_child("jobs:crash", scratch)


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_the_child_and_its_own_children_stop_with_the_parent(scratch, name):
    import psutil

    def gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    script = (
        f"import signal, sys, pathlib; sys.path[:0] = {[str(ROOT), str(scratch.parent)]};"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"  # a shell's background jobs ignore it
        f"from detect.training.child import run_in_child; run_in_child('jobs:linger', pathlib.Path({str(scratch)!r}))"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        eventually((scratch.parent / "pids").exists)
        parent.send_signal(getattr(signal, name))
    eventually(lambda: all(gone(int(pid)) for pid in (scratch.parent / "pids").read_text().split()))
    assert not scratch.exists()
