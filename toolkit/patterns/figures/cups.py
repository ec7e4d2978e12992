"""The cup with handle: a round dip between two level rims, and then a small one. It ends on the handle's low."""

from __future__ import annotations

from typing import Self

import numpy as np

from toolkit.core.arrays import FloatArray, IntArray
from toolkit.patterns.figures.candidates import ORDERS, SHARE, STEPS, Candidates, Drawing, Shape, measurement, pairs
from toolkit.patterns.limits import Limit
from toolkit.patterns.swings import Bars, Swings

SHORTEST_CUP = 25  # bars
RIM_STANDS = 4  # steps after the left rim in which nothing tops it
_PARTS = 7
# The middle of each part of an ideal cup: a parabola, raised at the bottom by half the height of its candles.
_BOWL = 0.12 + 0.88 * np.linspace(-6 / 7, 6 / 7, _PARTS)[:, None] ** 2
_ROUND = (
    Limit("hollow", "middle_high", "in its middle, price climbs {} of the way to the rim", at_most=0.6, **SHARE),
    Limit("round", "roughness", "on average it strays {} of its depth from a smooth bowl", at_most=0.15, **SHARE),
)


class Cups(Candidates):
    NAME = "cups"
    BREAKS_OUT = (True, False)
    GATES = (
        Limit("shallow handle", "handle_depth", "the handle dips {} of the cup's depth", 0.1, 0.5, **SHARE),
        Limit("level rims", "rim_gap", "the rims differ by {} of its depth", at_most=0.25, **SHARE),
        Limit("deep cup", "height", "it is {} mean ranges deep", at_least=2.5),
        Limit("short handle", "handle_share", "the handle takes {} of its length", 0.015, 0.3, style=".0%"),
        Limit("ends on a low", "handle_undercut", "the handle's low is {} of the cup's depth below its last candle",
              at_most=0, needs="to end on that low", **SHARE),
    )  # fmt: skip
    SHAPES = (Shape("cup_with_handle", None, _ROUND),)

    @classmethod
    def propose(cls, bars: Bars, swings: Swings) -> Self:
        highs, lows = swings[swings.bar < bars.count], swings[swings.bar >= bars.count]
        stands = bars.high[highs.bar] >= bars.highest(highs.bar, bars.ahead(highs.bar, RIM_STANDS * STEPS[highs.scale]))
        # Long cups have short handles too, whose lows need only be swings of the scale below.
        finer = lows[lows.scale < len(ORDERS) - 1]
        handles = Swings(
            np.r_[lows.scale[lows.scale == 0], finer.scale + 1],
            np.r_[lows.bar[lows.scale == 0], finer.bar] - bars.count,
        )
        return cls(bars, swings, *pairs(bars, highs[stands], handles, shortest=SHORTEST_CUP))

    @measurement
    def rim(self) -> IntArray:
        """The right rim: the highest bar of its last third."""
        return self.bars.highest_bar(self.last - self.length // 3, self.last)

    @measurement
    def handle_depth(self) -> FloatArray:
        return (self.bars.high[self.rim] - self.bars.low[self.last]) / self.price_height

    @property
    def rim_gap(self) -> FloatArray:
        """From the lower rim up to the highest price."""
        return (self.extremes[0] - np.minimum(self.bars.high[self.first], self.bars.high[self.rim])) / self.price_height

    @property
    def handle_share(self) -> FloatArray:
        return (self.last - self.rim) / self.length

    @property
    def handle_undercut(self) -> FloatArray:
        return (self.bars.low[self.last] - self.bars.lowest(self.rim, self.last)) / self.price_height

    @measurement
    def bowl(self) -> FloatArray:
        """The highs and lows of equal parts of the cup, from 0 at its bottom to 1 at its top: (2, parts, n)."""
        cup = Candidates(self.bars, self.swings, self.first, self.rim)
        return (self.bars.extremes(*cup.slices(_PARTS)) - self.extremes[1]) / self.price_height

    @property
    def middle_high(self) -> FloatArray:
        return self.bowl[0, 2:-2].max(0)

    @measurement
    def roughness(self) -> FloatArray:
        return abs(self.bowl.mean(0) - _BOWL).mean(0)

    def features(self) -> FloatArray:
        surroundings = (np.concatenate([*self.before()[:, 1::2], self.after]) - self.extremes[0]) / self.price_height
        rim_rise = (self.bars.high[self.rim] - self.bars.high[self.first]) / self.price_height
        shape = [self.handle_depth, self.handle_share, self.rim_gap, rim_rise, self.middle_high, self.roughness]
        return np.concatenate([[self.length, self.sprawl], shape, self.bowl[0], surroundings])

    def drawing(self, shape: IntArray) -> Drawing:
        """The line runs across the rims. It breaks out above the right one, unless it falls to its bottom first."""
        bars, bottom = self.bars, self.bars.lowest_bar(self.first, self.rim)
        rim_prices = bars.high[self.first], bars.high[self.rim]
        prices = [rim_prices[0], bars.low[bottom], rim_prices[1], bars.low[self.last]]
        points = np.array([[self.first, bottom, self.rim, self.last], prices])
        lines = np.array([[[self.first, self.rim]], [rim_prices]])
        return Drawing(points, lines, np.array([[rim_prices[1]] * 2, [self.extremes[1]] * 2]))
