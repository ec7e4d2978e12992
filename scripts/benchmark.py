"""Time Candlesight beside its peers, on the same inputs and cores, and print the ratios.

python scripts/benchmark.py PRICES SCREENSHOTS CROPS --work work
python scripts/benchmark.py PRICES SCREENSHOTS CROPS --work work --only detect,scan
python scripts/benchmark.py PRICES SCREENSHOTS CROPS --work work --only scale

PRICES is one price file; SCREENSHOTS and CROPS are folders of whole screenshots and of 64×64 crops.
Needs the dev extra and an otherwise idle machine. Every row but `scale` takes about 20 minutes in all.
"""

import os
import shutil
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import joblib
import numpy as np
from typer import Option

from detect.datasets.dataset import Dataset
from detect.detector import Detection, Detector
from detect.scoring.evaluation import score_split
from detect.sources import scan_for_images
from detect.training.yolo.adapter import import_ultralytics
from render.dataset.extras import NO_AUGMENTATION
from toolkit.core.candles import Candles
from toolkit.learning.gaf.encoding import field, unit_scaled
from toolkit.patterns.classic import Rules
from toolkit.prices.arima import Extrapolator
from toolkit.prices.loading import load_prices, only, write_csv
from toolkit.support.console import new_app, run
from toolkit.support.output_folder import claim_scratch

CORES, MILLION = joblib.cpu_count(), 1_000_000
TALIB_TWINS = "MORNINGSTAR EVENINGSTAR ENGULFING HAMMER SHOOTINGSTAR HARAMI INVERTEDHAMMER HANGINGMAN PIERCING DARKCLOUDCOVER ABANDONEDBABY"
Rows = Iterator[tuple[str, str, float, float]]  # the work, the peer, our seconds, the peer's
app = new_app()


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeats))


def command(name: str, *arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name(name)), *map(str, arguments)]


def shell(name: str, *arguments: object) -> Callable[[], object]:
    environment = os.environ | {"OMP_NUM_THREADS": str(CORES)} if name == "yolo" else None
    return lambda: subprocess.run(command(name, *arguments), check=True, capture_output=True, env=environment)


def mplfinance_charts(candles: Candles, count: int, size: int, folder: Path) -> float:
    """Seconds for `count` charts, after the import. One figure is reused, which is its quickest ordinary use."""
    import matplotlib

    matplotlib.use("Agg")
    import mplfinance

    table, figure = candles[: count + 15].to_pandas(), mplfinance.figure(style="yahoo", figsize=(size / 100,) * 2)
    axes, started = figure.add_axes((0, 0, 1, 1)), time.perf_counter()
    for n in range(count):
        for old in (*axes.collections,):
            old.remove()
        mplfinance.plot(table.iloc[n : n + 14], ax=axes, type="candle", axisoff=True)
        figure.savefig(folder / f"peer-{os.getpid()}-{n}.png", dpi=100)
    return time.perf_counter() - started


