"""Choosing patterns, and asking why."""

import pandas as pd
import pytest
from support import after_downtrend, command, frame, need

import toolkit
from toolkit.patterns import classic

PRICES = frame(3000)
EVERYTHING = toolkit.scan(PRICES, patterns="all")
MINE = """
[my_hammer]
direction = "bullish"
twin = "my_shooting_star"
candles = 1
when."follows a fall" = "trend <= -1"
when."long lower shadow" = "a.lower >= 3 * a.body"
"""


def names(patterns):
    return list(toolkit.list_patterns(patterns).index)


def found(table):
    return set(zip(table["name"], table["first"], table["last"], strict=True))


def test_the_sets():
    assert names("classic") == list(classic.NAMES) == names("default")[:14] == names("candles")[:14]
    assert len(names("candles")) >= 70 and len(names("figures")) == 16 and len(names("structure")) == 10
    assert sorted(names("all")) == sorted(names("candles") + names("figures") + names("structure"))
    assert {"doji", "three_white_soldiers", "double_top"} < set(names("default")) < set(names("all"))


def test_names_and_aliases_in_any_spelling_and_order():
    wanted = ["bullish_engulfing", "bearish_engulfing", "piercing", "head_and_shoulders"]
    assert names("Head & Shoulders, piercing-line,ENGULFING,") == names(wanted[::-1]) == wanted


@pytest.mark.parametrize("patterns", ["classic", "hammer", "doji,double_top", "figures", "structure"])
def test_a_choice_finds_what_everything_does(patterns):
    assert found(toolkit.scan(PRICES, patterns=patterns)) == found(EVERYTHING[EVERYTHING["name"].isin(names(patterns))])


def test_the_default_set_keeps_the_good_figures_and_min_quality_rules():
    every, usual, good = (
        table["quality"].dropna() for table in (toolkit.scan(PRICES, min_quality=0), EVERYTHING, toolkit.scan(PRICES))
    )
    assert len(every) > len(usual) > len(good) > 0 and good.tolist() == every[every >= good.min()].tolist()
    assert toolkit.scan(PRICES, patterns="figures", min_quality=0.7)["quality"].tolist() == every[every >= 0.7].tolist()


def test_the_most_specific_name_of_a_span_comes_first():
    together = EVERYTHING.groupby(["first", "last"])["name"].agg(list)
    dojis = [each for each in together if {"doji", "dragonfly_doji"} <= set(each)]
    assert dojis and all(each.index("dragonfly_doji") < each.index("doji") for each in dojis)


def test_a_rule_file_stands_alone_joins_a_set_or_replaces_our_rule(tmp_path):
    mine, edited = tmp_path / "my, rules.toml", tmp_path / "hammer.toml"
    mine.write_text(MINE)
    assert names(mine) == names(str(mine)) == ["my_hammer", "my_shooting_star"]
    assert set(toolkit.signals(PRICES, patterns=["classic", mine])["my_shooting_star"]) == {0, -1}
    edited.write_text(printed := command("toolkit", "patterns", "hammer").stdout)
    ours = found(toolkit.scan(PRICES, patterns="classic"))
    assert found(toolkit.scan(PRICES, patterns=["classic", edited])) == ours
    edited.write_text(printed.replace("2 * a.body", "6 * a.body"))
    assert {name for name, _, _ in ours ^ found(toolkit.scan(PRICES, patterns=["classic", edited]))} == {"hammer"}


def test_a_rule_may_take_a_figures_name(tmp_path):
    (tmp_path / "flag.toml").write_text(MINE.replace("my_hammer", "flag"))
    flags = toolkit.scan(PRICES, patterns=["figures", tmp_path / "flag.toml"]).query("name == 'flag'")
    assert len(flags) and flags["quality"].isna().all()


def test_a_learnt_model_is_narrowed_to_the_choice():
    whole = toolkit.scan(PRICES, "gaf")
    assert found(toolkit.scan(PRICES, "gaf", patterns="hammer")) == found(whole[whole["name"] == "hammer"]) != set()
    with pytest.raises(ValueError, match="`shapes` goes with the rules"):
        toolkit.scan(PRICES, "gaf", shapes=True)


def test_too_few_bars_are_offered_shapes():
    hammer = after_downtrend((100, 100.1, 99.1, 99.9))[5:].to_pandas()
    with pytest.raises(toolkit.InputError, match="too few bars.*shapes=True"):
        toolkit.scan(hammer)
    assert "shapes=True" in toolkit.explain(hammer, name="hammer")[0].note
    assert ("hammer", 2, 2) in found(toolkit.scan(hammer, shapes=True))


def test_explain_agrees_with_scan_by_time_position_or_text():
    prices = pd.concat([PRICES[:1].shift(-1, freq="h") * float("nan"), PRICES[:400]])  # so positions are not bars
    for row in toolkit.scan(prices, patterns="all").drop_duplicates("name").itertuples():
        if not pd.isna(row.known_at):
            (verdict,) = toolkit.explain(prices, at=row.time, name=row.name)
            assert verdict.found and all(condition.met for condition in verdict.conditions), row
    same = {repr(toolkit.explain(prices, at)) for at in (row.time, row.last, str(row.time), row.last - len(prices))}
    assert len(same) == 1


def test_the_nearest_miss_comes_first_with_its_numbers(tmp_path):
    after_downtrend((100, 100.36, 99.39, 100.35)).to_pandas().to_csv(tmp_path / "a.csv", index=False)
    lines = command("toolkit", "explain", tmp_path / "a.csv", "--at", 7, "--name", "hammer").stdout.splitlines()
    assert lines[0] == "hammer (bullish): not found, on bar 7"
    assert lines[1] == "  not met: lower shadow is 1.7 times the body; needs 2"
    misses = [verdict for verdict in toolkit.explain(tmp_path / "a.csv") if not verdict.found]
    assert [each.shortfall for each in misses] == sorted(each.shortfall for each in misses)
    assert "hammer" in [each.name for each in misses]


def test_a_cnn_learns_a_users_rule_and_keeps_its_direction(tmp_path):
    need("train")
    (tmp_path / "mine.toml").write_text(MINE)
    toolkit.fit(PRICES, tmp_path / "mine.onnx", patterns=tmp_path / "mine.toml", steps=150, folds=2, jobs=1)
    learnt, ruled = toolkit.scan(PRICES, tmp_path / "mine.onnx"), toolkit.scan(PRICES, patterns=tmp_path / "mine.toml")
    assert len(found(learnt) & found(ruled)) > len(ruled) / 2
    assert set(zip(learnt["name"], learnt["direction"], strict=True)) == {
        ("my_hammer", "bullish"),
        ("my_shooting_star", "bearish"),
    }
