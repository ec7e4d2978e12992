"""Runs a function in a child process, so that what it imports changes nothing in the user's.

The child's stdin is a pipe on which nothing is sent: it closes when the parent ends, however it ends, and the child
then stops. Its notes, progress and errors come back as marked lines on its stdout.
"""

from __future__ import annotations

import json
import logging
import os
import pkgutil
import shutil
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, TypeVar

from toolkit.core.errors import InputError, cause_of
from toolkit.support.console import log, progress_bar

T = TypeVar("T")
_MARK = "candlesight-message:"
_LINES_KEPT = 40  # of the child's other output, to explain a crash
_SECONDS_TO_STOP = 5


@dataclass(frozen=True)
class _Message:
    kind: Literal["progress", "note", "error"]
    text: str
    value: float = 0  # the share that is done, or a note's logging level


def _send(message: _Message) -> None:
    print(_MARK + json.dumps(asdict(message)), flush=True)


def report_progress(label: str, done: float) -> None:
    """In the child: move the parent's progress bar."""
    _send(_Message("progress", label, done))


def with_progress(items: Sequence[T], label: str) -> Iterator[T]:
    for number, item in enumerate(items):
        if number % 200 == 0:
            report_progress(label, number / len(items))
        yield item


def _environment(scratch: Path) -> dict[str, str]:
    """The child imports this very copy of Candlesight, whatever folders called `detect` the user has."""
    places = [place for place in sys.path if os.path.isabs(place)]
    ours = str(Path(__file__).parents[2])
    path = os.pathsep.join(places if ours in places else [ours, *places])
    temporary = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(scratch))  # so that a killed child leaves nothing
    return {**os.environ, **temporary, "PYTHONPATH": path}


def run_in_child(function: str, scratch: Path) -> None:
    """Call "module:name" with `scratch`, a temporary folder that is also its working directory."""
    output: deque[str] = deque(maxlen=_LINES_KEPT)
    error = None
    with (
        subprocess.Popen(
            [sys.executable, "-m", __name__, function, str(scratch)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            cwd=scratch, env=_environment(scratch), encoding="utf-8", errors="replace",
        ) as child,
        progress_bar() as bar,
    ):  # fmt: skip
        assert child.stdin and child.stdout
        task = bar.add_task("Starting", total=1)
        try:
            for line in child.stdout:
                _, marked, text = line.partition(_MARK)
                message = _Message(**json.JSONDecoder().raw_decode(text)[0]) if marked else None
                if message is None:
                    output.append(line)
                elif message.kind == "progress":
                    bar.update(task, description=message.text, completed=message.value)
                elif message.kind == "note":
                    log.log(int(message.value), "%s", message.text)
                else:
                    error = message.text
            child.wait()
        finally:  # after Ctrl-C too: it must have stopped writing before the run's folder is unlocked
            child.stdin.close()
            try:
                child.wait(_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                child.kill()
                child.wait()
    if error:
        raise InputError(error)
    if child.returncode < 0:
        raise InputError(
            f"the training was stopped by signal {-child.returncode}, perhaps for lack of memory; "
            "run it again to carry on"
        )
    if child.returncode:
        raise RuntimeError(f"the training process failed:\n{''.join(output)}")


class _NotesToParent(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _send(_Message("note", record.getMessage(), record.levelno))


def _stop_with_parent(pipe: int, scratch: Path) -> None:
    import psutil

    os.read(pipe, 1)  # returns once the parent has closed its end, or died
    for process in psutil.Process().children(recursive=True):  # one for each GPU, if there are several
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(1)


def _main(function: str, scratch: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which closes the pipe
    # On Windows, some libraries hang as they load while another thread waits on stdin itself.
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    watcher = threading.Thread(target=_stop_with_parent, args=(pipe, scratch), daemon=True)
    watcher.start()
    log.addHandler(_NotesToParent())
    try:
        pkgutil.resolve_name(function)(scratch)
    except InputError as error:
        _send(_Message("error", str(error)))
    except BrokenPipeError:  # the parent has gone
        watcher.join(_SECONDS_TO_STOP)
        raise
    except OSError as error:  # a full disk, say
        _send(_Message("error", f"{error.filename}: {cause_of(error)}" if error.filename else cause_of(error)))


if __name__ == "__main__":
    _main(sys.argv[1], Path(sys.argv[2]))
