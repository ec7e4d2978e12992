"""Draws the figures as a textbook does, at any size and in many styles."""

import numpy as np

from toolkit.core.candles import Candles, mirrored

TWINS = {
    "double_bottom": "double_top",
    "triple_bottom": "triple_top",
    "inverse_head_and_shoulders": "head_and_shoulders",
    "descending_triangle": "ascending_triangle",
    "falling_wedge": "rising_wedge",
}
EITHER_WAY_UP = ("symmetrical_triangle", "rectangle", "broadening", "flag", "pennant")
# The first and last prices of the upper side, and of the lower.
SIDES = {
    "symmetrical_triangle": ((1, 0.67), (0, 0.33)),
    "ascending_triangle": ((1, 1), (0, 0.67)),
    "rectangle": ((1, 1), (0, 0)),
    "broadening": ((0.7, 1), (0.3, 0)),
    "rising_wedge": ((1, 1.7), (0, 1.35)),
    "flag": ((1, 0.4), (0.2, -0.4)),
    "pennant": ((1, 0.6), (0, 0.4)),
}


def _outline(name, leg, rng):
    """The bars that each leg takes and the prices of the turns, with the way in and the way out. It is about 1 tall."""
    if name == "cup_with_handle":
        bowl = np.linspace(-1, 1, 9) ** 2
        return np.r_[2 * leg, [max(leg * 0.75, 3)] * 8, leg, 2 * leg], np.r_[-0.8, bowl, rng.uniform(0.6, 0.8), 1.8]
    if name not in SIDES:
        shoulder = rng.uniform(0.5, 0.7)
        turns = {"double_top": [1, 0, 1], "triple_top": [1, 0, 1, 0, 1]}.get(name, [shoulder, 0, 1, 0, shoulder])
        legs = leg * rng.uniform(0.8, 1.25, len(turns) - 1)
        return np.r_[2 * leg, legs, 2 * leg], np.r_[-rng.uniform(0.6, 2), turns, -1.2]
    is_pause = name in ("flag", "pennant")
    count = 5 if is_pause else rng.integers(5, 9)
    legs = leg * rng.uniform(0.8, 1.25, count - 1)
    times = np.r_[0, legs.cumsum()] / legs.sum()
    starts_low = not is_pause and rng.random() < 0.5
    is_low = (np.arange(count) + starts_low) % 2 == 1
    upper, lower = (np.interp(times, (0, 1), side) for side in SIDES[name])
    turns = np.where(is_low, lower, upper)
    if is_pause:
        return np.r_[1.5 * leg, legs, leg, 2 * leg], np.r_[-rng.uniform(2.5, 4), turns, lower[-1], 4]
    way_in = leg * rng.uniform(2.5, 4)  # any steeper, and it would be a pole
    start, end = turns[0] + (2 if starts_low else -2), turns[-1] + (2 if is_low[-1] else -2)
    return np.r_[way_in, legs, 2 * leg], np.r_[start, turns, end]


def textbook(name, leg, noise, rng, stray=False):
    """Candles, and the figure's first and last bars. `noise` is a share of its height. `stray` adds one long shadow."""
    legs, prices = _outline(TWINS.get(name, name), leg, rng)
    lead_in = rng.choice([2, 60])
    knots, prices = np.r_[0, lead_in, lead_in + legs.cumsum()].round().astype(int), np.r_[prices[0], prices]
    place = np.interp(np.arange(knots[-1] + 1), knots, np.arange(len(knots)))
    which, along = np.minimum(place.astype(int), len(knots) - 2), place % 1 + (place == len(knots) - 1)
    style = "straight" if name == "cup_with_handle" else rng.choice(["straight", "wave", "zigzag"])
    if style == "wave":
        along = (1 - np.cos(np.pi * along)) / 2
    elif style == "zigzag" and leg >= 7:
        is_inside = (which > 1) & (which < len(knots) - 2)  # a pause on the way in or out could be one more touch
        along = np.where(is_inside, np.interp(along, (0, 0.4, 0.6, 1), (0, 0.56, 0.44, 1)), along)
    close = prices[which] + along * np.diff(prices)[which] + rng.normal(0, noise, len(place))
    size = 0.5 / leg**0.75
    open_ = np.r_[close[0], close[:-1]]
    if rng.random() < 0.5:  # candles that gap
        open_ += (close - open_) * rng.uniform(0, 0.8, len(close)) + rng.normal(0, noise / 2, len(close))
    above, below = rng.uniform(0.05, 0.5, (2, len(close))) * size
    if stray:
        turn = rng.integers(3, len(knots) - 2)
        (above if prices[turn] > prices[turn - 1] else below)[knots[turn]] += 0.35
    ohlc = 100 + np.array([open_, np.maximum(open_, close) + above, np.minimum(open_, close) - below, close])
    is_mirrored = name in TWINS or (name in EITHER_WAY_UP and rng.random() < 0.5)
    last = knots[-3] if name in ("flag", "pennant") else knots[-2]
    return Candles(mirrored(ohlc) if is_mirrored else ohlc), knots[2], last
