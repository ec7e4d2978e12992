import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TallestCandle, command, frame, need

import toolkit
from toolkit import Spans

PRICES = frame(600)
FOUND = toolkit.scan(PRICES)
SIGNALS = toolkit.signals(PRICES)


@pytest.mark.parametrize(
    "index",
    [
        PRICES.index,
        PRICES.index.tz_localize("Asia/Tokyo"),
        PRICES.index.to_period("h"),
        PRICES.index.strftime("%Y-%m-%d %H:%M"),
        PRICES.index.as_unit("s").rename(None),
    ],
    ids=["naive", "zoned", "periods", "text", "unnamed"],
)
def test_times_are_the_frames_own_labels(index):
    prices = PRICES.set_axis(index)
    found = toolkit.scan(prices)
    assert found["time"].dtype == index.dtype and found["time"].tolist() == index[FOUND["last"]].tolist()
    counts = prices.join(pd.crosstab(found["time"], found["name"]))
    assert counts[found["name"].unique()].sum().sum() == len(FOUND) > 20


def test_a_column_of_times_serves_where_the_index_only_counts():
    prices = PRICES.reset_index().astype({"time": str})
    assert toolkit.scan(prices)["time"].tolist() == prices["time"].iloc[FOUND["last"]].tolist()
    untimed = PRICES.set_axis(range(1000, 1600))
    assert toolkit.scan(untimed)["time"].tolist() == (FOUND["last"] + 1000).tolist()


@given(st.integers(0, 1000))
def test_positions_survive_empty_rows_and_any_order(seed):
    rng = np.random.default_rng(seed)
    empty = pd.DataFrame(np.nan, PRICES.index[rng.choice(600, 3, replace=False)] + pd.Timedelta("1min"), PRICES.columns)
    prices = pd.concat([PRICES, empty]).sample(frac=1, random_state=seed)
    found = toolkit.scan(prices)
    for column in ("first", "last", "known_at"):
        assert prices.index[found[column].to_numpy(int)].equals(PRICES.index[FOUND[column].to_numpy(int)])
    table = toolkit.signals(prices)
    assert table.index.equals(prices.index) and table.loc[PRICES.index].equals(SIGNALS)


def test_signals_are_the_scans_patterns_with_their_signs():
    known = FOUND.dropna(subset="known_at")
    assert set(SIGNALS.dtypes) == {np.dtype("int8")} and SIGNALS.abs().sum().sum() == len(known)
    signs = [SIGNALS[name].iloc[bar] for name, bar in zip(known["name"], known["known_at"], strict=True)]
    assert signs == np.where(known["direction"] == "bearish", -1, 1).tolist() and set(signs) == {-1, 1}


def test_a_confirmed_signal_falls_on_the_confirming_bar():
    table, confirmed = toolkit.signals(PRICES, confirmed=True), FOUND[FOUND["confirmed"].fillna(False)]
    bars, columns = np.nonzero(table.to_numpy())
    assert set(zip(bars, table.columns[columns], strict=True)) == set(
        zip(confirmed["known_at"] + 1, confirmed["name"], strict=True)
    )
    assert 0 < len(confirmed) < len(FOUND)


@given(st.integers(1, 600), st.booleans())
def test_later_bars_change_no_signal(bars, confirmed):
    whole = toolkit.signals(PRICES, confirmed=confirmed, patterns="all")
    assert toolkit.signals(PRICES[:bars], confirmed=confirmed, patterns="all").equals(whole[:bars])


def test_nor_do_later_bars_of_a_finer_tick():
    prices = pd.concat([PRICES[:300].round(0), PRICES[300:]])
    assert toolkit.signals(prices[:300]).equals(toolkit.signals(prices)[:300])


def test_a_resampled_pattern_is_known_on_the_last_row_of_its_bar():
    found, table = toolkit.scan(PRICES, timeframe="4h"), toolkit.signals(PRICES, timeframe="4h")
    coarse = toolkit.scan(toolkit.convert(PRICES, timeframe="4h"))
    assert len(found) and found["first"].equals(coarse["first"] * 4) and found["last"].equals(coarse["last"] * 4 + 3)
    assert table.index.equals(PRICES.index) and set(np.nonzero(table.to_numpy())[0] % 4) == {3}


