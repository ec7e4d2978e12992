"""Which candles rise. A chart has two paints, and a bar opens near the last close: that says which is which."""

from __future__ import annotations

import numpy as np
from PIL import ImageColor

from detect.finder.paints import names_first_paint, paint_logits
from detect.finder.slots import Slots
from toolkit.core.arguments import option
from toolkit.core.arrays import BoolArray, FloatArray, ImageArray
from toolkit.core.errors import UsageError

_FALLS, _RISES = 0, 1
_MARKET_GAPS = np.array(
    [0.01, 0.1, 0.35]
)  # ranges: the usual opening gap of three markets, from crypto to daily stocks
_MIN_GAP_SCALE = 0.3  # pixels; even with no gap at all, edges are rounded
_ROUNDS = 4  # of belief propagation: how many candles away evidence reaches

# On a short crop with gaps the joins say little, and the usual colours decide.
_JOIN_WEIGHT = 0.7  # of the joins' log likelihood, in choosing which paint rises
_MAX_COLOUR_LOGIT = 3.5  # of the usual colours, so that clear joins overrule them on a chart where red rises
_NEIGHBOUR_WEIGHT = 0.8  # of the joins against a candle's own paint
_MAX_EVIDENCE = 30  # keeps `exp` from overflowing

# Colour shows something else if candles join up much better without it. How much, in log likelihood:
_MARGIN, _MARGIN_PER_CANDLE, _MARGIN_PER_STREAKY_CANDLE = 4, 0.55, 0.15
# Real candles change direction about every second bar; an indicator's colours run on for longer.
_STREAKY_CHANGES, _STREAKY_CANDLES = 0.27, 30  # changes for each candle; candles that it takes to tell

_TELLING_BODY = 5  # pixels; the middle of a smaller body is too near its ends, where an ordinary candle opens
_MIN_TELLING = 5  # such bodies
_MIDDLE_PIXELS, _MIDDLE_BODIES = 0.9, 0.03  # together, how far from the middle the next candle may open
_HEIKIN_ASHI_SHARE = 0.8  # of those candles


def check_up(up: str | None) -> None:
    try:
        if up not in (None, "hollow", "filled"):
            ImageColor.getrgb(up or "")
    except ValueError as error:
        raise UsageError(
            f"{option('up')} is hollow, filled or a colour such as green, red or #26a69a, not {up!r}"
        ) from error


def is_heikin_ashi(candles: Slots) -> bool:
    """Each such candle opens in the middle of the last one's body."""
    top, bottom = candles.body[:, :-1]
    height, middle = bottom - top, (top + bottom) / 2
    miss = np.abs(candles.body[:, 1:] - middle).min(0)
    opens_there = miss < _MIDDLE_PIXELS + _MIDDLE_BODIES * height
    telling = height > _TELLING_BODY
    return bool(telling.sum() >= _MIN_TELLING and opens_there[telling].mean() > _HEIKIN_ASHI_SHARE)


def _joins(candles: Slots, breaks: BoolArray, heikin_ashi: bool) -> FloatArray:
    """The log likelihood of each opening gap: (markets, n - 1, last candle falls or rises, this one does)."""
    top, bottom = candles.body
    opens = np.stack([top, bottom], axis=1)  # (n, 2): if it falls, and if it rises
    closes = np.stack([bottom, top], axis=1)
    if heikin_ashi:  # the next one opens from its middle
        closes[:] = closes.mean(1, keepdims=True)
    gap = opens[1:, None, :] - closes[:-1, :, None]  # (n - 1, 2, 2)

    body_error = candles.error[1:3].mean(0)
    scale = _MARKET_GAPS[:, None] * candles.usual_range + _MIN_GAP_SCALE + body_error[1:] + body_error[:-1]
    scale = scale[:, :, None, None]
    log_likelihood = -1.5 * np.log1p((gap / scale) ** 2) - np.log(scale)  # Student's t: a rare wide gap costs little
    return log_likelihood * ~breaks[1:, None, None]


def _beliefs(own: FloatArray, joins: FloatArray) -> FloatArray:
    """Each candle's logit of rising, from its own and one market's (n - 1, 2, 2) joins: belief propagation."""
    from_left, from_right = np.zeros(len(own)), np.zeros(len(own))
    for _ in range(_ROUNDS):
        message = np.logaddexp(joins[:, _FALLS], joins[:, _RISES] + (own + from_left)[:-1, None])
        from_left[1:] = message[:, _RISES] - message[:, _FALLS]
        message = np.logaddexp(joins[:, :, _FALLS], joins[:, :, _RISES] + (own + from_right)[1:, None])
        from_right[:-1] = message[:, _RISES] - message[:, _FALLS]
    return own + from_left + from_right


def _likelihood(rising: BoolArray, joins: FloatArray) -> FloatArray:
    """(markets,): the log likelihood of all the opening gaps, if `rising` holds."""
    state = rising.astype(int)
    return joins[:, np.arange(len(state) - 1), state[:-1], state[1:]].sum(1)


def rising_logits(
    candles: Slots, breaks: BoolArray, heikin_ashi: bool, image: ImageArray, up: str | None
) -> tuple[FloatArray, float, bool]:
    """Each candle's logit of rising; the chance that all are the wrong way round; whether colour shows direction."""
    paint = paint_logits(candles)
    first_paint = paint > 0
    if up and (named := names_first_paint(up, first_paint, candles, image)):
        return paint * np.sign(named), 0.0, True

    joins = _joins(candles, breaks, heikin_ashi)
    if_first_rises, if_second_rises = _likelihood(first_paint, joins), _likelihood(~first_paint, joins)
    by_joins = float(if_first_rises.max() - if_second_rises.max())
    by_colour = float(np.clip(np.mean(np.sign(paint) * candles.up), -_MAX_COLOUR_LOGIT, _MAX_COLOUR_LOGIT))
    evidence = _JOIN_WEIGHT * by_joins + by_colour  # the logit that the first paint rises
    with_paint = if_second_rises if evidence < 0 else if_first_rises

    without_paint = _beliefs(np.zeros(len(paint)), joins[0])  # only a market without gaps can tell by itself
    streaky = len(paint) >= _STREAKY_CANDLES and np.mean(np.diff(first_paint)) < _STREAKY_CHANGES and not heikin_ashi
    per_candle = _MARGIN_PER_STREAKY_CANDLE if streaky else _MARGIN_PER_CANDLE
    if _likelihood(without_paint > 0, joins).max() > with_paint.max() + per_candle * len(paint) + _MARGIN:
        return without_paint, 0.0, False

    own = -paint if evidence < 0 else paint
    inverted = 1 / (1 + np.exp(min(abs(evidence), _MAX_EVIDENCE)))
    return _beliefs(own, _NEIGHBOUR_WEIGHT * joins[with_paint.argmax()]), float(inverted), True
