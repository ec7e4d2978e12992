"""A trained GAF CNN as a pattern model, run by ONNX Runtime."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from toolkit.core.arrays import Array, sigmoid
from toolkit.core.candles import Candles
from toolkit.core.spans import DEFAULT_CONFIDENCE, Spans
from toolkit.learning.gaf.encoding import encode
from toolkit.patterns.classic import CONTEXT
from toolkit.patterns.directions import directions_of
from toolkit.support.onnx_file import OnnxFile

KIND = "gaf"
_BATCH = 512  # windows whose fields fit in cache
_MIN_CONFIDENCE = 0.02


@dataclass(frozen=True)
class PatternClass:
    name: str
    window: int  # bars that its CNN sees
    lengths: tuple[int, ...]  # of the examples it learnt from
    anchor: int  # the encoding takes this many last bars for the pattern, and those before for its context

    @property
    def view(self) -> tuple[int, int]:
        """Classes with the same view share a CNN."""
        return self.window, self.anchor

    @property
    def context(self) -> int:
        return min(CONTEXT, self.window - max(self.lengths))


def all_lengths(classes: tuple[PatternClass, ...]) -> list[int]:
    return sorted({length for pattern in classes for length in pattern.lengths})


def all_views(classes: tuple[PatternClass, ...]) -> list[tuple[int, int]]:
    return sorted({pattern.view for pattern in classes})


def encode_views(windows: Array, views: list[tuple[int, int]], encoding: str) -> list[Array]:
    return [encode(windows[..., -size:], encoding, anchor) for size, anchor in views]


class Labeller:
    """The file takes the fields of each view. It gives a logit for each class, then for each length."""

    def __init__(self, file: OnnxFile) -> None:
        self.file, self.title = file, file.path.stem
        self.classes = tuple(
            PatternClass(c["name"], c["window"], tuple(c["lengths"]), c["anchor"]) for c in file.info["classes"]
        )
        self.names = tuple(pattern.name for pattern in self.classes)
        self._views = all_views(self.classes)
        self.reach, self.context = self._views[-1][0], min(pattern.context for pattern in self.classes)

    def _logits(self, windows: Array) -> list[Array]:
        return self.file.run(*encode_views(windows, self._views, self.file.info["encoding"]))

    def chances(self, windows: Array) -> Array:
        """That each class ends on the last bar of (n, 4, reach) windows, (n, classes)."""
        parts = [self._logits(windows[at : at + _BATCH])[0] for at in range(0, len(windows), _BATCH)]
        return sigmoid(np.concatenate(parts))

    def label_windows(self, windows: Array) -> Array:
        return likeliest(self.chances(windows))

    def scan(self, candles: Candles) -> Spans:
        history = candles.history()
        ends = np.flatnonzero(history >= min(c.context + min(c.lengths) for c in self.classes))
        if not len(ends):
            return Spans.empty(self.names)
        lengths = np.array(all_lengths(self.classes))
        allowed = np.array([np.isin(lengths, pattern.lengths) for pattern in self.classes])
        context = np.array([pattern.context for pattern in self.classes])
        found = []
        for part in np.split(ends, range(1 << 16, len(ends), 1 << 16)):
            windows = candles.windows(part, self.reach)
            batches = [self._logits(windows[at : at + _BATCH]) for at in range(0, len(part), _BATCH)]
            logits, length_logits = map(np.concatenate, zip(*batches, strict=True))
            chance = sigmoid(logits)
            if self.file.info["exclusive"]:
                chance *= logits == logits.max(1, keepdims=True)
            row, label = np.nonzero(chance > _MIN_CONFIDENCE)
            length = lengths[np.where(allowed[label], length_logits[row, label], -np.inf).argmax(1)]
            last = part[row]
            whole = history[last] >= context[label] + length
            found.append(
                [column[whole] for column in (label, last - length + 1, last, chance[row, label].astype(float))]
            )
        label, first, last, confidence = map(np.concatenate, zip(*found, strict=True))
        return Spans(self.names, label, first, last, confidence, directions_of(self.names)[label], context[label])


def likeliest(chances: Array) -> Array:
    """The class of each row of (n, classes) chances, or -1."""
    return np.where(chances.max(1) >= DEFAULT_CONFIDENCE, chances.argmax(1), -1)
