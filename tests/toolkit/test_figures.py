from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import sample, walk
from textbook import SIDES, textbook

from toolkit.core.candles import Candles, mirrored
from toolkit.core.errors import InputError, UsageError
from toolkit.core.spans import Spans, span_iou
from toolkit.patterns import swings
from toolkit.patterns.figures import FIGURE_NAMES, GOOD_QUALITY, Figures, quality, search
from toolkit.patterns.spans import Explainer
from toolkit.patterns.structure import STRUCTURE_NAMES, Structure
from toolkit.patterns.swings import Bars, Swings

MODELS = pytest.mark.parametrize(
    "model", [Figures(min_quality=0), Figures(), Structure()], ids=["all", "good", "structure"]
)
SEEDS = st.integers(0, 10**6)


def through(*turns, shadow=0.3):
    """Candles whose middles run straight from one (bar, price) to the next."""
    bars, prices = np.array(turns, float).T
    middle = np.interp(np.arange(bars[-1] + 1), bars, prices)
    return Candles(np.array([middle, middle + shadow, middle - shadow, middle]) + 100)


def upside_down(candles):
    return Candles(mirrored(candles.ohlc), candles.breaks)


def on_ticks(bars, seed):
    """A walk with many ties, and a break."""
    return Candles((walk(bars, seed).ohlc * 8).round() / 8, np.arange(bars) == seed % (3 * bars))


def rows(spans, without=()):
    """In a fixed order, and without the padding of points and lines."""
    spans = spans[np.lexsort((spans.first, spans.label, spans.last))]
    columns = [getattr(spans, field.name) * 1.0 for field in fields(Spans) if field.name not in ("names", *without)]
    return [
        [np.ravel(cell)[~np.isnan(np.ravel(cell))].round(6).tolist() for cell in row]
        for row in zip(*columns, strict=True)
    ]


def named(spans, name):
    return spans[spans.label == spans.names.index(name)]


@given(SEEDS, st.integers(1, 5))
def test_a_swing_is_the_first_of_the_highest_bars_around_it(seed, order):
    candles = on_ticks(80, seed)
    bars, expected = Bars(candles), []
    for bar, high in enumerate(bars.high):
        before, after = bars.high[bar - order : bar], bars.high[bar + 1 : min(bar + order, bars.run_last[bar]) + 1]
        if bar - order >= bars.run_first[bar] and len(after) and high > before.max() and high >= after.max():
            expected.append(bar)
    assert Swings.find(bars, [order]).bar.tolist() == expected


@MODELS
@given(SEEDS, st.lists(st.integers(0, 420), min_size=2, max_size=2))
def test_later_bars_change_nothing_that_is_known(model, seed, ends):
    candles = on_ticks(420, seed)
    whole = model.scan(candles)
    for end in ends:
        early, known = model.scan(candles[:end]), whole[~whole.forming & (whole.known_at < end)]
        known = replace(known, breakout=np.where(known.breakout < end, known.breakout, np.nan))
        assert rows(early[~early.forming]) == rows(known)


