"""Which candles rise. A chart has two paints, and a bar opens near the last close: that says which is which."""

from __future__ import annotations

import numpy as np
from PIL import ImageColor

from detect.finder.slots import Slots
from toolkit.core.arguments import option
from toolkit.core.arrays import Array
from toolkit.core.errors import UsageError

_GAPPINESS = np.array([0.01, 0.1, 0.35])  # usual opening gaps, in mean ranges: from crypto to daily stocks
_SURE = 7.0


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
    top, bottom = candles.body
    body, middle = (bottom - top)[:-1], ((top + bottom) / 2)[:-1]
    miss = np.minimum(np.abs(top[1:] - middle), np.abs(bottom[1:] - middle))
    telling = body > 5
    return bool(telling.sum() >= 5 and (miss < 0.9 + 0.03 * body)[telling].mean() > 0.8)


def _paint_logits(candles: Slots) -> Array:
    """That each candle wears the first of the chart's two paints."""
    weight = (candles.body_bottom - candles.body_top).clip(0.3, 3) ** 2
    centred = candles.paint.T - np.average(candles.paint, 1, weight)
    along = centred @ np.linalg.eigh((centred.T * weight) @ centred)[1][:, -1]
    middle, spread = 0.0, 0.0
    for _ in range(4):
        high, low = (
            (along * weight)[side].sum() / max(weight[side].sum(), 1e-9) for side in (along > middle, along <= middle)
        )
        middle, spread = (high + low) / 2, high - low
    if spread < 1.6:  # one paint only
        return np.full(len(along), _SURE / 2)
    return ((along - middle) / spread * 14 * (weight / 9) ** 0.15).clip(-_SURE, _SURE)


def _continuity(candles: Slots, breaks: Array, heikin_ashi: bool) -> Array:
    """The log density of each opening gap: (gappiness, gaps, last candle falls or rises, this one does)."""
    close, opens = candles.body[::-1, :-1].T, candles.body[:, 1:].T
    close = np.repeat(close.mean(1, keepdims=True), 2, 1) if heikin_ashi else close
    gap = opens[:, None, :] - close[:, :, None]
    blur = candles.error[1:3].mean(0)
    scale = (_GAPPINESS[:, None] * candles.usual_range + 0.3 + blur[1:] + blur[:-1])[..., None, None]
    return (-1.5 * np.log1p((gap / scale) ** 2) - np.log(scale)) * ~breaks[1:, None, None]


def _beliefs(own: Array, links: Array) -> Array:
    """Each candle's logit of rising, given its own evidence and its neighbours' (belief propagation)."""
    from_left, from_right = np.zeros(len(own)), np.zeros(len(own))
    for _ in range(4):
        sent = np.logaddexp(links[:, 0], links[:, 1] + (own + from_left)[:-1, None])
        from_left[1:] = sent[:, 1] - sent[:, 0]
        sent = np.logaddexp(links[:, :, 0], links[:, :, 1] + (own + from_right)[1:, None])
        from_right[:-1] = sent[:, 1] - sent[:, 0]
    return own + from_left + from_right


def _fit(rising: Array, links: Array) -> Array:
    """How well the candles join up if `rising` holds, for each gappiness."""
    state = rising.astype(int)
    return links[:, np.arange(len(state) - 1), state[:-1], state[1:]].sum(1)


def _told(up: str, first_paint: Array, candles: Slots, image: Array) -> float:
    """Above 0 if the first paint is the one that the user named."""
    limit = np.array(image.shape[:2]) - 1
    rows = candles.body.mean(0).astype(int).clip(0, limit[0])
    inside, rim = (
        image[rows, (candles.x + at * (candles.half_width - 0.6)).astype(int).clip(0, limit[1])].astype(float)
        for at in (0.3, 1)
    )
    background = np.median(
        image[(candles.high - 4).astype(int).clip(0, limit[0]), candles.x.astype(int).clip(0, limit[1])], 0
    )
    filled, outlined = (np.linalg.norm(part - background, axis=1) for part in (inside, rim))
    if up in ("hollow", "filled"):
        likeness = filled * (1 if up == "filled" else -1)
    else:
        likeness = -np.linalg.norm(
            np.where((filled * 3 > outlined)[:, None], inside, rim) - ImageColor.getrgb(up)[:3], axis=1
        )
    if first_paint.all() or not first_paint.any():
        return 0.0
    return float(np.median(likeness[first_paint]) - np.median(likeness[~first_paint]))


def rising_logits(
    candles: Slots, breaks: Array, heikin_ashi: bool, image: Array, up: str | None
) -> tuple[Array, float, bool]:
    """Each candle's logit of rising; the chance that all are the wrong way round; whether colour shows direction."""
    paint, links = _paint_logits(candles), _continuity(candles, breaks, heikin_ashi)
    fits = np.array([_fit(paint > 0, links), _fit(paint <= 0, links)])  # (which paint rises, gappiness)
    # On a short crop with gaps the joins say little, and the usual colours decide.
    evidence = 0.7 * float(fits[0].max() - fits[1].max()) + float(
        np.clip(np.mean(np.sign(paint) * candles.up), -3.5, 3.5)
    )
    if up and (told := _told(up, paint > 0, candles, image)):
        return paint * np.sign(told), 0.0, True
    chosen = fits[int(evidence < 0)]
    free = _beliefs(np.zeros(len(paint)), links[0])
    # Real candles change direction about every second bar; an indicator's colours run on for longer.
    streaky = len(paint) >= 30 and np.mean(np.diff(paint > 0)) < 0.27 and not heikin_ashi
    if _fit(free > 0, links).max() > chosen.max() + (0.15 if streaky else 0.55) * len(paint) + 4:
        return free, 0.0, False
    return (
        _beliefs(paint * np.sign(evidence or 1), 0.8 * links[chosen.argmax()]),
        float(1 / (1 + np.exp(min(abs(evidence), 30)))),
        True,
    )
