"""Measure whether the figures in screenshots are those of the prices that they were drawn from.

python scripts/score_screenshot_figures.py tests/data/captures

The folder is one that scripts/capture_charts.py wrote: images/, and each one's true candles in candles/NAME.json.
"""

import json
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import detect
from detect.boxes import Boxes
from detect.recognise import scan_chart
from detect.scoring.metrics import Scores
from render.geometry import PixelCandles
from toolkit.core.candles import FIELDS, Candles
from toolkit.core.spans import Spans
from toolkit.patterns.figures import GOOD_QUALITY, Figures
from toolkit.patterns.structure import Structure
from toolkit.support.console import new_app, run
from toolkit.support.tables import print_table

PITCHES = {"any": (0, np.inf), "under 8 px": (0, 8), "8 to 14 px": (8, 14), "14 px or more": (14, np.inf)}
app = new_app()


def true_candles(file: Path) -> tuple[Candles, PixelCandles]:
    rows = json.loads(file.read_text(encoding="utf-8"))["candles"]
    prices, heights = (np.array([[row[name + suffix] for row in rows] for name in FIELDS]) for suffix in ("", "_y"))
    x, half_width = (np.array([row[name] for row in rows]) for name in ("x", "half_width"))
    return Candles(prices), PixelCandles(x, half_width, heights)


def boxes_of(spans: Spans, candles: PixelCandles, image_size: tuple[int, int]) -> Boxes:
    return Boxes(spans.names, spans.label, candles.boxes(spans.first, spans.last, *image_size), spans.confidence)


@app.command(no_args_is_help=True)
def measure(
    folder: Path, min_quality: Annotated[float, Option(min=0, max=1, help="For both sides.")] = GOOD_QUALITY
) -> None:
    """Print mAP@0.4 for figures and for structure, by the distance between candles."""
    read = []
    for image in sorted((folder / "images").iterdir()):
        chart = max(detect.read_charts(image), key=len, default=None)
        read.append((chart, *true_candles(folder / "candles" / f"{image.stem}.json")))
    rows = []
    for model in (Figures(min_quality=min_quality), Structure()):
        found, truths = [], []
        for chart, prices, pixels in read:
            size = chart.image_size if chart else (10**5, 10**5)
            truths.append(boxes_of(model.scan(prices), pixels, size))
            spans = scan_chart(model, chart) if chart else Spans.empty(model.names)
            found.append(boxes_of(spans, chart.candles if chart else pixels, size))
        for title, (low, high) in PITCHES.items():
            chosen = [n for n, (_, _, pixels) in enumerate(read) if low <= np.median(np.diff(pixels.x)) < high]
            if chosen:
                scores = Scores.of([found[n] for n in chosen], [truths[n] for n in chosen])
                rows.append([model.title, title, len(chosen), int(scores.boxes().sum()), scores.mean_ap(min_boxes=1)])
    print_table(["patterns", "pitch", "images", "true patterns", "mAP@0.4"], rows)


if __name__ == "__main__":
    run(app)
