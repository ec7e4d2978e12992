"""A chart's JSON: an object for each candle, so that it can be corrected in any editor."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np
from msgspec import Meta

from detect.chart import Chart, Kind
from render.geometry import PixelCandles, Rect
from toolkit.core.arguments import wrong_type
from toolkit.core.errors import InputError

FORMAT_VERSION = 1
_Chance = Annotated[float, Meta(ge=0, le=1)]
_Pixels = Annotated[float, Meta(ge=0)]


@dataclass
class _Versioned:
    version: int


@dataclass
class _Candle:
    x: float
    half_width: _Pixels
    open_y: float
    high_y: float
    low_y: float
    close_y: float
    slot: int
    after_break: bool
    rising_chance: _Chance
    edge_error: tuple[_Pixels, _Pixels, _Pixels, _Pixels]
    open: float | None = None
    high: float | None = None
    low: float | None = None
    close: float | None = None
    time: str | None = None


@dataclass
class _Chart(_Versioned):
    kind: Kind
    box: tuple[float, float, float, float]
    image_size: tuple[int, int]
    flipped_chance: _Chance
    coloured_by_direction: bool
    why_no_prices: str | None
    symbol: str | None
    timeframe: str | None
    candles: Annotated[list[_Candle], Meta(min_length=1)]


def chart_to_json(chart: Chart) -> str:
    prices = np.full((4, len(chart)), np.nan) if chart.prices is None else chart.prices  # NaN is written as null
    columns = (
        chart.candles.x, chart.candles.half_width, *chart.candles.y,
        chart.slots, chart.breaks, chart.rising_chance, chart.edge_error.T, *prices,
    )  # fmt: skip
    rows = zip(*(column.tolist() for column in columns), chart.times or [None] * len(chart), strict=True)
    saved = _Chart(
        FORMAT_VERSION, chart.kind, chart.box, chart.image_size, chart.flipped_chance, chart.coloured_by_direction,
        chart.why_no_prices, chart.symbol, chart.timeframe, [_Candle(*row) for row in rows],
    )  # fmt: skip
    return msgspec.json.encode(saved).decode()


def _decoded(text: str | bytes) -> _Chart:
    if not isinstance(text, str | bytes):
        raise wrong_type("text", "the text that Chart.to_json gave", text)
    text = (text if isinstance(text, str) else text.decode(errors="replace")).removeprefix("\ufeff")
    try:
        if msgspec.json.decode(text, type=_Versioned).version > FORMAT_VERSION:
            raise InputError("this chart is in a newer format; upgrade Candlesight to use it")
        return msgspec.json.decode(text, type=_Chart)
    except msgspec.DecodeError as error:
        raise InputError(f"this is not a chart's JSON: {error}") from error


def chart_from_json(text: str | bytes) -> Chart:
    saved = _decoded(text)
    candles = saved.candles
    x = np.array([candle.x for candle in candles])
    y = np.array([(candle.open_y, candle.high_y, candle.low_y, candle.close_y) for candle in candles]).T
    if len(wrong := np.flatnonzero((y[1] > y.min(0)) | (y[2] < y.max(0)))):
        raise InputError(f"candle {wrong[0]} of this chart has its open or close beyond its high or low")
    if (np.diff(x) <= 0).any():
        raise InputError("this chart's candles do not run from left to right")
    prices = np.array([(candle.open, candle.high, candle.low, candle.close) for candle in candles], float).T
    times = tuple(candle.time for candle in candles)
    # Whoever swaps a candle's open and close in the text means it, whatever chance still stands beside them.
    chance = np.array([candle.rising_chance for candle in candles])
    chance = np.where((y[3] != y[0]) & (chance != 0.5) & ((y[3] < y[0]) != (chance > 0.5)), y[3] < y[0], chance)
    return Chart(
        PixelCandles(x, np.array([candle.half_width for candle in candles]), y),
        edge_error=np.array([candle.edge_error for candle in candles]).T,
        rising_chance=chance,
        slots=np.array([candle.slot for candle in candles]),
        breaks=np.array([candle.after_break for candle in candles]),
        box=Rect(*saved.box),
        image_size=saved.image_size,
        kind=saved.kind,
        flipped_chance=saved.flipped_chance,
        coloured_by_direction=saved.coloured_by_direction,
        prices=prices if saved.why_no_prices or not np.isnan(prices).all() else None,
        why_no_prices=saved.why_no_prices,
        times=times if any(times) else None,
        symbol=saved.symbol,
        timeframe=saved.timeframe,
    )
