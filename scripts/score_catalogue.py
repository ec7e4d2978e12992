"""How well each shipped rule survives being read from screenshots, and how crowded the default set makes them.

python scripts/score_catalogue.py charts/

The folder holds images/ and candles/*.json, as scripts/capture_charts.py writes them. The truth is each rule's own
answer on the true prices, so a low score means that the rule hinges on less than the pixels show.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import detect
from detect.boxes import MIN_CONFIDENCE, Boxes
from detect.chart import Chart
from detect.scoring.metrics import Scores
from render.geometry import PixelCandles
from toolkit.core.candles import FIELDS, Candles
from toolkit.core.spans import DEFAULT_CONFIDENCE
from toolkit.patterns.catalogue import shipped_rules
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.support.console import new_app, run
from toolkit.support.files import read_text, write_text

MIN_BOXES = 20  # a rule that occurs less often is not scored


def true_boxes(rules: RuleSet, path: Path) -> Boxes:
    truth = json.loads(read_text(path))
    columns = {key: np.array([candle[key] for candle in truth["candles"]]) for key in truth["candles"][0]}
    spans = rules.scan(Candles(np.array([columns[field] for field in FIELDS])))
    drawn = PixelCandles(columns["x"], columns["half_width"], np.array([columns[f"{field}_y"] for field in FIELDS]))
    xyxy = drawn.boxes(spans.first, spans.last, truth["width"], truth["height"])
    return Boxes(rules.names, spans.label, xyxy, spans.confidence)


def charts_in(image: Path, cache: Path | None) -> list[Chart]:
    kept = None if cache is None else cache / f"{image.stem}.jsonl"
    if kept and kept.exists():
        return [Chart.from_json(line) for line in read_text(kept).splitlines()]
    charts = detect.read_charts(image)
    if kept:
        write_text(kept, "\n".join(chart.to_json() for chart in charts))
    return charts


def found_boxes(rules: RuleSet, charts: Sequence[Chart]) -> Boxes:
    found = [each for chart in charts for each in detect.find_patterns(chart, rules, min_confidence=MIN_CONFIDENCE)]
    label = np.array([rules.names.index(each.name) for each in found], int)
    xyxy = np.reshape([each.box for each in found], (-1, 4))
    return Boxes(rules.names, label, xyxy, np.array([each.confidence for each in found]))


app = new_app()


@app.command(no_args_is_help=True)
def main(
    folder: Path,
    cache: Annotated[Path | None, Option(help="A folder in which to keep the charts, once they are read.")] = None,
) -> None:
    logging.disable(logging.WARNING)
    rules = RuleSet(shipped_rules())
    is_default = np.array(["default" in info.sets for info in rules.infos])
    detections, truths, densities = [], [], []
    for image in sorted((folder / "images").iterdir()):
        charts = charts_in(image, cache)
        found = found_boxes(rules, charts)
        detections.append(found)
        truths.append(true_boxes(rules, folder / "candles" / f"{image.stem}.json"))
        if charts:
            shown = found[is_default[found.label] & (found.confidence >= DEFAULT_CONFIDENCE)]
            densities.append(100 * len(np.unique(shown.xyxy, axis=0)) / sum(map(len, charts)))
    scores = Scores.of(detections, truths)
    each, counts = scores.curves().mean(1), scores.boxes()
    scored = np.flatnonzero(counts >= MIN_BOXES)
    for label in scored[np.argsort(each[scored])]:
        print(f"{rules.names[label]:28} {counts[label]:6} {each[label]:.3f}")
    print(f"mean AP@0.4 of {len(scored)} rules: {each[scored].mean():.3f}")
    print(f"default set, labels per 100 candles: median {np.median(densities):.1f}, mean {np.mean(densities):.1f}")


if __name__ == "__main__":
    run(app)
