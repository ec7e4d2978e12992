"""Files of one symbol make one series, and what is wrong with one ticker leaves the others alone."""

import numpy as np
import pandas as pd
import pytest
from support import frame

import toolkit
from toolkit import InputError, Reading
from toolkit.prices.loading import load_prices, only, read_prices

BARS = frame(90, "1D", "2023-01-01")
MONTHS = [bars for _, bars in BARS.groupby(BARS.index.month)]


def write(folder, name, bars, **options):
    (folder / name).parent.mkdir(exist_ok=True, parents=True)
    bars.to_csv(folder / name, **options)


def sizes(series):
    return {candles.symbol: len(candles) for candles in series}


@pytest.mark.parametrize(
    ("name", "symbol"),
    [
        ("EURUSD_%Y-%m.csv", "EURUSD"),
        ("BTCUSDT-1d-%Y-%m.csv", "BTCUSDT-1d"),
        ("%Y%m_SPY_1d.csv", "SPY_1d"),
        ("gold %B %Y.csv", "gold"),
        ("AAPL_%F_to_%Y-%m-28.csv", "AAPL"),
        ("EURUSD/%Y-%m.csv", "EURUSD"),
        ("%Y-%m/EURUSD.csv", "EURUSD"),
        ("7203_%Y%m.csv", "7203"),
        ("SPY_%b.csv", "SPY"),
        ("EURUSD_M1_%Y%m%d0000_%Y%m282359.csv", "EURUSD_M1"),
        ("US2000_%Y-%m.csv", "US2000"),
        ("X_%m-%Y_1d.csv", "X_1d"),
    ],
)
def test_monthly_files_join(tmp_path, name, symbol):
    for bars in MONTHS:
        write(tmp_path, bars.index[0].strftime(name), bars)
    candles = only(read_prices(tmp_path, Reading(symbol.split("-")[0])))
    assert candles.symbol == symbol and np.array_equal(candles.ohlc.T, BARS)
    assert toolkit.scan(tmp_path)["last"].tolist() == toolkit.scan(BARS)["last"].tolist()


def test_where_files_overlap_the_finished_bar_wins(tmp_path, caplog):
    early = BARS[:50].copy()
    early.iloc[-1] = early["open"].iloc[-1]  # downloaded just after the open
    write(tmp_path, "X (2).csv", early)
    write(tmp_path, "X (1).csv", BARS[45:])
    assert np.array_equal(only(read_prices(tmp_path)).ohlc.T, BARS)
    assert "5 rows dropped" in caplog.text


def test_other_symbols_timeframes_and_prices_do_not_join(tmp_path):
    files = {
        "A_2023-01.csv": MONTHS[0], "A_2023-02.csv": MONTHS[1], "A_2023-03.csv": frame(50, "1h", "2023-03-01"),
        "B_2023-03.csv": MONTHS[2],
        "ESH2023.csv": MONTHS[0], "ESH2024.csv": MONTHS[1],
        "2002.csv": BARS, "2020.csv": BARS * 2,
        "bid/C.csv": BARS, "ask/C.csv": BARS + 1,
    }  # fmt: skip
    for name, bars in files.items():
        write(tmp_path, name, bars)
    assert sizes(read_prices(tmp_path)) == {
        "A": 59, "A_2023-03": 50, "B_2023-03": 31, "ESH2023": 31, "ESH2024": 28,
        "2002": 90, "2020": 90, "C:bid": 90, "C:ask": 90,
    }  # fmt: skip
    assert sizes(read_prices(tmp_path, Reading("A_2023-02"))) == {"A_2023-02": 28}


def test_a_number_before_the_year_is_a_ticker(tmp_path):
    write(tmp_path, "1301_2022.csv", frame(20, "1D", "2022-12-01"))
    write(tmp_path, "1301_2023.csv", MONTHS[0])
    write(tmp_path, "2002_2023.csv", MONTHS[1])
    assert sizes(read_prices(tmp_path)) == {"1301": 51, "2002_2023": 28}


def test_a_ticker_joins_whatever_its_files_are_called_but_not_across_timeframes(tmp_path):
    for name, bars in {"old": MONTHS[0], "new": MONTHS[1], "hours": frame(50, "1h", "2023-03-01")}.items():
        write(tmp_path, f"{name}.csv", pd.concat([bars.assign(ticker="X"), (bars * 2).assign(ticker="Y")]))
    assert sizes(read_prices(tmp_path)) == {"X_1d": 59, "Y_1d": 59, "X_1h": 50, "Y_1h": 50}


def exchange(tickers, days=23):
    return pd.concat([frame(days, "B", seed=n).assign(symbol=f"T{n}") for n in range(tickers)])


@pytest.mark.parametrize("dates", ["%d-%b-%Y", "%d/%m/%Y", None])  # the 2nd of January alone could be either way
def test_one_file_a_day(tmp_path, dates):
    table = exchange(12)
    for day, rows in table.groupby("time"):
        write(tmp_path, f"cm{day:%d%b%Y}bhav.csv", rows, date_format=dates, index=bool(dates))
    found = toolkit.scan(tmp_path)
    in_frame = toolkit.scan(table)  # whose positions run through all its tickers
    same = found.columns.drop(["first", "last", "known_at", "points", "breakout"])
    assert len(found) > 5 and found[same].astype(str).equals(in_frame[same].astype(str))
    assert (table.index[in_frame["first"]] == table.index.unique()[found["first"]]).all()


def test_two_exchanges_files_stay_apart(tmp_path):
    for day, rows in exchange(2).groupby("time"):
        write(tmp_path, f"nse_{day:%F}.csv", rows)
        write(tmp_path, f"bse_{day:%F}.csv", rows.assign(high=rows["high"] + 0.05))
    assert sizes(read_prices(tmp_path, Reading("T1"))) == {"T1:bse": 23, "T1:nse": 23}


def test_notes_on_many_tickers_take_one_line(caplog):
    table = exchange(60)
    table.loc[table.index[3], "open"] = np.nan
    assert len(read_prices(table)) == 60
    assert caplog.messages == ["T0, T1, T2, T3, T4 and 55 more: 60 rows dropped: missing prices"]


@pytest.mark.parametrize("wide", [False, True])
def test_a_bad_ticker_is_named_and_the_rest_go_on(wide, caplog):
    table = exchange(3)
    table.loc[table["symbol"] == "T1", ["open", "high", "low"]] = np.nan
    table = table.pivot(columns="symbol") if wide else table
    failures = []
    assert list(sizes(load_prices(table, failures=failures))) == ["T0", "T2"]
    assert failures == ["the DataFrame, T1: it has closing prices only"] and failures[0] in caplog.text
    with pytest.raises(InputError, match="T1"):
        load_prices(table)
