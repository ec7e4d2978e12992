"""A trained GAF CNN as a pattern model, run by ONNX Runtime."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray, sigmoid
from toolkit.core.candles import Candles
from toolkit.core.spans import DEFAULT_CONFIDENCE, Direction, Spans
from toolkit.learning.gaf.encoding import ENCODINGS, encode
from toolkit.patterns.classic import CONTEXT
from toolkit.patterns.directions import directions_of
from toolkit.support.onnx_file import OnnxFile

KIND = "gaf"
_BATCH = 512  # windows whose fields fit in cache
_CUT_AT_ONCE = 1 << 16  # windows; this bounds the memory that a long series takes
_MIN_CONFIDENCE = 0.02


@dataclass(frozen=True)
class PatternClass:
    name: str
    window: int  # bars that its CNN sees
    lengths: tuple[int, ...]  # of the examples it learnt from
    anchor: int  # the encoding takes this many last bars for the pattern, and those before for its context

    def __post_init__(self) -> None:
        if not (self.lengths and all(0 < bars <= self.window for bars in (*self.lengths, self.anchor))):
            raise ValueError(f"the lengths of {self.name} do not fit its window")

    @property
    def view(self) -> tuple[int, int]:
        """Classes with the same view share a CNN."""
        return self.window, self.anchor

    @property
    def context(self) -> int:
        return min(CONTEXT, self.window - max(self.lengths))


@dataclass(frozen=True)
class LabellerMetadata:
    """What a labeller's file says about itself. Each field is a key there."""

    kind: str
    encoding: str
    exclusive: bool  # no two of the patterns that it learnt from ended on one bar
    classes: tuple[PatternClass, ...]
    labels: str | None = None  # "rules" or "marks"
    fitting: dict[str, Any] | None = None  # its settings, for people to read
    directions: dict[str, Direction] = field(default_factory=dict)  # where a name does not tell

    def __post_init__(self) -> None:
        if self.encoding not in ENCODINGS:
            raise ValueError(f"no encoding is called {self.encoding!r}")
        if not self.classes:
            raise ValueError("it lists no classes")


def all_lengths(classes: tuple[PatternClass, ...]) -> list[int]:
    return sorted({length for pattern in classes for length in pattern.lengths})


def all_views(classes: tuple[PatternClass, ...]) -> list[tuple[int, int]]:
    return sorted({pattern.view for pattern in classes})


def encode_views(windows: FloatArray, views: list[tuple[int, int]], encoding: str) -> list[FloatArray]:
    return [encode(windows[..., -size:], encoding, anchor) for size, anchor in views]


class Labeller:
    """The file takes the fields of each view. It gives a logit for each class, then for each length."""

    def __init__(self, file: OnnxFile) -> None:
        self.file, self.title = file, file.path.stem
        self.metadata = file.metadata(LabellerMetadata)
        self.classes = self.metadata.classes
        self.names = tuple(pattern.name for pattern in self.classes)
        self.directions = self.metadata.directions
        self._views = all_views(self.classes)
        self.reach, self.context = self._views[-1][0], min(pattern.context for pattern in self.classes)

    def _logits(self, windows: FloatArray) -> list[FloatArray]:
        return self.file.run(*encode_views(windows, self._views, self.metadata.encoding))

    def chances(self, windows: FloatArray) -> FloatArray:
        """That each class ends on the last bar of (n, 4, reach) windows, (n, classes)."""
        parts = [self._logits(windows[at : at + _BATCH])[0] for at in range(0, len(windows), _BATCH)]
        return sigmoid(np.concatenate(parts))

    def label_windows(self, windows: FloatArray) -> IntArray:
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
        for part in np.split(ends, range(_CUT_AT_ONCE, len(ends), _CUT_AT_ONCE)):
            windows = candles.windows(part, self.reach)
            batches = [self._logits(windows[at : at + _BATCH]) for at in range(0, len(part), _BATCH)]
            logits, length_logits = map(np.concatenate, zip(*batches, strict=True))
            chance = sigmoid(logits)
            if self.metadata.exclusive:
                chance *= logits == logits.max(1, keepdims=True)
            row, label = np.nonzero(chance > _MIN_CONFIDENCE)
            length = lengths[np.where(allowed[label], length_logits[row, label], -np.inf).argmax(1)]
            last = part[row]
            whole = history[last] >= context[label] + length
            found.append(
                [column[whole] for column in (label, last - length + 1, last, chance[row, label].astype(float))]
            )
        label, first, last, confidence = map(np.concatenate, zip(*found, strict=True))
        return Spans(
            self.names,
            label,
            first,
            last,
            confidence,
            directions_of(self.names, self.directions)[label],
            context[label],
        )


def likeliest(chances: FloatArray) -> IntArray:
    """The class of each row of (n, classes) chances, or -1."""
    return np.where(chances.max(1) >= DEFAULT_CONFIDENCE, chances.argmax(1), -1)