@dataclass(frozen=True)
class Bench:
    prices: Path
    screenshots: Path
    crops: Path
    work: Path
    peer_minutes: float

    def _fresh(self, name: str) -> Path:
        shutil.rmtree(self.work / name, ignore_errors=True)
        (self.work / name).mkdir()
        return self.work / name

    def _simulator(self) -> Extrapolator:
        return Extrapolator.fit(only(load_prices(self.prices)))

    def _ultralytics(self) -> Any:
        """Imported with our settings, which keep it offline; but it gets every core."""
        import cv2
        import matplotlib
        import torch

        ultralytics = import_ultralytics()
        font = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"
        shutil.copy(font, ultralytics.utils.USER_CONFIG_DIR / "Arial.ttf")  # or it downloads one
        ultralytics.utils.torch_utils.NUM_THREADS = CORES
        torch.set_num_threads(CORES)
        cv2.setNumThreads(CORES)
        return ultralytics

    def render(self) -> Rows:
        candles = only(load_prices(self.prices))
        for size, count, labellers in ((64, 100_000, ("gaf", "rules")), (640, 10_000, ("gaf",))):
            task = joblib.delayed(mplfinance_charts)(candles, 300, size, self._fresh("peer"))
            theirs = np.mean(joblib.Parallel(CORES)([task] * CORES)) * count / (300 * CORES)
            for labeller in labellers:
                options = ("--count", count, "--size", size, "--labeller", labeller)
                ours = seconds(shell("render", self.prices, "--out", self._fresh(f"{labeller}-{size}"), *options))
                title = f"`render --labeller {labeller}`, {count:,} charts at {size}×{size}"
                yield title, "mplfinance, only drawing", ours, theirs

    def detect(self) -> Rows:
        ultralytics, weights = self._ultralytics(), self.work / "yolo26n.pt"
        ultralytics.YOLO("yolo26n.yaml").save(weights)
        for title, folder, size, detection in (
            ("`detect`, a screenshot", self.screenshots, 640, Detection()),
            ("`detect --model lite --direct`, a 64×64 crop", self.crops, 64, Detection("lite", direct=True)),
        ):
            images, detector = scan_for_images([folder]).images, Detector(detection)
            ours = seconds(lambda: [result.to_dict() for result in detector.map(images)], 2) / len(images)  # noqa: B023
            exported = ultralytics.YOLO(weights).export(format="onnx", imgsz=size, simplify=False)
            for name, peer in (
                ("YOLO26n `predict`", ultralytics.YOLO(weights)),
                ("its ONNX export", ultralytics.YOLO(exported, "detect")),
            ):
                peer.predict(images[0], imgsz=size, verbose=False)
                theirs = seconds(partial(list, map(len, peer.predict(folder, imgsz=size, verbose=False, stream=True))))
                yield title, f"{name}, `imgsz={size}`", ours, theirs / len(images)
        one = scan_for_images([self.screenshots]).images[0]
        peer_command = shell("yolo", "predict", f"model={weights}", f"source={one}", "save=False")
        yield (
            "`detect`, one screenshot, from process start",
            "`yolo predict`",
            seconds(shell("detect", one), 3),
            seconds(peer_command, 3),
        )

    def train(self) -> Rows:
        data, runs = self._fresh("dataset"), self._fresh("runs")
        shell("render", self.prices, "--out", data, "--count", 20_000, "--labeller", "rules", "--val-share", 0.02)()
        peer = self._ultralytics().YOLO("yolo26n.yaml")
        settings = {
            # Its default optimiser works in bfloat16, and took 15 minutes for one epoch on a CPU.
            "optimizer": "AdamW",
            "lr0": 0.002,
            "warmup_bias_lr": 0.0,
            "warmup_epochs": 1,
            "imgsz": 64,
            "batch": 64,
            "cache": "ram",
            "plots": False,
            "val": False,
            "project": runs.resolve(),
            "name": "peer",
        }
        with redirect_stdout(sys.stderr):  # its progress bars would land in the table
            peer.train(
                data=data / "data.yaml", time=self.peer_minutes / 60, device="cpu", **settings, **NO_AUGMENTATION
            )
        exported = peer.export(format="onnx", imgsz=64, simplify=False)
        target = score_split(Dataset.open(data), Detection(exported, direct=True)).summary.map or 0
        for minutes in self.peer_minutes / np.array([10, 4, 1]):
            out = runs / f"ours-{minutes:g}"
            ours = seconds(shell("detect-train", data, "--out", out, "--minutes", minutes, "--weights", "none"))
            reached = score_split(Dataset.open(data), Detection(out / "model.onnx", direct=True)).summary.map or 0
            if reached >= target:
                break
        yield (
            f"`detect-train` from random weights, to mAP@0.4 {reached:.3f}",
            f"YOLO26n `train`, to {target:.3f}",
            ours,
            60 * self.peer_minutes,
        )

    def scan(self) -> Rows:
        import talib

        bars = self._simulator().simulate(MILLION, np.random.default_rng(0))
        functions = [getattr(talib, f"CDL{name}") for name in TALIB_TWINS.split()]
        yield (
            "the rules, a million bars in memory",
            "TA-Lib, 11 functions",
            seconds(lambda: Rules().scan(bars), 5),
            seconds(lambda: [f(*bars.ohlc) for f in functions], 5),
        )

    def gaf(self) -> Rows:
        from pyts.image import GramianAngularField

        windows, peer = (
            np.random.default_rng(0).normal(size=(200_000, 10)).cumsum(1),
            GramianAngularField(sample_range=(0, 1)),
        )
        yield (
            "GAF encoding, 200,000 windows",
            "pyts, after its import",
            seconds(lambda: field(unit_scaled(windows)), 5),
            seconds(lambda: peer.transform(windows), 5),
        )

    def simulate(self) -> Rows:
        from statsmodels.tsa.statespace.sarimax import SARIMAX

        fitted = self._simulator()
        peers = [
            (
                SARIMAX(np.zeros(10), order=(len(m.ar) - 1, 0, len(m.ma) - 1)),
                np.r_[-m.ar[1:], m.ma[1:], m.residuals.var()],
            )
            for m in fitted.models
        ]
        theirs = seconds(lambda: [model.simulate(parameters, MILLION) for model, parameters in peers], 3)
        yield (
            "simulating a million bars",
            "statsmodels `simulate`",
            seconds(lambda: fitted.simulate(MILLION, np.random.default_rng(0)), 5),
            theirs,
        )

    def scale(self) -> Rows:
        """Each job at its usual size and at ten times that. It prints its own table."""
        images = scan_for_images([self.screenshots]).images

        def charts(count: int) -> list[str]:
            return command(
                "render", self.prices, "--out", self._fresh(f"charts-{count}"), "--count", count, "--labeller", "rules"
            )

        def screenshots(count: int) -> list[str]:
            folder = self._fresh("journal")
            for n in range(count):
                (folder / f"{n}{images[n % len(images)].suffix}").symlink_to(images[n % len(images)].resolve())
            return command("detect", folder, "--json", "-")

        def bars(count: int) -> list[str]:
            times = np.datetime64("2000-01-01", "ms") + np.arange(count) * np.timedelta64(1, "m")
            with (self.work / "bars.csv").open("w") as stream:
                write_csv(
                    Candles(self._simulator().simulate(count, np.random.default_rng(0)).ohlc.round(6), time=times),
                    stream,
                )
            return command("toolkit", "scan", self.work / "bars.csv")

        print("\n| job | size | seconds | peak MB of one process |\n| --- | --- | --- | --- |")
        for title, job, usual in (
            ("`render --labeller rules`", charts, 100_000),
            ("`detect`", screenshots, 1000),
            ("`toolkit scan`", bars, MILLION),
        ):
            for size in (usual, 10 * usual):
                print(
                    f"| {title} | {size:,} | {' | '.join(f'{value:.0f}' for value in time_and_memory(job(size)))} |",
                    flush=True,
                )
        yield from ()


def time_and_memory(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and the most megabytes that the process or any of its workers held."""
    import psutil

    started, peak = time.perf_counter(), 0
    process = psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, *(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.2)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - started, peak / 1e6


@app.command(no_args_is_help=True)
def benchmark(
    prices: Path,
    screenshots: Path,
    crops: Path,
    work: Annotated[Path, Option(help="A scratch folder.")],
    rows: Annotated[
        str, Option("--only", help="Any of scan, gaf, simulate, render, detect, train and scale.")
    ] = "scan,gaf,simulate,render,detect,train",
    peer_minutes: Annotated[float, Option(help="How long the peer trains.")] = 15,
) -> None:
    """Print a Markdown table of our times, the peers' and their ratio."""
    claim_scratch(work, "benchmark")
    bench = Bench(prices, screenshots, crops, work, peer_minutes)
    print(f"Cores: {CORES}\n\n| work | peer | ours (s) | peer's (s) | ratio |\n| --- | --- | --- | --- | --- |")
    for name in rows.split(","):
        for title, peer, ours, theirs in getattr(bench, name)():
            print(f"| {title} | {peer} | {ours:.3g} | {theirs:.3g} | {theirs / ours:.1f}× |", flush=True)


if __name__ == "__main__":
    run(app)
