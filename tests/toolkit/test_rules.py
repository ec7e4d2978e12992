import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import after_downtrend, need, walk

from toolkit.core.candles import Candles, mirrored
from toolkit.patterns import classic
from toolkit.patterns.confirmation import confirmation
from toolkit.patterns.rules import search
from toolkit.patterns.talib import TaLib

LONG_FALL = (100, 100.1, 98.9, 99)
CASES = [
    ("morning_star", [LONG_FALL, (99, 99.2, 98.7, 98.9), (99, 99.9, 98.9, 99.8)]),
    ("bullish_abandoned_baby", [LONG_FALL, (98.6, 98.8, 98.4, 98.65), (99, 99.9, 98.9, 99.8)]),  # also a star
    ("bullish_engulfing", [(100, 100.1, 99.6, 99.7), (99.7, 100.4, 99.6, 100.3)]),
    ("bullish_harami", [LONG_FALL, (99.1, 99.5, 99, 99.4)]),
    ("piercing", [LONG_FALL, (99, 99.8, 98.9, 99.7)]),
    ("piercing", [LONG_FALL, (99, 99.6, 98.9, 99.5)]),  # exactly the middle; also a harami
    ("hammer", [(100, 100.1, 99.1, 99.9)]),
    ("hammer", [(100, 100, 99.25, 100)]),  # exactly 0.75 tall
    ("inverted_hammer", [(100, 100.8, 99.85, 99.9)]),
    ("bullish_engulfing", [LONG_FALL, (99, 100.1, 98.9, 100.05)]),  # a close past the first open is not piercing
    (None, [(100, 100.35, 99.35, 100.35)]),  # the shadow is 65% of the range, but under twice the body
    (None, [(100, 100, 99.3, 100)]),  # too short
    (None, [(104, 104.1, 103.1, 103.9)]),  # a gap has undone the trend
]
seeds = st.integers(0, 10_000)


@pytest.mark.parametrize(("name", "bars"), CASES)
def test_each_rule_and_its_twin(name, bars):
    candles = after_downtrend(*bars)
    label = classic.NAMES.index(name) if name else -1
    assert classic.label_bars(candles)[-1] == label
    assert classic.label_bars(Candles(mirrored(candles.ohlc)))[-1] == (label + 1 if name else -1)


def test_a_pattern_needs_seven_unbroken_bars_that_have_a_range():
    hammer = after_downtrend((100, 100.1, 99.1, 99.9))
    assert len(classic.Rules().scan(hammer)) == 1
    assert not len(classic.Rules().scan(hammer[1:]))
    assert not len(classic.Rules().scan(Candles(hammer.ohlc, np.arange(8) == 3)))
    flat = hammer.ohlc.copy()
    flat[:, :7] = flat[3, :7]
    assert not len(classic.Rules().scan(Candles(flat)))


@given(seeds, st.floats(1e-3, 1e4), st.floats(-1e3, 1e3))
def test_shift_and_scale_change_nothing(seed, scale, shift):
    candles = walk(300, seed)
    assert np.array_equal(classic.label_bars(candles), classic.label_bars(Candles(candles.ohlc * scale + shift)))


@given(seeds, st.integers(0, 300))
def test_later_bars_never_change_a_label(seed, bars):
    candles = walk(300, seed)
    assert np.array_equal(classic.label_bars(candles)[:bars], classic.label_bars(candles[:bars]))


@pytest.mark.parametrize("chunk", [1, 2, 17, 100])
def test_a_pattern_is_found_across_chunks(monkeypatch, chunk):
    candles = Candles(walk(600).ohlc, np.arange(600) % 97 == 0)
    monkeypatch.setattr(search, "CHUNK", len(candles))
    whole = classic.label_bars(candles)
    assert set(classic.LENGTHS[whole[whole >= 0]]) == {1, 2, 3}
    monkeypatch.setattr(search, "CHUNK", chunk)
    assert np.array_equal(classic.label_bars(candles), whole)


def test_margins_agree_with_labels_across_chunks(monkeypatch):
    monkeypatch.setattr(search, "CHUNK", 500)
    candles = walk(40_000)
    labels, margins = classic.label_bars(candles)[9:], classic.margins(candles.windows(np.arange(9, 40_000), 10))
    assert np.array_equal(labels >= 0, margins.max(1) >= 0)
    assert (margins[labels >= 0, labels[labels >= 0]] >= 0).all()


@pytest.mark.parametrize(
    ("after", "expected"), [([], None), ([(99.9, 100.3, 99.8, 100.2)], True), ([(99.9, 100, 99.5, 99.6)], False)]
)
def test_the_next_close_confirms(after, expected):
    candles = after_downtrend((100, 100.1, 99.1, 99.9), *after)
    settled, confirmed = confirmation(candles, classic.Rules().scan(candles))
    assert (confirmed[0].item() if settled[0] else None) is expected


def test_the_margin_is_the_tightest_slack():
    candles = after_downtrend((100, 100.1, 99.1, 99.9))
    assert classic.Rules().margins(candles, classic.Rules().scan(candles)).round(4).tolist() == [
        0.05
    ]  # the upper shadow


def test_talib_has_all_its_patterns_and_respects_breaks():
    need("talib")
    import talib

    assert sorted(talib.get_function_groups()["Pattern Recognition"]) == [name.upper() for name in TaLib.names]
    candles = walk(2000)
    spans = TaLib().scan(candles)
    assert np.array_equal(
        spans.last[spans.label == TaLib.names.index("cdlengulfing")], np.flatnonzero(talib.CDLENGULFING(*candles.ohlc))
    )
    broken = TaLib().scan(Candles(candles.ohlc, np.arange(2000) % 20 == 0))
    assert len(broken) and (broken.first // 20 == broken.last // 20).all()
