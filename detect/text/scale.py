"""From the numbers beside a chart to its price scale, or to none: a wrong scale is worse than no scale."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from toolkit.core.arrays import FloatArray

_FEWEST_LABELS = 3


@dataclass(frozen=True)
class Label:
    text: str
    left: float
    right: float
    y: float  # the middle of its ink
    height: float


@dataclass(frozen=True, eq=False)
class Scale:
    slope: float
    intercept: float
    logarithmic: bool
    labels: list[Label]  # those that agree with it

    def prices(self, y: FloatArray) -> FloatArray:
        level = self.slope * y + self.intercept
        return np.exp(level) if self.logarithmic else level


def _digits(text: str) -> tuple[str, float] | None:
    """A label's digits and marks, and its multiplier. Percentages and volumes are no prices."""
    match = re.fullmatch(r"[-–—_]?\s?[$€£¥₹]?\s?(\d[\d.,' ]*?)\s?([kK]?)\s?-?", text.strip())
    return match and (re.sub(r"[' ]", "", match[1]), 1000.0 if match[2] else 1.0)


def _values(labels: list[Label]) -> FloatArray:
    """NaN where a label is no number, or where its comma could mean two things."""
    parsed = [_digits(label.text) or ("", 1.0) for label in labels]
    grouped = [text for text, _ in parsed if re.fullmatch(r"[1-9]\d{0,2}([.,]\d{3})+", text)]
    commas = sum("," in text for text in grouped) * 3 > len(grouped)
    round_numbers = sum(text.endswith("0") for text in grouped) * 2 > len(grouped)
    values = []
    for text, unit in parsed:
        parts = re.split(r"[.,]", text)
        if not all(parts):
            values.append(np.nan)
        elif text in grouped and (commas or len(parts) > 2) and not re.search(r",.*\.", text):
            values.append(float("".join(parts)) * unit if round_numbers or len(parts) > 2 else np.nan)
        else:
            values.append(float("".join(parts[:-1]) + "." * (len(parts) > 1) + parts[-1]) * unit)
    return np.array(values)


def _columns(labels: list[Label]) -> list[list[Label]]:
    columns: list[list[Label]] = []
    for label in sorted(labels, key=lambda label: label.left - label.right):
        middle = (label.left + label.right) / 2
        home = next(
            (
                c
                for c in columns
                if abs(np.median([(m.left + m.right) / 2 for m in c]) - middle)
                < 0.5 * (label.right - label.left) + label.height
            ),
            None,
        )
        if home is None:
            columns.append([label])
        else:
            home.append(label)
    return [sorted(column, key=lambda label: label.y) for column in columns if len(column) >= _FEWEST_LABELS]


def _fit(column: list[Label], top: float, bottom: float) -> Scale | None:
    """The line, in prices or in their logs, that most labels beside the candles lie on."""
    y, values = np.array([label.y for label in column]), _values(column)
    tolerance = 1 + 0.1 * np.median([label.height for label in column])
    best: tuple[tuple[int, float], Scale] | None = None
    for logarithmic in (False, True):
        with np.errstate(divide="ignore", invalid="ignore"):
            level = np.log(values) if logarithmic else values
        for a, b in combinations(np.flatnonzero(np.isfinite(level)), 2):
            if y[b] - y[a] < 4 or level[b] >= level[a] or y[a] > bottom or y[b] < top:
                continue
            agree = np.abs((level - level[a]) * (y[b] - y[a]) / (level[b] - level[a]) + y[a] - y) < tolerance
            covered = min(y[agree].max(), bottom) - max(y[agree].min(), top)
            beside = (y > top) & (y < bottom)
            if (
                agree.sum() < _FEWEST_LABELS
                or covered < 0.45 * (bottom - top)
                or agree[beside].sum() < 0.5 * beside.sum()
            ):
                continue
            slope, intercept = np.polyfit(y[agree], level[agree], 1)
            miss = float(np.sqrt(np.mean(((level[agree] - intercept) / slope - y[agree]) ** 2)))
            rank = (int(agree.sum()), -miss - 0.25 * logarithmic)  # over a narrow range both fit, and agree
            if best is None or rank > best[0]:
                best = (
                    rank,
                    Scale(
                        slope, intercept, logarithmic, [label for label, on in zip(column, agree, strict=True) if on]
                    ),
                )
    return best and best[1]


def _is_table(scale: Scale, labels: list[Label]) -> bool:
    """An order book's prices fall evenly too, but its rows are tight and have sizes beside them."""
    height, rows = np.median([label.height for label in scale.labels]), np.array([label.y for label in scale.labels])
    others = [label for label in labels if "%" not in label.text]
    beside = [
        any(
            abs(other.y - own.y) < 0.3 * height
            and 0 < max(other.left - own.right, own.left - other.right) < 14 * height
            for other in others
        )
        for own in scale.labels
    ]
    spacing = np.median(np.diff(rows))
    return bool(spacing < 1.7 * height or (spacing < 4 * height and np.mean(beside) > 0.8))


def scales(labels: list[Label], top: float, bottom: float) -> list[Scale]:
    """Every column of labels that could be the price axis of candles between rows `top` and `bottom`."""
    numbers = [label for label in labels if re.search(r"\d", label.text)]
    fitted = (_fit(column, top, bottom) for column in _columns([label for label in numbers if _digits(label.text)]))
    return [scale for scale in fitted if scale and not _is_table(scale, numbers) and scale.prices(np.array(bottom)) > 0]
