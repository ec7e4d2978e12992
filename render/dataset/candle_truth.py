"""candles/*.json: where each candle of a picture was drawn. Each field is a key of the file."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from toolkit.core.arrays import FloatArray

if TYPE_CHECKING:
    from render.picture import Picture


@dataclass
class TrueCandle:
    x: float  # these six are pixels
    half_width: float
    open_y: float
    high_y: float
    low_y: float
    close_y: float
    open: float  # these four are prices
    high: float
    low: float
    close: float
    box: tuple[float, float, float, float]  # xyxy


@dataclass(frozen=True)
class CandleTruth:
    width: int
    height: int
    pitch_px: float
    candles: list[TrueCandle]

    @classmethod
    def of(cls, picture: Picture, ohlc: FloatArray) -> CandleTruth:
        """`ohlc` is the picture's (4, bars) prices."""
        drawn, candles = picture.candles, []
        rows = np.vstack([np.vstack([drawn.x, drawn.half_width, drawn.y]).round(2), ohlc]).T.tolist()
        for row in rows:
            x, half_width, open_y, high_y, low_y, close_y, open_, high, low, close = row
            box = (round(x - half_width, 2), high_y, round(x + half_width, 2), low_y)
            candles.append(TrueCandle(x, half_width, open_y, high_y, low_y, close_y, open_, high, low, close, box))
        height, width = picture.image.shape[:2]
        return cls(width, height, round(drawn.pitch, 2), candles)

    def to_json(self) -> str:
        return json.dumps(msgspec.to_builtins(self))
