"""The commands as users meet them."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from support import CAPTURES, ROOT, command, frame, need, watched

from toolkit.support.onnx_file import shipped

COMMANDS = [
    "detect",
    "detect-eval",
    "detect-train",
    "render",
    *(
        f"toolkit {name}"
        for name in ("convert", "scan", "patterns", "explain", "score", "extrapolate", "fit", "attack")
    ),
]


@pytest.mark.parametrize("words", COMMANDS)
def test_help_has_examples(words):
    assert re.search(rf"Examples?:\s+{words} ", command(*words.split(), "--help").stdout)


@pytest.mark.parametrize(
    ("words", "code", "cause"),
    [
        ("toolkit convert missing.csv", 1, "No such file"),
        ("toolkit scan prices.csv --json prices.csv", 1, "one of the inputs"),
        ("toolkit scan prices.csv --model lite", 1, "does not read prices"),
        ("toolkit scan prices.csv --timeframe fortnight", 2, "such as"),
        ("toolkit scan prices.csv --patterns hamer", 2, "did you mean `hammer`"),
        ("toolkit scan prices.csv --patterns absent.toml", 1, "absent.toml"),
        ("toolkit explain prices.csv --at 1999-01-01", 1, "they run from 2024-01-01"),
        ("detect --model gaf --patterns figures", 2, "has no pattern"),
        ("detect --model broken.onnx", 1, "damaged"),
        ("detect --model weights.pt", 1, "pickle"),
        ("detect --model future.onnx", 1, "upgrade"),
        ("detect --model nonesuch", 2, "choose rules"),
        ("detect --direct", 2, "box detector"),
        ("detect --out .", 1, "other files"),
        ("detect-eval .", 1, "no data.yaml"),
        ("render --out x --size 9", 2, "--size"),
        ("detect-train --out x --resume", 2, "no run"),
    ],
)
def test_bad_input_gets_one_line(tmp_path, words, code, cause):
    frame(50).to_csv(tmp_path / "prices.csv")
    for name in ("broken.onnx", "weights.pt"):
        (tmp_path / name).write_bytes(b"not a model")
    (tmp_path / "future.onnx").write_bytes(shipped("gaf").read_bytes().replace(b'"version": 1', b'"version": 9'))
    (line,) = command(*words.split(), cwd=tmp_path, code=code).stderr.splitlines()
    assert cause in line


def test_one_bad_file_does_not_stop_the_rest(tmp_path):
    frame(300).to_csv(tmp_path / "good.csv")
    (tmp_path / "bad.csv").write_text("nothing here")
    found = [json.loads(line) for line in command("toolkit", "scan", tmp_path, code=1).stdout.splitlines()]
    assert found and found[0].keys() >= {"name", "first", "last", "time", "confidence", "confirmed"}


def test_detect_starts_without_the_heavy_libraries():
    program = "import sys, detect.cli.detect; detect.Detector(); print({'torch', 'pandas', 'scipy', 'matplotlib'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "set()\n"


def quick_examples(page):
    """Blocks marked "sh quick" or "python quick" need nothing but the package, and run in order."""
    return re.findall(r"```(sh|python) quick\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


@pytest.mark.parametrize(
    "page",
    [p for p in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if quick_examples(p)],
    ids=lambda p: p.name,
)
def test_the_manuals_quick_examples_run(tmp_path, page):
    need(*{"patterns.md": ["talib"], "training.md": ["train"]}.get(page.name, []))
    for kind, text in quick_examples(page):
        for words in (
            [["python", "-c", text]]
            if kind == "python"
            else (shlex.split(line, comments=True) for line in text.splitlines())
        ):
            words, target = (words[:-2], words[-1]) if ">" in words else (words, "stdout.txt")
            (tmp_path / target).write_text(command(*words, cwd=tmp_path).stdout, encoding="utf-8")


def test_no_command_touches_the_network_or_installs_anything(tmp_path):
    """Ultralytics goes quiet under pytest, so each command runs in a process that does not know of it."""
    need("train", "talib", "ocr")
    frame(4000).to_csv(tmp_path / "prices.csv")
    script = str(ROOT / "scripts" / "train_timeframe.py")

    for arguments in (
        ["-m", "toolkit", "fit", "prices.csv", "--steps", 5, "--adversarial", "--out", "cnn.onnx"],
        ["-m", "toolkit", "attack", "prices.csv", "--samples", 3, "--out", "attack.png"],
        [
            "-m",
            "render",
            "prices.csv",
            "--count",
            40,
            "--style",
            "random",
            "--labeller",
            "talib",
            "--size",
            96,
            "--out",
            "set",
        ],
        [script, "set", "--arch", "yolo26n", "--epochs", 1, "--out", "stock"],
        [script, "prices.csv", "--minutes", 0.2, "--count", 300, "--out", "run"],
        [
            "-m",
            "detect",
            next((CAPTURES / "images").iterdir()),
            "--prices",
            "--model",
            "run/model.onnx",
            "--out",
            "results",
        ],
        ["-c", "from detect.cli.evaluate import main; main()", "set", "--model", "talib", "--out", "scores"],
    ):
        done = watched(tmp_path, *arguments)
        assert done.returncode == 0, done.stderr
    assert (tmp_path / "watch.log").read_text() == ""
    watched(tmp_path, "-c", "import socket; socket.getaddrinfo('localhost', 9)")
    assert "getaddrinfo" in (tmp_path / "watch.log").read_text()
