"""TA-Lib's 61 candlestick patterns as a pattern model. Needs the talib extra."""

from __future__ import annotations

import numpy as np

from toolkit.core.candles import Candles
from toolkit.core.errors import require_extra
from toolkit.core.spans import NEUTRAL, Spans

# TA-Lib reports only where a pattern ends, so the number of candles in each is listed here.
_BY_LENGTH = {
    1: "belthold closingmarubozu doji dragonflydoji gravestonedoji hammer hangingman highwave invertedhammer "
    "longleggeddoji longline marubozu rickshawman shootingstar shortline spinningtop takuri",
    2: "counterattack darkcloudcover dojistar engulfing harami haramicross homingpigeon inneck kicking "
    "kickingbylength matchinglow onneck piercing separatinglines thrusting",
    3: "2crows 3blackcrows 3inside 3outside 3starsinsouth 3whitesoldiers abandonedbaby advanceblock "
    "eveningdojistar eveningstar gapsidesidewhite hikkake identical3crows morningdojistar morningstar "
    "stalledpattern sticksandwich tasukigap tristar unique3river upsidegap2crows xsidegap3methods",
    4: "3linestrike concealbabyswall hikkakemod",
    5: "breakaway ladderbottom mathold risefall3methods",
}
_LENGTHS = dict(sorted((f"cdl{name}", length) for length, names in _BY_LENGTH.items() for name in names.split()))
# These always give +100, which says only that they were found.
_UNDIRECTED = ("cdldoji", "cdldragonflydoji", "cdlgravestonedoji", "cdllongleggeddoji", "cdlrickshawman")
_CONFIRMATION = 200  # the hikkakes signal again, with this value, when a later bar confirms them


class TaLib:
    names = tuple(_LENGTHS)
    title = "talib"
    reach, context = 15, 0

    def __init__(self) -> None:
        require_extra("talib")

    def scan(self, candles: Candles) -> Spans:
        import talib
        from talib import abstract

        history, prices = candles.history(), np.ascontiguousarray(candles.ohlc)
        found = []
        for label, name in enumerate(self.names):
            signal = getattr(talib, name.upper())(*prices)
            needed = abstract.Function(name.upper()).lookback + 1
            last = np.flatnonzero((signal != 0) & (np.abs(signal) != _CONFIRMATION) & (history >= needed))
            each = np.ones(len(last), int)
            direction = NEUTRAL * each if name in _UNDIRECTED else np.sign(signal[last])
            context = max(0, needed - _LENGTHS[name]) * each
            found.append(
                Spans(self.names, label * each, last - _LENGTHS[name] + 1, last, 1.0 * each, direction, context)
            )
        return Spans.join(found)
