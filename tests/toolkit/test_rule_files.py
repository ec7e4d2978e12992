"""The rule language: what it means, and what it says of mistakes."""

import json
import random
import re
import warnings

import numpy as np
import pytest
from support import ROOT, after_downtrend, walk

from toolkit.core.candles import Candles, mirrored
from toolkit.core.errors import InputError
from toolkit.patterns.catalogue import rules_named, shipped_rules, with_replacements
from toolkit.patterns.rules.files import parse_rules, read_rule_file
from toolkit.patterns.rules.ruleset import RuleSet

FILE = """version = 1

[inside_bar]
direction = "neutral"
candles = 2                       # named a, b, c and so on, oldest first
when = ["b.high <= a.high", "b.low >= a.low", "a.range >= 1.5 * R"]

[my_hammer]
direction = "bullish"
twin = "my_shooting_star"         # the same rule on negated prices
candles = 1
when."follows a fall" = "trend <= -1"
when."long lower shadow" = "a.lower >= 3 * a.body"
"""


def rules_of(*when, candles=2, more=""):
    return parse_rules(
        f'[up]\ndirection = "bullish"\ntwin = "down"\ncandles = {candles}\nwhen = {json.dumps(when)}\n{more}'
    )


def ends(rules, candles, name="up"):
    spans = RuleSet(rules).scan(candles)
    return spans.last[spans.label == spans.names.index(name)].tolist()


def test_a_file_means_what_it_says():
    candles, rules = walk(2000), parse_rules(FILE)
    opens, high, low, close = candles.ohlc
    inside, hammers = [], []
    for a in range(7, 2000):
        scale = (high - low)[a - 7 : a].mean()
        if a < 1999 and high[a + 1] <= high[a] and low[a + 1] >= low[a] and high[a] - low[a] >= 1.5 * scale:
            inside.append(a + 1)
        if close[a - 1] - opens[a - 7] <= -scale and min(opens[a], close[a]) - low[a] >= 3 * abs(close[a] - opens[a]):
            hammers.append(a)
    assert [(rule.name, rule.info.direction) for rule in rules] == [
        ("inside_bar", 0), ("my_hammer", 1), ("my_shooting_star", -1),
    ]  # fmt: skip
    assert inside and ends(rules, candles, "inside_bar") == inside
    assert hammers and ends(rules, candles, "my_hammer") == hammers


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("a.body >= 0.1 * R", True),  # 100 - 99.9 is a little under 0.1 in floats
        ("a.body <= 0.1 * R", True),
        ("a.body > 0.1 * R", False),
        ("a.body < 0.1 * R", False),
        ("a.body == a.upper", True),
        ("a.body != a.upper", False),
        ("a.upper < a.body or a.upper > a.body", False),
        ("a.lower / a.body >= 8", True),
        ("0 < a.body <= a.lower < a.range", True),
        ("not (a.rise > 0 or a.lower < a.body)", True),
        ("not 0 < a.body < a.range", False),
        ("a.lower ≥ 2 × a.body", True),
        ("trend == -3.5 and before.high - before.low == 4 * R and before.close == a.open", True),
        ("a.mid == (a.top + a.bottom) / 2 and a.fall == abs(a.rise) == min(a.body, R, a.range)", True),
        ("(a.body - a.body) / (a.body - a.body) >= 0", False),  # 0 / 0 fails,
        ("not (a.body - a.body) / (a.body - a.body) >= 0", False),  # either way
    ],
)
def test_conditions(condition, holds):
    assert (7 in ends(rules_of(condition, candles=1), after_downtrend((100, 100.1, 99.1, 99.9)))) is holds


def test_a_rule_without_r_or_trend_needs_no_context():
    candles = Candles(np.array([(10, 14, 6, 12), (11, 12, 10, 12), (11, 11.5, 10.5, 11)]).T, np.array([0, 0, 1], bool))
    model = RuleSet(rules_of("b.high < a.high", "b.low > a.low")[:1])
    spans = model.scan(candles)
    assert (spans.last.tolist(), spans.context.tolist(), model.context, model.reach) == ([1], [0], 0, 2)
    assert model.margins(candles, spans).tolist() == [2 / 5]  # of the two candles' own mean range


def test_a_rule_may_use_and_vary_another():
    text = '[deep]\ndirection = "bullish"\ncandles = 2\nuse = ["hammer", "doji(b)"]\nwhen."tall candle" = "a.range >= 2 * R"'
    clauses = {clause.name: clause.text for clause in parse_rules(text)[0].clauses}
    assert clauses["tall candle"] == "a.range >= 2 * R" and clauses["follows a fall"] == "trend <= -1"
    assert clauses["second candle: next to no body"] == "b.body <= 0.05 * b.range"
    both = parse_rules('[x]\ndirection = "bullish"\ncandles = 1\nuse = ["hammer", "long_lower_shadow"]')[0]
    assert sum(clause.name.startswith("long lower shadow") for clause in both.clauses) == 2


