"""Regenerate docs/paper-pipeline.md: the first paper's set-up, then one change at a time.

python scripts/reproduce_pipeline.py TRAIN_PRICES TEST_PRICES --work work

Finished runs are kept in --work, so a killed script carries on.
"""

import json
import shutil
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

import joblib
import numpy as np
import torch
from typer import Option

from detect.datasets.dataset import Dataset
from detect.detector import Detection
from detect.scoring.evaluation import score_split
from detect.training.yolo.settings import MODEL, Training
from detect.training.yolo.training import train_detector
from render.dataset.settings import Rendering
from render.dataset.writing import draw_dataset
from toolkit.core.arrays import FloatArray
from toolkit.core.candles import Candles, repaired
from toolkit.core.spans import Spans
from toolkit.learning.gaf.examples import class_sample, set_sampler
from toolkit.learning.gaf.labeller import Labeller
from toolkit.learning.gaf.scores import against_rules
from toolkit.learning.gaf.settings import Fitting
from toolkit.learning.gaf.training import RULE_CLASSES, Task, train_classifier
from toolkit.patterns.classic import COMMON, Rules
from toolkit.prices.arima import Arma
from toolkit.prices.loading import load_prices
from toolkit.prices.simulation import BarSource, Simulator
from toolkit.prices.splits import Splits
from toolkit.support.console import new_app, progress, run
from toolkit.support.files import write_text
from toolkit.support.onnx_file import OnnxFile
from toolkit.support.output_folder import claim_scratch
from toolkit.support.tables import markdown_table

MARKS, STEPS, MORE_IMAGES = 250, 1500, 15_000
app = new_app()


@dataclass(frozen=True)
class Variant:
    title: str
    images: int = 3500
    arch: str = "published"
    preset: str = "paper"
    bars: str = "paper"  # "paper", "ours", or "real" for no ARIMA
    labels: str = "rgb"  # an encoding, or "rules"
    candle_truth: bool = False


def variants() -> list[Variant]:
    steps = [
        ("the finer grid, 16×16", {"arch": "fine"}),
        ("the column grid, 32×1 (our default)", {"arch": "lite"}),
        ("our optimiser", {"preset": "fast"}),
        (f"{MORE_IMAGES:,} images", {"images": MORE_IMAGES}),
        ("our CNN and encoding", {"labels": "relative"}),
        ("rule labels", {"labels": "rules"}),
        ("our ARIMA", {"bars": "ours"}),
        ("every candle's edges as extra targets", {"candle_truth": True}),
    ]
    chain = [Variant("the paper's set-up")]
    for title, change in steps:
        chain.append(replace(chain[-1], title=f"+ {title}", **change))  # type: ignore[arg-type]
    return [
        *chain,
        replace(chain[4], title="row 5 with GASF for RGB", labels="gasf"),
        replace(chain[7], title="row 8 with no ARIMA", bars="real"),
        replace(chain[8], title="row 9 with the paper's optimiser", preset="paper"),
    ]


class PaperArima:
    """Four independent models of the low's changes and of open, high and close above the low."""

    def __init__(self, candles: Candles) -> None:
        parts = [np.diff(candles.low), *(price - candles.low for price in (candles.open, candles.high, candles.close))]
        self.models = [Arma.fit(part, search=True) for part in parts]

    def simulate(self, bars: int, rng: np.random.Generator) -> Candles:
        change, opens, high, close = (m.simulate(rng.integers(len(m.residuals), size=bars)) for m in self.models)
        return Candles(repaired(change.cumsum() + np.array([opens, high, np.zeros(bars), close])))


@dataclass(frozen=True)
class Replay:
    """No ARIMA: the real bars again, from a random start."""

    ohlc: FloatArray  # (4, bars)

    def simulate(self, bars: int, rng: np.random.Generator) -> Candles:
        return Candles(self.ohlc.take(np.arange(bars) + rng.integers(self.ohlc.shape[1]), 1, mode="wrap"))


class Trusting(Labeller):
    """The paper keeps every label, however unsure its CNN is."""

    def scan(self, candles: Candles) -> Spans:
        spans = super().scan(candles).above(0.5)
        return replace(spans, confidence=np.ones(len(spans)))


def fit_labeller(series: list[Candles], encoding: str, path: Path) -> None:
    ours = encoding == "relative"
    marks = class_sample(series, range(COMMON), MARKS, 30_000, np.random.default_rng(0))
    classes = tuple(replace(pattern, anchor=pattern.lengths[0] if ours else 3) for pattern in RULE_CLASSES[:COMMON])
    task = Task(classes, set_sampler(marks), marks_per_class=MARKS)
    fitting = Fitting(encoding, "sparse" if ours else "paper", steps=STEPS)
    train_classifier(task, fitting, STEPS).save(path, True, "marks", fitting)


