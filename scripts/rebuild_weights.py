"""Rebuild a shipped model from a folder of price files.

python scripts/rebuild_weights.py reader PRICES --work work
python scripts/rebuild_weights.py figures PRICES --marks MARKS --work work

The result is work/NAME.onnx, or work/figures.npz. Measure it, and copy it to weights/ only if it is better.
Each model trains on one core, keeps checkpoints in --work, and carries on after a kill.
"""

import math
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import torch
from typer import Argument, Option

from detect.datasets.dataset import Dataset
from detect.training.finder.quantising import quantise
from detect.training.finder.training import export, train_finder
from detect.training.yolo.settings import MODEL, Training
from detect.training.yolo.training import train_detector
from render.dataset.settings import Rendering
from render.dataset.writing import draw_dataset
from toolkit.core.candles import Candles
from toolkit.core.errors import UsageError
from toolkit.learning.figure_quality import fit_quality
from toolkit.learning.gaf.fitting import fit_to_rules
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.marks import read_marks
from toolkit.patterns.classic import Rules
from toolkit.patterns.figures.quality import save_curves
from toolkit.prices.loading import load_prices
from toolkit.prices.splits import split_by_time
from toolkit.support.console import new_app, run
from toolkit.support.tables import print_table

FINDER_STEPS = {"spotter": 24_000, "reader": 21_000}
LITE_ROUNDS = 2  # a third gained nothing
app = new_app()


def lite(series: list[Candles], work: Path) -> None:
    """Each round draws fresh pictures, and starts from the weights of the last."""
    weights = None
    for seed in range(LITE_ROUNDS):
        pictures, folder = work / f"lite-dataset-{seed}", work / f"lite-{seed}"
        if not (pictures / "data.yaml").exists():
            styles = ("yahoo", "random", "random")
            rendering = Rendering(202_000, styles=styles, val_share=0.01, test_share=0, candle_truth=True, seed=seed)
            draw_dataset(split_by_time(series, 0.05, 0), Rules(), pictures, rendering, jobs=1)
        folder.mkdir(exist_ok=True)
        train_detector(Dataset.open(pictures), folder, Training(epochs=5, weights=weights, threads=1, seed=seed))
        weights = str(folder / MODEL)
    (work / "lite.onnx").write_bytes((folder / MODEL).read_bytes())


@app.command(no_args_is_help=True)
def rebuild(
    name: Annotated[str, Argument(help="spotter, reader, gaf, lite or figures.")],
    prices: list[Path],
    work: Annotated[Path, Option(help="For checkpoints and the result.")],
    marks: Annotated[Path | None, Option(help="For figures: the marked figures of those prices.")] = None,
) -> None:
    """Rebuild a shipped model."""
    if name not in (*FINDER_STEPS, "gaf", "lite", "figures"):
        raise UsageError("the shipped models are spotter, reader, gaf, lite and figures")
    if (name == "figures") != (marks is not None):
        raise UsageError("figures needs --marks, and no other model takes them")
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    work.mkdir(parents=True, exist_ok=True)
    series = load_prices(prices)
    if marks:
        marked = read_marks(marks, series, longest=math.inf)
        save_curves(fit_quality(marked, np.random.default_rng(0)), work / "figures.npz")
    elif name == "gaf":
        report = fit_to_rules(split_by_time(series, 0.05, 0), work / "gaf.onnx", Fitting(steps=40_000))
        print_table(*report.table())
    elif name == "lite":
        lite(series, work)
    else:
        export(train_finder(name, series, FINDER_STEPS[name], work / f"{name}.pt"), work / f"{name}.onnx")
        quantise(name, work / f"{name}.onnx", series)


if __name__ == "__main__":
    run(app)