def test_several_symbols_in_a_dict_a_long_frame_and_a_wide_one():
    frames = {"AAA": PRICES, "BBB": frame(600, seed=1)}
    other = toolkit.signals(frames["BBB"])
    long, wide = pd.concat(frames, names=["symbol"]).sort_index(level=1), pd.concat(frames, axis=1)
    for table in (toolkit.signals(frames), toolkit.signals(long)):
        assert table.loc["AAA"].equals(SIGNALS) and table.loc["BBB"].equals(other)
    assert toolkit.signals(long).index.equals(long.index) and toolkit.signals(wide)["BBB"].equals(other)
    for prices in (frames, long, wide):
        found = toolkit.scan(prices)
        assert found[found["symbol"] == "AAA"]["time"].tolist() == FOUND["time"].tolist()
    found = toolkit.scan(long)
    assert long.index[found["last"]].tolist() == list(zip(found["symbol"], found["time"], strict=True))


def test_the_command_prints_the_same_tables(tmp_path):
    for name in ("=A,1", "B"):
        PRICES.to_csv(tmp_path / f"{name}.csv")
    done = command("toolkit", "scan", tmp_path / "B.csv", "--csv", tmp_path / "signals.csv", "--json", "-")
    written = pd.read_csv(tmp_path / "signals.csv", index_col="time", parse_dates=True)
    assert written.index.tolist() == PRICES.index.tolist() and np.array_equal(written, SIGNALS)
    assert [json.loads(line)["time"] for line in done.stdout.splitlines()] == [t.isoformat() for t in FOUND["time"]]
    assert toolkit.scan(tmp_path / "B.csv")["time"].tolist() == FOUND["time"].tolist()
    done = command("toolkit", "scan", tmp_path / "=A,1.csv", tmp_path / "B.csv", "--csv", "-", "--confirmed")
    both = pd.read_csv(io.StringIO(done.stdout), index_col=["symbol", "time"])
    assert np.array_equal(both.loc["'=A,1"], toolkit.signals(PRICES, confirmed=True))
    assert "inputs" in command("toolkit", "scan", tmp_path / "B.csv", "--csv", tmp_path / "B.csv", code=1).stderr


def test_talibs_patterns_keep_their_sign():
    need("talib")
    import talib

    table = toolkit.signals(PRICES, "talib")
    for name in ("cdlengulfing", "cdlharami", "cdldoji"):
        assert np.array_equal(table[name], np.sign(getattr(talib, name.upper())(*PRICES.to_numpy().T)))
    assert set(table["cdlengulfing"]) == {-1, 0, 1}


def test_a_users_own_model_needs_no_context_and_may_share_bars():
    class Late:
        names = ("a", "bearish b")

        def scan(self, candles):
            return Spans(self.names, [0, 1, 0], [0, 1, 2], [1, 1, 3], known_at=[3, 3, 3], forming=[False, False, True])

    assert toolkit.signals(PRICES[:4], Late()).to_numpy().tolist() == [[0, 0]] * 3 + [[1, -1]]
    assert toolkit.scan(PRICES[:4], Late())["known_at"].tolist() == [3, 3, pd.NA]
    tallest = (PRICES["high"] - PRICES["low"])[::-1].argmax()
    assert toolkit.scan(PRICES[::-1], TallestCandle())["points"].tolist() == [[tallest]]


class Wrong:
    names = ("a",)

    def __init__(self, answer):
        self.scan = lambda _: answer


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"prices": PRICES["close"]}, TypeError, "`prices` must be a path.*not Series"),
        ({"prices": PRICES.to_numpy()}, TypeError, "not ndarray"),
        ({"prices": PRICES.to_dict("list")}, TypeError, "DataFrame for each symbol"),
        ({"timeframe": 15}, TypeError, "`timeframe` must be text"),
        ({"timeframe": "fortnight"}, ValueError, "timeframe='fortnight'"),
        ({"time_frame": "4h"}, TypeError, "did you mean 'timeframe'"),
        ({"min_confidence": "high"}, TypeError, "`min_confidence`"),
        ({"model": "rulez"}, ValueError, "choose rules"),
        ({"model": Wrong([(1, 2)])}, TypeError, "must return toolkit.Spans"),
        ({"model": Wrong(Spans(("a",), 0, [5], [600]))}, ValueError, r"len\(candles\)"),
    ],
)
@pytest.mark.parametrize("call", [toolkit.scan, toolkit.signals])
def test_wrong_arguments_are_told_in_pythons_terms(call, arguments, error, words):
    with pytest.raises(error, match=words) as raised:
        call(**{"prices": PRICES} | arguments)
    assert "--" not in str(raised.value)