def test_later_bars_change_nothing_on_the_very_bar_where_it_is_known():
    """A look ahead of one bar shows only at such cuts, and seldom, so many short series are cut at once."""
    size, cuts = 45, (30, 35, 40)
    windows, model = walk(1000 * size).ohlc.reshape(4, -1, size).swapaxes(0, 1), Figures(min_quality=0)
    whole = model.scan(Candles.from_windows(windows))
    for cut in cuts:
        early = model.scan(Candles.from_windows(windows[..., :cut]))
        early = early.shifted(early.last // cut * (size - cut))
        early, known = (spans[~spans.forming & (spans.known_at % size == cut - 1)] for spans in (early, whole))
        assert len(known) > 20 and rows(early, ["breakout"]) == rows(known, ["breakout"])


@MODELS
@given(SEEDS, st.floats(1e-4, 1e4), st.floats(-2000, 2000))
def test_shift_and_scale_change_nothing(model, seed, scale, shift):
    candles = on_ticks(300, seed)
    plain, moved = model.scan(candles), model.scan(Candles((candles.ohlc + shift) * scale, candles.breaks))
    prices = ("points", "lines", "quality")
    assert rows(moved, prices) == rows(plain, prices)
    assert moved.quality == pytest.approx(plain.quality, abs=2e-4, nan_ok=True)


@MODELS
def test_series_laid_end_to_end_keep_to_themselves(model):
    parts = [Candles(walk(bars, bars).ohlc * 10.0 ** (bars % 9 - 4)) for bars in (150, 1, 4, 26, 90, 7, 263, 40)]
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    apart = Spans.join([model.scan(part).shifted(start) for part, start in zip(parts, starts, strict=False)])
    assert len(apart) and rows(model.scan(Candles.join(parts))) == rows(apart)


@MODELS
def test_chunks_and_blocks_change_nothing(model, monkeypatch):
    candles = sample()[:4000]
    whole = model.scan(candles)
    margins = model.margins(candles, whole)
    monkeypatch.setattr(swings, "CHUNK", 900)
    monkeypatch.setattr(search, "_BLOCK", 2000)
    assert rows(model.scan(candles)) == rows(whole)
    assert model.margins(candles, whole) == pytest.approx(margins)


@MODELS
def test_every_pattern_meets_the_conditions_that_explain_it(model):
    candles = sample()[:3000]
    spans = model.scan(candles)
    assert isinstance(model, Explainer) and model.margins(candles, spans).min() >= 0
    assert all(conditions and all(each.met for each in conditions) for conditions in model.explain(candles, spans))
    other = Spans(("hammer",), 0, [20], [20])
    assert model.explain(candles, other) == [[]] and np.isnan(model.margins(candles, other)).all()


@MODELS
@pytest.mark.parametrize(
    "prices", [np.zeros((4, 0)), np.ones((4, 1)), np.ones((4, 90)), np.tile(np.arange(90.0), (4, 1))]
)
@pytest.mark.filterwarnings("error")
def test_still_or_straight_prices_hold_nothing(model, prices):
    assert not len(model.scan(Candles(prices)))
    if prices.size:
        assert not any(verdict.found for verdict in model.verdicts(Candles(prices), prices.shape[1] // 2))


def zigzag(start, upper, lower, turns=7, leg=4):
    """Turns that start on the upper side, and touch each side in turn. A side is its first and last price."""
    sides = np.linspace(*upper, turns), np.linspace(*lower, turns)
    return [(start + leg * turn, sides[turn % 2][turn]) for turn in range(turns)]


BOWL = [(20 + bar, 10 - 8 * (1 - (bar / 20 - 1) ** 2)) for bar in range(0, 41, 4)]
DOUBLE_TOP = through((0, 0), (20, 10), (25, 7), (30, 10), (42, 2))
TEXTBOOK = [
    ("double_top", "double_bottom", (20, 30), DOUBLE_TOP),
    ("triple_top", "triple_bottom", (20, 36), through((0, 0), (20, 10), (24, 8), (28, 10), (32, 8), (36, 10), (48, 2))),
    (
        "head_and_shoulders",
        "inverse_head_and_shoulders",
        (20, 38),
        through((0, 0), (20, 10), (24, 8), (29, 12), (34, 8), (38, 10), (50, 2)),
    ),
    (
        "symmetrical_triangle",
        "symmetrical_triangle",
        (20, 44),
        through((0, 0), *zigzag(20, (10, 8.6), (6, 7.6)), (54, 2), shadow=0.6),
    ),
    (
        "ascending_triangle",
        "descending_triangle",
        (20, 44),
        through((0, 0), *zigzag(20, (10, 10), (6, 9)), (54, 2), shadow=0.6),
    ),
    ("rectangle", "rectangle", (20, 44), through((0, 0), *zigzag(20, (10, 10), (8.5, 8.5)), (54, 2))),
    ("broadening", "broadening", (20, 44), through((0, 0), *zigzag(20, (9, 10.2), (8, 6.8)), (54, 2))),
    (
        "rising_wedge",
        "falling_wedge",
        (20, 44),
        through((0, 0), *zigzag(20, (10, 11.4), (6.8, 10.6)), (54, 2), shadow=0.6),
    ),
    ("flag", "flag", (20, 28), through((0, 0), (15, 0), *zigzag(20, (10, 9), (9.4, 8.4), 5, 2), (34, 16))),
    (
        "pennant",
        "pennant",
        (20, 28),
        through((0, 0), (15, 0), *zigzag(20, (10, 9.3), (8.2, 9.2), 5, 2), (34, 16), shadow=0.5),
    ),
    ("cup_with_handle", None, (20, 65), through((0, -6), *BOWL, (65, 8), (80, 14))),
]


@pytest.mark.parametrize(("name", "twin", "span", "candles"), TEXTBOOK, ids=[case[0] for case in TEXTBOOK])
def test_textbook_figures_are_found_either_way_up(name, twin, span, candles):
    model = Figures(min_quality=0)
    found = named(model.scan(candles), name)
    assert span_iou(found.first, found.last, *span).max(initial=0) >= 0.7
    if twin:
        mirror = named(model.scan(upside_down(candles)), twin)
        assert mirror.last.tolist() == found.last.tolist() and (mirror.direction == -found.direction).all()


def drawn(name, legs, noise, stray=False):
    """Four textbook figures for each length of leg, end to end, and their first and last bars, each (figures, 1)."""
    rng = np.random.default_rng(0)
    parts, first, last = zip(*(textbook(name, leg, noise, rng, stray) for leg in legs * 4), strict=True)
    starts = np.cumsum([0, *map(len, parts[:-1])])
    return Candles.join(parts), (starts + first)[:, None], (starts + last)[:, None]


@pytest.mark.parametrize("noise", [0.01, 0.04])
@pytest.mark.parametrize("name", FIGURE_NAMES)
def test_clear_figures_are_good_at_any_size(name, noise):
    candles, first, last = drawn(name, (6, 9, 14, 20, 30), noise)
    spans = Figures().scan(candles)
    iou, is_own = span_iou(spans.first, spans.last, first, last), spans.label == FIGURE_NAMES.index(name)
    own, other = ((spans.quality * counts).max(1) for counts in (is_own & (iou >= 0.5), ~is_own & (iou >= 0.7)))
    assert (own > 0).mean() >= 0.8
    # Up to its fifth touch, a rectangle is a triple top or bottom too.
    assert name == "rectangle" or (own > other).mean() >= 0.65


@pytest.mark.parametrize("name", SIDES)
def test_a_stray_shadow_does_not_spoil_a_side(name):
    candles, first, last = drawn(name, (8, 12, 20), 0.02, stray=True)
    model = Figures([name])
    spans = model.scan(candles)
    assert (span_iou(spans.first, spans.last, first, last) >= 0.5).any(1).mean() >= 0.75
    assert model.margins(candles, spans).min() >= 0


@pytest.mark.parametrize("name", ["head_and_shoulders", "rising_wedge", "rectangle", "flag"])
def test_clear_figures_are_the_same_upside_down_and_as_soon_as_they_are_known(name):
    candles, model = drawn(name, (4, 9, 25), 0.03)[0], Figures(min_quality=0)
    whole, mirror = (
        spans[spans.label != FIGURE_NAMES.index("cup_with_handle")]
        for spans in (model.scan(candles), model.scan(upside_down(candles)))
    )
    assert np.sort(whole.quality) == pytest.approx(np.sort(mirror.quality), abs=2e-4)
    good = named(whole[(whole.quality >= GOOD_QUALITY) & ~whole.forming], name)
    assert len(good) > 5
    for row, end in zip(rows(good, ["breakout"]), np.sort(good.last), strict=True):
        assert row in rows(model.scan(candles[: good.known_at[good.last == end][0] + 1]), ["breakout"])


def test_the_rise_from_a_lull_into_a_triangle_is_no_part_of_it():
    candles = through((0, -10), (14, -10), (15, -10.2), *zigzag(39, (10, 10), (-1.6, 6.6), 6, 12), (123, 20))
    assert Figures(["ascending_triangle"]).scan(candles).first.tolist() == [39]


def test_the_peaks_of_a_tall_double_top_may_differ_by_a_share_of_its_height():
    (verdict,) = Figures().verdicts(
        through((0, 0), (40, 40), (60, 20), (80, 39), (120, 0), shadow=0.2), 80, ["double_top"]
    )
    texts = [condition.text for condition in verdict.conditions]
    assert verdict.found and texts[0] == "the peaks differ by 5% of its height; needs at most 10%"
    assert "the highest price just after it is 5% of its height below the last peak; may be up to 25% above" in texts


def test_a_double_top_has_its_points_lines_and_breakout():
    (top,) = rows(Figures(["M top"]).scan(DOUBLE_TOP), ("label", "confidence", "quality"))
    first, last, direction, context, known_at, forming, breakout, points, lines = top
    assert (first, last, direction, context, known_at, forming) == ([20], [30], [-1], [20], [35], [False])
    assert points == [20, 110.3, 25, 106.7, 30, 110.3] and lines[:4] == [20, 106.7, 30, 106.7]
    assert DOUBLE_TOP.close[34] > 106.7 > DOUBLE_TOP.close[35] and breakout == [35]


def test_a_figure_at_the_right_edge_is_forming():
    model = Figures(["double_top"], 0)
    assert [model.scan(DOUBLE_TOP[:end]).forming.tolist() for end in (31, 33, 35, 36)] == [[], [True], [True], [False]]


def test_a_figure_over_hundreds_of_bars_is_found():
    path = through((0, 0), (300, 120), (420, 80), (540, 120), (700, 20)).ohlc
    found = Figures(["double_top"], 0).scan(Candles(path + (walk(701).ohlc - walk(701).close)))
    assert span_iou(found.first, found.last, 300, 540).max() > 0.9


def test_good_figures_are_few_and_reported_once():
    every, good = Figures(min_quality=0).scan(sample()), Figures().scan(sample())
    assert set(every.label) == set(range(len(FIGURE_NAMES)))
    assert rows(good) == rows(every[every.quality >= GOOD_QUALITY]) and 0.5 < 100 * len(good) / len(sample()) < 2.5
    iou = np.triu(span_iou(good.first[:, None], good.last[:, None], good.first, good.last), 1)
    assert iou[good.label[:, None] == good.label].max() < 0.4
    chosen = Figures(["flag", "triple_top"], 0).scan(sample())
    assert rows(named(chosen, "triple_top"), ["label"]) == rows(named(every, "triple_top"), ["label"])


def test_one_span_is_a_good_figure_under_one_name():
    good = Figures(FIGURE_NAMES[6:13]).scan(walk(60_000))
    assert len(set(zip(good.first, good.last, strict=True))) == len(good)


def test_verdicts_name_what_fails_in_the_words_of_the_direction():
    uneven = upside_down(through((0, 0), (20, 10), (25, 5), (30, 8.8), (42, 0)))
    (verdict,) = Figures().verdicts(uneven, 31, ["double_bottom"])
    assert (verdict.found, verdict.first, verdict.last) == (False, 20, 30) and verdict.shortfall == pytest.approx(1)
    assert verdict.conditions[0].text == "the valleys are 2.00 mean ranges apart in price; needs at most 1.00"
    top, bottom = Figures().verdicts(DOUBLE_TOP, 30, ["double_top", "double_bottom"])
    assert top.found and top.shortfall == 0 and not bottom.found
    assert "no run of swings" in Figures().verdicts(DOUBLE_TOP, 10, ["double_top"])[0].note
    (poor,) = Figures(["double_top"], 1).verdicts(DOUBLE_TOP, 30)
    assert not poor.found and "quality" in poor.note


def test_bad_arguments_and_model_files_get_one_line(tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="no figure is called 'hammer'"):
        Figures(["hammer"])
    with pytest.raises(UsageError, match="min_quality"):
        Figures(min_quality=2)
    np.savez(tmp_path / "pickle.npz", version=np.array([{}], object))
    with pytest.raises(InputError, match="damaged"):
        quality.load_curves(tmp_path / "pickle.npz")
    quality.save_curves(quality.shipped_curves(), tmp_path / "same.npz")
    monkeypatch.setattr(quality, "FORMAT_VERSION", 0)
    with pytest.raises(InputError, match="format 1"):
        quality.load_curves(tmp_path / "same.npz")


HIGHER = through((0, 0), (6, 6), (12, 2), (18, 8), (24, 4), (33, 13))
LOWER = through((0, 4), (6, 10), (12, 4), (18, 8), (24, 2), (33, 11))
SWEPT = through((0, 6), (6, 0), (12, 6), (18, 0.2), (24, 6))
SWEPT.low[18] = 99.5


@pytest.mark.parametrize(
    ("candles", "expected"),
    [
        (HIGHER, {"break_of_structure": (18, 29, 29, 108.3), "order_block": (24, 24, 29, 104.3)}),
        (LOWER, {"change_of_character": (18, 31, 31, 108.3), "order_block": (24, 24, 31, 102.3)}),
        (SWEPT, {"liquidity_sweep": (6, 18, 18, 99.7)}),
    ],
)
def test_structure_is_found_either_way_up(candles, expected):
    for word, direction, series in (("bullish", 1, candles), ("bearish", -1, upside_down(candles))):
        spans = Structure().scan(series)
        assert (spans.direction == direction).all()
        columns = spans.label, spans.first, spans.last, spans.known_at, abs(spans.lines[:, 0, 0, 1]).round(6)
        found = {STRUCTURE_NAMES[label]: tuple(rest) for label, *rest in zip(*columns, strict=True)}
        assert found == {f"{word}_{name}": row for name, row in expected.items()}
        for name, (_, last, *_) in found.items():
            assert Structure().verdicts(series, int(last), [name])[0].found


def test_a_break_that_has_not_come_says_how_far_off_it_is():
    (verdict,) = Structure(["bearish_bos"]).verdicts(upside_down(HIGHER[:28]), 27)
    assert not verdict.found
    assert verdict.conditions[0].text == "it closes 2.17 mean ranges above the last swing low; needs to be below"