def test_a_replacement_keeps_the_place_and_precedence_of_ours():
    candles = walk(3000)
    mine = parse_rules('[bullish_engulfing]\ndirection = "bullish"\ncandles = 1\nwhen = ["a.rise > 0"]')
    rules = with_replacements(shipped_rules(), mine + rules_of("a.rise > R"))
    assert [rule.name for rule in rules] == [*(rule.name for rule in shipped_rules()), "up", "down"]
    hammers = ends(rules, candles, "hammer")
    assert hammers and (candles.close <= candles.open)[hammers].all()  # the rising ones went to the replacement
    assert ends(rules_named("hammer", rules), candles, "hammer") == hammers
    assert not set(ends(rules, candles, "bullish_engulfing")) & set(ends(rules, candles, "morning_star"))


def test_a_file_may_rank_its_own_rules():
    text = 'precedence = ["big", "any"]\n' + "".join(
        f'[{name}]\ndirection = "bullish"\ncandles = 1\nwhen = "a.rise > {size}"\n'
        for name, size in (("any", "0"), ("big", "a.upper"))
    )
    candles, (small, _) = walk(200), parse_rules(text)
    expected = np.flatnonzero((candles.close > candles.open) & (2 * candles.close - candles.open <= candles.high))
    assert ends([small], candles, "any") == ends(parse_rules(small.to_toml()), candles, "any") == expected.tolist()


