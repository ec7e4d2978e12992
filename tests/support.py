"""Small series and charts that tests share."""

import os
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from render.draw.plain import draw_plain
from render.draw.styles import named_style
from render.picture import save_image
from toolkit.core.candles import Candles
from toolkit.core.errors import InputError, require_extra
from toolkit.core.spans import Spans
from toolkit.prices.loading import load_prices

ROOT = Path(__file__).parents[1]
CAPTURES = ROOT / "tests" / "data" / "captures"
RELEASED = ROOT / "tests" / "data" / "released-0.1.0"  # folders as that release wrote them


def need(*extras):
    """Skip the test where an optional dependency is absent."""
    for extra in extras:
        try:
            require_extra(extra)
        except InputError:
            pytest.skip(f"needs the {extra} extra")


@cache
def sample() -> Candles:
    return load_prices()[0]


def walk(bars, seed=0, gaps=0.1) -> Candles:
    """A random walk with shadows and opening gaps."""
    rng = np.random.default_rng(seed)
    body, gap = rng.normal(0, 0.6, bars), rng.normal(0, gaps, bars)
    close = 500 + np.cumsum(body + gap)
    opens = close - body
    high, low = (
        np.maximum(opens, close) + rng.exponential(0.3, bars),
        np.minimum(opens, close) - rng.exponential(0.3, bars),
    )
    return Candles(np.array([opens, high, low, close]))


def frame(bars, step="1h", start="2024-01-01", seed=0) -> pd.DataFrame:
    return walk(bars, seed).to_pandas().round(4).set_axis(pd.date_range(start, periods=bars, freq=step, name="time"))


def screenshot(path, bars, height=300) -> Path:
    """Save a plain chart of some candles, or of the random walk with that seed."""
    bars = bars if isinstance(bars, Candles) else walk(60, seed=bars)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_image(path, draw_plain(bars.ohlc, (8 * len(bars), height), named_style("tradingview")).image)
    return path


def after_downtrend(*bars) -> Candles:
    """Seven falling bars with a range of 1 that end at 100, then (open, high, low, close) bars."""
    context = [(103.5 - n / 2, 103.75 - n / 2, 102.75 - n / 2, 103 - n / 2) for n in range(7)]
    return Candles(np.array([*context, *bars]).T)


class TallestCandle:
    """A user's own pattern model, which judges a candle by the whole series."""

    names = ("tallest",)

    def scan(self, candles):
        bar = (candles.high - candles.low).argmax()
        return Spans(self.names, 0, [bar], [bar], direction=-1, points=[[(bar, candles.high[bar])]])


def command(name, *arguments, cwd=None, code=0):
    """Run an installed command as a user would; whatever happens, there is no traceback."""
    done = subprocess.run(
        [str(Path(sys.executable).with_name(name)), *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        cwd=cwd,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def files_of(folder: Path) -> dict[str, bytes]:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


_WATCHER = """
import os, sys

def watch(event, arguments):
    connecting = event in ("socket.connect", "socket.sendto") and not isinstance(arguments[1], (str, bytes))
    installing = event in ("subprocess.Popen", "os.system", "os.exec") and "install" in str(arguments[:2]).split("'")
    if os.environ["WATCH_LOOPBACK"] == "allow" and ("127.0.0.1" in str(arguments) or "localhost" in str(arguments)):
        return
    if connecting or installing or event in ("socket.getaddrinfo", "socket.gethostbyname", "urllib.Request"):
        with open(os.environ["WATCH_LOG"], "a") as log:
            print(event, arguments, file=log)
        raise PermissionError(event)

sys.addaudithook(watch)
open(os.environ["WATCH_LOG"], "a").close()
"""


def watched(folder, *arguments, loopback="refuse"):
    """Run Python in a clean environment. It and its children refuse, and note in watch.log, any use of the network or pip."""
    (folder / "sitecustomize.py").write_text(_WATCHER)
    environment = {
        name: value
        for name, value in os.environ.items()
        if not re.match("PYTEST|CI$|YOLO|ULTRA|NO_ALBU|ORT_|RAY_", name)
    }
    environment |= {"PYTHONPATH": str(folder), "WATCH_LOG": str(folder / "watch.log"), "WATCH_LOOPBACK": loopback}
    return subprocess.run(
        [sys.executable, *map(str, arguments)], cwd=folder, env=environment, capture_output=True, text=True
    )
