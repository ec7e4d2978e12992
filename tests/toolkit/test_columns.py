"""Headers, tickers and times: nothing is picked silently among several."""

import numpy as np
import pandas as pd
import pytest
from support import frame

from toolkit import InputError, Reading
from toolkit.prices.loading import only, read_prices, times_of

BARS = frame(40, "1D", "2023-08-20")
HOURS = frame(60, "1h", "2023-01-02")


def read(tmp_path, text, **options):
    (tmp_path / "prices.csv").write_text(text, encoding="utf-8")
    return read_prices(tmp_path / "prices.csv", Reading(**options))


def check(candles, bars=BARS):
    assert np.array_equal(candles.ohlc.T, bars)
    assert np.array_equal(candles.time, bars.index.to_numpy())


def rows(bars=BARS, stamp="%F"):
    return bars.to_csv(header=False, date_format=stamp)


UNIX = BARS.set_axis(BARS.index.as_unit("ms").astype("int64")).reset_index().set_axis(range(5), axis=1)
HEADER = "Date,Open,High,Low,Close\n"
LAYOUTS = {
    "pandas' numbers": UNIX.to_csv(index=False),
    "pandas' numbers and index": UNIX.to_csv(),
    "R's numbers": "V1,V2,V3,V4,V5\n" + rows(),
    "a title with dates in it": "From,2023-08-20,to,2023-09-28,daily\n" + HEADER + rows(),
    "a long preamble": "# terms of use\n" * 80 + HEADER + rows(),
    "row names without a header": HEADER + "".join(f"{n},{row}\n" for n, row in enumerate(rows().split())),
    "an unnamed last column": HEADER + rows().replace("\n", ",7\n"),
    "no name for the dates": "Open,High,Low,Close\n" + rows(),
    "a quote that is never closed": HEADER + rows().replace("2023-08-25", '"2023-08-25'),
    "a remark of two lines": HEADER + rows().replace("\n", ',"two\nlines"\n', 1),
    "Sept": HEADER + rows(stamp="%d %b %Y").replace("Sep", "Sept"),
    "Sept. and a short year": HEADER + rows(stamp="%d-%b.-%y").replace("Sep", "SEPT"),
    "newspaper dates": HEADER + rows(stamp="@%b. %d; %Y@").replace("Sep", "Sept").replace("@", '"').replace(";", ","),
    "years, months and days": "Year,Month,Day,Open,High,Low,Close\n" + rows(stamp="%Y@%m@%d").replace("@", ","),
    "a zone after a date": HEADER + rows(stamp="%Y%m%d US/Eastern"),
    "a header over two rows": "Date,Price,,,\n,Open,High,Low,Close\n" + rows(),
    "a far-off cell": HEADER + rows() + "," * 16_000 + "x\n",
    "French months": HEADER + rows(stamp="%d %b %Y").replace("Sep", "sept.").replace("Aug", "août"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(tmp_path, layout):
    check(only(read(tmp_path, LAYOUTS[layout])))


@pytest.mark.parametrize(
    "header", ["Date,Open,High,Low,Close", "Date,,Open,High,Low,Close", "Date,Minute,Open,High,Low,Close"]
)
def test_a_time_of_day_without_a_known_name(tmp_path, header):
    check(only(read(tmp_path, f"{header}\n" + rows(HOURS, "%F@%T").replace("@", ","))), HOURS)


def test_a_row_with_a_stray_separator_is_no_bar(tmp_path, caplog):
    bars = frame(400, "1D")
    lines = rows(bars).split()
    lines[300] = lines[300].replace(".", ",", 1)
    check(only(read(tmp_path, HEADER + "\n".join(lines))), bars.drop(bars.index[300]))
    assert "1 rows dropped" in caplog.text


def test_times_are_found_in_any_column(tmp_path):
    table = BARS.assign(turnover=np.random.default_rng(0).integers(1.5e9, 1.7e9, 40), begin=BARS.index)[::-1]
    check(only(read(tmp_path, table.to_csv(index=False))))
    check(only(read_prices(table.reset_index(drop=True))))


def test_of_a_bars_start_and_end_the_start_is_taken_and_named(tmp_path, caplog):
    text = BARS.assign(until=BARS.index + pd.Timedelta("23h"), since=BARS.index).to_csv(index=False)
    check(only(read(tmp_path, text)))
    assert "taken from 'since', not 'until'" in caplog.text
    assert times_of(only(read(tmp_path, text, columns="time=until")))[0] == "2023-08-20T23:00:00"


def test_a_constant_date_gives_way_to_the_bars_own(tmp_path, caplog):
    check(only(read(tmp_path, BARS.assign(Date="2024-05-05").rename_axis("timestamp").to_csv())))
    assert "taken from 'timestamp', not 'Date'" in caplog.text


def test_columns_of_times_in_different_orders_need_a_choice(tmp_path):
    text = BARS.assign(a=BARS.index, b=np.random.default_rng(0).permutation(BARS.index)).to_csv(index=False)
    with pytest.raises(InputError, match="'a' and 'b' all hold times"):
        read(tmp_path, text)


def test_a_lack_of_times_is_said(tmp_path, caplog):
    assert only(read(tmp_path, BARS.to_csv(index=False))).time is None
    assert "taken as oldest first" in caplog.text


@pytest.mark.parametrize(
    ("stamp", "offset"),
    [
        ("%Y%m%d %T US/Eastern", "-05:00"),
        ("%F %T Asia/Kolkata", "+05:30"),
        ("%FT%T+01:00[Europe/Paris]", "+01:00"),
        ("%F %T EST", "-05:00"),
        ("%F %I:%M %p ET", "-05:00"),
        ("%a %b %d %T CET %Y", "+01:00"),
        ("%a %b %d %Y %T GMT-0500 (Eastern Standard Time)", "-05:00"),
        ("%F %T IST", ""),  # India, Ireland or Israel
    ],
)
def test_named_zones(tmp_path, stamp, offset):
    times = times_of(only(read(tmp_path, HEADER + rows(HOURS, stamp))))
    assert times.tolist() == [f"{time:%FT%T}{offset}" for time in HOURS.index]


@pytest.mark.parametrize("stamp", ["%F %T America/Chicago", "%F %T %Z"])
@pytest.mark.parametrize("order", [1, -1])
def test_the_hour_that_comes_twice(tmp_path, stamp, order):
    bars = frame(20, "30min", "2023-11-05 03:00").tz_localize("UTC").tz_convert("America/Chicago")
    candles = only(read(tmp_path, HEADER + rows(bars[::order], stamp)))
    assert times_of(candles).tolist() == [time.isoformat() for time in bars.index]
    assert np.array_equal(candles.ohlc.T, bars)


@pytest.mark.parametrize("name", ["{t}.{f}", "{t}_{f}", "{f}_{t}", "{t} {f}", "{f} ({t})", "('{f}', '{t}')"])
def test_each_tickers_columns_are_a_series(tmp_path, name):
    parts = {"AAA": BARS, "BRK-B": BARS * 2}
    wide = pd.DataFrame({name.format(t=t, f=f.title()): bars[f] for t, bars in parts.items() for f in bars})
    series = read(tmp_path, wide.to_csv())
    assert [candles.symbol for candles in series] == list(parts)
    check(series[1], BARS * 2)


def test_tables_side_by_side_keep_their_own_dates(tmp_path):
    later = frame(40, "1D", "2024-01-01", seed=1)
    text = pd.concat([BARS.reset_index(), later.reset_index()], axis=1).to_csv(index=False)
    check(only(read(tmp_path, text, symbol="2")), later)
    check(only(read(tmp_path, "AAA,,,,,BBB,,,,\n" + text, symbol="BBB")), later)


def test_a_further_set_of_prices_is_named_and_can_be_picked(tmp_path, caplog):
    text = BARS.join((BARS * 2).add_prefix("SPY_")).to_csv()
    check(only(read(tmp_path, text)))
    assert "the columns of SPY are left out" in caplog.text
    check(only(read(tmp_path, text, symbol="spy")), BARS * 2)


def test_a_second_tickers_closes_are_named(tmp_path, caplog):
    check(only(read(tmp_path, BARS.add_prefix("AAA_").assign(BBB_close=1, AAA_adj_close=1).to_csv())))
    assert "the columns of BBB are left out" in caplog.text


def test_tickers_that_look_like_fields(tmp_path):
    wide = pd.concat({ticker: BARS * n for n, ticker in enumerate("COHLV", 1)}, axis=1)
    check(only(read(tmp_path, wide.to_csv(), symbol="O")), BARS * 2)


def test_case_parts_tickers_only_if_they_trade_at_one_time(tmp_path):
    check(only(read(tmp_path, BARS.assign(symbol=["aapl"] + ["AAPL"] * 39).to_csv())))
    two = pd.concat([BARS.assign(symbol="BCPC"), (BARS * 2).assign(symbol="BCpC")])
    assert [candles.symbol for candles in read(tmp_path, two.to_csv())] == ["BCPC", "BCpC"]
    check(only(read(tmp_path, two.to_csv(), symbol="BCPC")))


@pytest.mark.parametrize("ticker", ["NA", "NULL", "nan", "None", "0005"])
def test_any_word_is_a_ticker(tmp_path, ticker):
    series = read(tmp_path, pd.concat([BARS.assign(symbol="X"), (BARS * 2).assign(symbol=ticker)]).to_csv())
    assert [candles.symbol for candles in series] == ["X", ticker]
    check(series[0])


def test_rows_without_a_ticker_join_no_other(caplog):
    check(only(read_prices(pd.concat([BARS.assign(symbol="X"), (BARS * 2)[-3:].assign(symbol=None)]))))
    assert "3 rows dropped: no ticker" in caplog.text


@pytest.mark.parametrize("column", ["SERIES", "Expiry", "Segment"])
def test_another_instrument_under_the_same_symbol_is_a_series_of_its_own(tmp_path, column):
    share, bond = BARS.assign(symbol="Z", **{column: "EQ"}), (BARS[5:8] * 40).assign(symbol="Z", **{column: "N5"})
    text = pd.concat([share, bond]).to_csv()
    assert [candles.symbol for candles in read(tmp_path, text, symbol="Z")] == ["Z:EQ", "Z:N5"]
    check(only(read(tmp_path, text, symbol="z:eq")))


def test_a_share_that_changes_its_listing_stays_one_series(tmp_path):
    check(only(read(tmp_path, BARS.assign(symbol="Z", series=["EQ"] * 20 + ["BE"] * 20).to_csv())))


def test_a_later_row_at_quite_another_price_does_not_replace_a_bar(tmp_path, caplog):
    check(only(read(tmp_path, pd.concat([BARS, BARS[5:8] * 40]).to_csv())))
    assert "3 rows dropped: another instrument" in caplog.text
