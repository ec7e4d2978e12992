"""The shipped rules, how they are found and explained, and their gallery."""

import pickle
import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT, after_downtrend, walk

from toolkit.core.candles import Candles, mirrored
from toolkit.core.errors import UsageError
from toolkit.core.spans import Spans
from toolkit.patterns.catalogue import rules_named, shipped_rules
from toolkit.patterns.catalogue.textbook import textbook_example
from toolkit.patterns.directions import direction_of
from toolkit.patterns.examples import find_examples
from toolkit.patterns.rules import search
from toolkit.patterns.rules.files import parse_rules
from toolkit.patterns.rules.ruleset import RuleSet
from toolkit.patterns.talib import TaLib

RULES = shipped_rules()
EVERY, SHAPES = RuleSet(RULES), RuleSet(RULES, shapes=True)
EXAMPLES = [Candles(textbook_example(rule.name)) for rule in RULES]
SERIES = Candles.join([walk(4000, gaps=0.25), *EXAMPLES])
HAMMER = after_downtrend((99.7, 100, 99, 99.95))


def found(model, candles):
    spans = model.scan(candles)
    return {(spans.names[label], last) for label, last in zip(spans.label.tolist(), spans.last.tolist(), strict=True)}


def last_names(model, candles):
    return {name for name, last in found(model, candles) if last == len(candles) - 1}


def texts(name, candles):
    return {each.name: each.text for each in EVERY.verdicts(candles, len(candles) - 1, [name])[0].conditions}


def test_every_rule_names_its_textbook_example_and_no_twin_does():
    assert len(RULES) >= 70
    for rule, example in zip(RULES, EXAMPLES, strict=True):
        names = last_names(EVERY, example)
        assert rule.name in names and rule.twin not in names, rule.name
        assert rule.name in last_names(SHAPES, example[-6:]), rule.name
        assert rule.info.description.endswith(".") and direction_of(rule.name) == rule.info.direction
        assert (example.high == example.ohlc.max(0)).all() and (example.low == example.ohlc.min(0)).all()


def test_the_gallery_is_current():
    files = runpy.run_path(str(ROOT / "scripts" / "draw_gallery.py"))["gallery"]()
    paths = [ROOT / "docs" / "catalogue.md", *ROOT.glob("docs/catalogue/*")]
    on_disk = {path.relative_to(ROOT / "docs").as_posix(): path.read_text(encoding="utf-8") for path in paths}
    assert on_disk == files, "run scripts/draw_gallery.py"


def test_a_rule_alone_or_printed_finds_what_it_finds_among_all():
    for model in (EVERY, SHAPES):
        everything = found(model, SERIES)
        for rule in RULES:
            expected = {each for each in everything if each[0] == rule.name}
            assert found(RuleSet([rule], model.shapes), SERIES) == expected
            assert found(RuleSet(parse_rules(rule.to_toml()), model.shapes), SERIES) == expected


def test_twins_are_mirror_images():
    twins = {rule.name: rule.twin for rule in RULES if rule.twin}
    upside_down = found(EVERY, Candles(mirrored(SERIES.ohlc), SERIES.breaks))
    assert {(twins[name], last) for name, last in upside_down if name in twins} == {
        each for each in found(EVERY, SERIES) if each[0] in twins
    }


@settings(max_examples=20, deadline=None)
@given(st.integers(0, 1000), st.floats(1e-3, 1e4), st.floats(-1e3, 1e3), st.integers(0, 200), st.booleans())
def test_shift_scale_and_later_bars_change_nothing(seed, scale, shift, bars, shapes):
    candles, model = walk(200, seed), SHAPES if shapes else EVERY
    start = Candles(candles.ohlc[:, :bars] * scale + shift)
    assert found(model, start) == {(name, last) for name, last in found(model, candles) if last < bars}


@pytest.mark.parametrize("model", [EVERY, SHAPES])
def test_chunks_and_breaks_are_as_separate_series(monkeypatch, model):
    parts = [walk(bars, seed=bars) for bars in (1, 3, 8, 9, 500, 30)]
    starts = np.cumsum([0, *map(len, parts)])
    expected = {
        (name, last + start) for part, start in zip(parts, starts, strict=False) for name, last in found(model, part)
    }
    assert found(pickle.loads(pickle.dumps(model)), Candles.join(parts)) == expected
    monkeypatch.setattr(search, "CHUNK", 37)
    spans = model.scan(Candles.join(parts))
    assert found(model, Candles.join(parts)) == expected and (np.diff(spans.last) >= 0).all()
    assert (spans.first - spans.context >= starts[np.searchsorted(starts, spans.last, "right") - 1]).all()


@pytest.mark.parametrize("model", [EVERY, SHAPES])
def test_verdicts_margins_and_explanations_agree_with_the_scan(model):
    candles = SERIES[3960:4060]
    everything, spans = found(model, candles), model.scan(candles)
    conditions = model.explain(candles, spans)
    assert all(each.met and "needs" not in each.text for row in conditions for each in row)
    assert np.allclose(model.margins(candles, spans), [min(each.margin for each in row) for row in conditions])
    for bar in range(0, 100, 3):
        verdicts = model.verdicts(candles, bar)
        assert [each.shortfall for each in verdicts] == sorted(each.shortfall for each in verdicts)
        for verdict in verdicts:
            assert verdict.found == ((verdict.name, bar) in everything) == (verdict.shortfall == 0)
            assert verdict.found or verdict.note or not verdict.conditions[0].met
            assert all(each.met != ("needs" in each.text) for each in verdict.conditions)