@pytest.mark.parametrize(
    ("old", "new", "line", "advice"),
    [
        ("a.lower >= 3", "a.lower = 3", 13, "did you mean `<=`"),
        ("a.lower >= 3", "a.lower => 3", 13, "did you mean `>=`"),
        ("3 * a.body", "3 * b.body", 13, "`candles = 2`"),
        ("a.lower", "a.Lower", 13, "did you mean `a.lower`"),
        ("a.lower", "a.wick", 13, "`a.upper` or `a.lower`"),
        ("a.lower", "a.lower_shadow", 13, "did you mean `a.lower`"),
        ("a.lower", "lower", 13, "did you mean `a.lower`"),
        ("3 * a.body", "0.5", 13, "did you mean `0.5 * R`"),
        ("3 * a.body", "3R", 13, "`2 * R`"),
        ("3 * a.body", "0,5 * R", 13, "`0.5`"),
        ("3 * a.body", "60%", 13, "0.6 * a.range"),
        ("3 * a.body", "R / (2 - 2)", 13, "divides by zero"),
        ("3 * a.body", "1e999 * R", 13, "over the limit"),
        ("3 * a.body", "__import__(R)", 13, "no function"),
        ("3 * a.body", "a.body.__class__", 13, "may hold only"),
        ("3 * a.body", "-" * 40 + "R", 13, "nested"),
        ("3 * a.body", "R + " * 100 + "R", 13, "400 characters"),
        ("a.lower >= 3 * a.body", "a.high", 13, "not a comparison"),
        ("a.lower >= 3 * a.body", "a.close > 1.02 * a.open", 13, "level of prices"),
        ("a.lower >= 3 * a.body", "a.close > 100", 13, "level of prices"),
        ("trend <= -1", "trend <= -R", 12, "plain number"),
        ('"trend <= -1"', "“trend <= -1”", 12, "curly quotes"),
        ('"trend <= -1"', "true", 12, "one condition in quotes"),
        ('"follows a fall"', "follows a fall", 12, 'when."follows a fall"'),
        ("[my_hammer]", "[my hammer]", 8, "`[my_hammer]`"),
        ("[my_hammer]", "[[my_hammer]]", 8, "single brackets"),
        ("[my_hammer]", '["../hammer"]', 8, "letters, digits and underscores"),
        ("[my_hammer]", "[inside_bar]", 8, "twice"),
        ("[my_hammer]", "[default]", 8, "a set of patterns"),
        ('"my_shooting_star"', '"inside_bar"', 10, "two rules"),
        ('"bullish"', '"bulish"', 9, "did you mean `bullish`"),
        ('"bullish"', "bullish", 9, 'direction = "bullish"'),
        ("candles = 1", "candels = 1", 11, "did you mean `candles`"),
        ("candles = 1", 'candles = "1"', 11, "whole number"),
        ("candles = 1", 'candles = 1\nuse = ["hamer"]', 12, "did you mean `hammer`"),
        ("candles = 1", 'candles = 1\nuse = ["doji(b)"]', 12, "more candles"),
        ("candles = 1\n", "", 8, "`candles = 2`"),
        ('a.low", ', 'a.low" ', 6, "comma"),
        ("version = 1", "version = 2", 1, "newer"),
        ("version = 1", 'precedence = ["my_hamer"]', 1, "did you mean `my_hammer`"),
        ("[inside_bar]\n", "", 3, "outside any rule"),
        (FILE, "", 1, "no rules"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_gets_its_line_and_advice(old, new, line, advice):
    with pytest.raises(InputError, match=rf"^mine.toml, line {line}: [^\n]*{re.escape(advice)}[^\n]*$"):
        parse_rules(FILE.replace(old, new), "mine.toml")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_files_as_editors_save_them(tmp_path, encoding, newline):
    (tmp_path / "mine.toml").write_text(FILE.replace("version = 1", "# no version"), encoding, newline=newline)
    assert read_rule_file(tmp_path / "mine.toml") == parse_rules(FILE)
    with pytest.raises(InputError, match="absent.toml"):
        read_rule_file(tmp_path / "absent.toml")


def test_the_manuals_rule_files_are_read():
    files = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "rules.md").read_text(encoding="utf-8"), re.S)
    assert [len(parse_rules(text)) for text in files] == [3, 2]


def random_length(rng, depth):
    def level():
        return f"{rng.choice('ab')}.{rng.choice(['open', 'high', 'low', 'close', 'top', 'bottom', 'mid'])}"

    if not depth:
        part = f"{rng.choice('ab')}.{rng.choice(['body', 'rise', 'fall', 'range', 'upper', 'lower'])}"
        levels = [f"({level()} - {level()})", f"(max({level()}, {level()}) - before.low)"]
        return rng.choice([part, part, "R", "trend * R", f"(-{level()} + R + {level()})", *levels])
    one, other = random_length(rng, depth - 1), random_length(rng, rng.randrange(depth))
    forms = ["({} + {})", "({} - {})", "min({}, {})", "max({}, {})", "abs({})", "-{}", "0.3 * {}", "({} * R / ({}))"]
    return rng.choice(forms).format(one, other)


def test_any_twin_is_its_rule_on_negated_prices_and_survives_printing():
    rng, candles = random.Random(0), walk(60)
    negated, telling = Candles(mirrored(candles.ohlc)), 0
    for _ in range(200):
        tests = [
            f"{random_length(rng, rng.randrange(3))} {rng.choice(['<', '<=', '>', '>='])} {random_length(rng, 1)}"
            for _ in "ab"
        ]
        rules = rules_of(rng.choice(["{}", "{} or {}", "not ({} and {})"]).format(*tests))
        expected = ends(rules, negated)
        assert ends(rules, candles, "down") == ends(parse_rules(rules[1].to_toml()), candles, "down") == expected, tests
        assert ends(rules, Candles(negated.ohlc * 64 + 4096)) == expected or " / " in "".join(tests)
        telling += 0 < len(expected) < 52
    assert telling > 120


JUNK = [
    "(" * 150, ")" * 150, "[" * 600, "{a=" * 300, "-" * 300, "not " * 90, "9" * 390, "9" * 5000, "1e308*1e308", "1e-320", "nan",
    "inf", "/0", "/ (a.body - a.body)", "* R" * 30, "/ R" * 30, "\0", "\\u0000", "\\n", "\n", "\ud800", "“", '"', "'", "=", "#", ",", ".",
    "true", "1979-05-27", "[]", "{}", "[[1]]", "1.5", "-1", "0", "1j", "1if", "0x", "1_0", "lambda", "None", "a", "z.open", "before", "trend",
    "R", "min(", "abs()", "min(*R)", " in ", " is ", "é", "when", "use", "twin", "shared", "precedence", "[shared]", "[shared.x]", "a." * 900,
]  # fmt: skip


def test_a_damaged_file_is_refused_in_one_line_or_else_works():
    rng, accepted = random.Random(0), 0
    candles = Candles(np.c_[walk(12).ohlc, np.full((4, 10), 500.0)])  # flat bars divide by zero
    sources = [FILE, rules_named("hammer")[0].to_toml(), FILE + 'use = ["doji(a)"]\n[shared.x]\ny = "a.body > 0"\n']
    for _ in range(3000):
        pieces = re.findall(r'"[^"]*"|\w+|\W' if rng.random() < 0.3 else r"\w+|\W", rng.choice(sources))
        for _ in range(rng.choice([1, 1, 2])):
            at = rng.randrange(len(pieces))
            pieces[at : at + rng.randrange(2)] = [rng.choice(JUNK if rng.random() < 0.8 else pieces)]
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            try:
                rules = parse_rules("".join(pieces), "mine.toml")
            except InputError as error:
                assert re.fullmatch(r"mine.toml, line \d+: .{10,330}", str(error)) and str(error).isprintable()
                continue
            accepted += 1
            model = RuleSet(rules, shapes=rng.random() < 0.5)
            assert np.isfinite(model.margins(candles, model.scan(candles))).all()
            assert len(model.verdicts(candles, rng.randrange(len(candles)))) == len(rules)
    assert 100 < accepted < 1500