def measure(variant: Variant, series: list[Candles], work: Path, number: int, seconds: float) -> dict[str, float]:
    folder = work / f"run-{number}"
    if not (folder / "result.json").exists():
        shutil.rmtree(folder, ignore_errors=True)
        labeller = Rules() if variant.labels == "rules" else Trusting(OnnxFile.open(work / f"{variant.labels}.onnx"))
        simulators: list[Simulator] = [PaperArima(c) if variant.bars == "paper" else Replay(c.ohlc) for c in series]
        source = None if variant.bars == "ours" else BarSource(simulators, np.full(len(series), 1 / len(series)))
        rendering = Rendering(variant.images, val_share=0, test_share=0, candle_truth=variant.candle_truth)
        draw_dataset(Splits(series, [], []), labeller, folder / "dataset", rendering, source=source, jobs=1)
        dataset = Dataset.open(folder / "dataset")
        training = Training(variant.arch, variant.preset, minutes=seconds / 60, threads=1)
        history = train_detector(dataset, folder, training, time.time())
        summary = score_split(Dataset.open(work / "test"), Detection(folder / MODEL, direct=True), jobs=1).summary
        write_text(folder / "result.json", json.dumps({"map": summary.map, "seen": history[-1].images}))
    return dict(json.loads((folder / "result.json").read_bytes()))


@app.command(no_args_is_help=True)
def reproduce(
    train_prices: list[Path],
    test_prices: Path,
    work: Annotated[Path, Option(help="For datasets and models.")],
    seconds: Annotated[float, Option(help="Each detector's budget, on one core, loading included.")] = 60,
    out: Path = Path("docs/paper-pipeline.md"),
) -> None:
    """Reproduce "Fast Candlestick Patterns Detection with Limited Training Samples"."""
    claim_scratch(work, "reproduce")
    torch.set_num_threads(1)
    series, later = load_prices(train_prices), load_prices(test_prices)
    if not (work / "test" / "data.yaml").exists():
        draw_dataset(Splits([], [], later), Rules(), work / "test", Rendering(2000, val_share=0, test_share=1))
    labellers = []
    for encoding in ("gasf", "rgb", "culr", "relative"):
        if not (path := work / f"{encoding}.onnx").exists():
            fit_labeller(series, encoding, path)
        scores = against_rules(Labeller(OnnxFile.open(path)), later)
        labellers.append(
            [
                f"`{encoding}`",
                "ours (`sparse`)" if encoding == "relative" else "the papers'",
                scores.accuracy,
                scores.auc,
                scores.macro_f1,
            ]
        )
    runs = variants()
    jobs = (joblib.delayed(measure)(variant, series, work, number, seconds) for number, variant in enumerate(runs, 1))
    results = list(progress(joblib.Parallel(-1, return_as="generator")(jobs), "Training", len(runs)))
    score = [result["map"] for result in results]
    rows = [
        [n, variant.title, result["map"], f"{result['seen']:,}"]
        for n, (variant, result) in enumerate(zip(runs, results, strict=True), 1)
    ]
    effects = {variant.title[2:]: score[n] - score[n - 1] for n, variant in enumerate(runs[1:9], 1)}
    effects |= {
        "RGB, against GASF": score[4] - score[9],
        "the paper's ARIMA, against none": score[6] - score[10],
        "our ARIMA, against none": score[7] - score[10],
        "our optimiser, with everything else in place": score[8] - score[11],
    }
    verdicts = [
        [
            name,
            f"{change:+.3f}",
            "helps" if change > 0.02 else "hurts" if change < -0.02 else "does not help measurably",
        ]
        for name, change in effects.items()
    ]
    write_text(
        out,
        f"""# The RGB-GAF and YOLO-LITE paper

"Fast Candlestick Patterns Detection with Limited Training Samples Using RGB Gramian Angular Field and YOLO-LITE-V1"
(Heyang Huang) reports mAP@0.4 0.481 for its detector and AUC 0.71 for its labeller.
This page is written by `python scripts/reproduce_pipeline.py TRAIN... TEST --work DIR --seconds {seconds:g}`.

## What differs

| | paper | here |
| --- | --- | --- |
| training prices | currencies and SPY futures, 5 minutes to 4 hours | {", ".join(c.symbol for c in series)} |
| marks | 200 to 300 a class, made by the author, 8 classes | up to {MARKS} a class, made by [the rules](patterns.md), 12 classes |
| choice of pictures | not stated | most hold a planted example, so that classes are even |
| detection head and loss | YOLO-LITE's, with anchors | one box a cell, owned by the cell at its right end |
| training time | not stated | {seconds:g} seconds on one core for every row, from random weights |
| test | 200 broker crops, cleaned and boxed by the author | 2,000 Yahoo-styled renders of later bars from {len(later)} series, boxed by the rules |

The test sets differ, so the paper's 0.481 and row 1 are not like for like. Scores on raw screenshots are in [Figures](figures.md).

## The labeller, from {MARKS} marks a class

On every window of the test prices. Accuracy weights the 12 classes and "none" alike.

{markdown_table(["encoding", "CNN", "accuracy", "AUC", "macro-F1"], labellers)}

## The detector, one change at a time

Row 1 is the paper's: 3,500 images, YOLO-LITE as published, its hyperparameters, its ARIMA, and labels from its RGB CNN.
Each row with a + keeps the changes above it.

{markdown_table(["row", "set-up", "mAP@0.4", "images seen"], rows)}

## What each stage adds

Each row is one short run, so a change of under 0.02 counts as none. Slower networks see fewer images in the same time.

{markdown_table(["change", "mAP@0.4", "verdict"], verdicts)}
""",
    )
    print(f"Wrote {out}")


if __name__ == "__main__":
    run(app)