def test_shapes_only_add():
    assert found(EVERY, SERIES) < found(SHAPES, SERIES)


def test_what_little_came_before_tells_a_hammer_from_a_hanging_man():
    after_a_rise = Candles(np.array([(99, 99.9, 98.9, 99.7), HAMMER.ohlc[:, -1]]).T)
    pins = {"hammer", "hanging_man"}
    assert last_names(SHAPES, HAMMER[-2:]) & pins == last_names(SHAPES, HAMMER[-1:]) & pins == {"hammer"}
    assert last_names(SHAPES, after_a_rise) & pins == {"hanging_man"}
    assert "hanging_man" in SHAPES.verdicts(after_a_rise, 1, ["hammer"])[0].note


def test_explanations_have_direction_and_real_numbers():
    stubby = after_downtrend((99.6, 100.1, 98.9, 100.1))
    assert texts("hammer", stubby) == {
        "long lower shadow": "lower shadow is 58% of the range; needs 60%",
        "lower shadow is twice the body": "lower shadow is 1.4 times the body; needs 2",
        "follows a fall": "the 7 candles before it fell 3.5 mean ranges (1 is enough)",
        "no gap has undone the fall": "open is 3.9 mean ranges below the open 7 candles earlier",
        "tall candle": "range is 1.2 mean ranges (0.75 is enough)",
        "short upper shadow": "upper shadow is 0% of the range (up to 15% is allowed)",
    }
    star = texts("shooting_star", Candles(mirrored(stubby.ohlc) * 37))
    assert star["upper shadow is twice the body"] == "upper shadow is 1.4 times the body; needs 2"
    assert star["follows a rise"] == "the 7 candles before it rose 3.5 mean ranges (1 is enough)"
    near = texts("hammer", after_downtrend((99.7, 100, 99.1012, 100)))
    assert near["lower shadow is twice the body"] == "lower shadow is 1.996 times the body; needs 2"


def test_notes_give_the_reasons_that_are_no_condition():
    assert "only 3 candles" in (note := EVERY.verdicts(HAMMER[-4:], 3, ["hammer"])[0].note) and "shapes" in note
    assert EVERY.verdicts(HAMMER[-1:], 0, ["morning star"])[0].shortfall == np.inf
    also_harami = after_downtrend((100, 100.1, 98.9, 99), (99, 99.6, 98.9, 99.5))
    (verdict,) = RuleSet(rules_named("bullish_harami")).verdicts(also_harami, 8)
    assert not verdict.found and "piercing" in verdict.note
    with pytest.raises(UsageError, match="did you mean `hammer`"):
        EVERY.verdicts(HAMMER, 7, ["hamer"])


def test_another_models_finds_are_explained_by_name():
    spans = Spans(("Hammer", "mine", "morning_star"), [2, 0, 0, 1], [0, 2, 5, 7], [0, 2, 7, 7])
    short, early, long, unknown = EVERY.explain(HAMMER, spans)
    assert not short and not unknown and all(each.met for each in long) and "only 2 candles" in early[0].text
    assert np.array_equal(np.sign(EVERY.margins(HAMMER, spans)), [np.nan, -1, 1, np.nan], equal_nan=True)


@pytest.mark.parametrize(
    ("spelling", "names"),
    [
        ("Dark-Cloud Cover", ["dark_cloud_cover"]),
        ("doji", ["doji"]),
        ("CDL3WHITESOLDIERS", ["three_white_soldiers"]),
        ("cdl_hanging_man", ["hanging_man"]),
        ("kicker", ["bullish_kicking", "bearish_kicking"]),
        ("bearish counterattack", ["bearish_meeting_lines"]),
        ("pinbar", ["bullish_pin_bar", "bearish_pin_bar"]),
        ("bearish_hammer", []),
    ],
)
def test_names_and_aliases(spelling, names):
    assert [rule.name for rule in rules_named(spelling)] == names


def test_every_cdl_alias_is_talibs():
    assert {alias for rule in RULES for alias in rule.info.aliases if alias.startswith("cdl")} < set(TaLib.names)


@pytest.mark.parametrize(
    "names", ["dragonfly_doji doji", "rickshaw_man long_legged_doji doji", "morning_doji_star morning_star"]
)
def test_the_narrower_name_is_more_specific(names):
    scores = [rules_named(name)[0].specificity for name in names.split()]
    assert scores == sorted(set(scores), reverse=True)


def test_rare_patterns_get_examples_to_plant():
    examples = find_examples(EVERY, [walk(300)], EVERY.reach, np.random.default_rng(0))
    for name, windows in zip(EVERY.names, examples, strict=True):
        assert len(windows) >= 20 and name in last_names(EVERY, Candles(windows[-1])), name
