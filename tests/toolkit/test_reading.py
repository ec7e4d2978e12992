import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import frame

from toolkit import InputError, Reading
from toolkit.prices.loading import only, read_prices, times_of, write_csv

BARS = [[1200.5, 1210.25, 1195.0, 1205.75], [1205.75, 1220.0, 1201.5, 1218.0]]
DAYS = ["2024-01-12T00:00:00", "2024-01-15T00:00:00"]
A, B = "1200.5,1210.25,1195,1205.75", "1205.75,1220,1201.5,1218"
CLEAN = f"Date,Open,High,Low,Close\n2024-01-12,{A}\n2024-01-15,{B}\n"
SPELLINGS = {
    "title, blank rows and footer": f"Export, all rights reserved\n\n{CLEAN},,,,\nTotal,,,,\n",
    "newest first, US dates": f"date,open,high,low,close\n1/15/24,{B}\n1/12/24,{A}\n",
    "day first": f"DATE,OPEN,HIGH,LOW,CLOSE\n12/01/2024,{A}\n15/01/2024,{B}\n",
    "month names": f'Date,Open,High,Low,Close\n"Jan 12, 2024",{A}\n"Jan 15, 2024",{B}\n',
    "German": "sep=;\nDatum;Eröffnung;Hoch;Tief;Schluss\n12.01.2024;1.200,5;1.210,25;1.195,00;1.205,75\n15.01.2024;1.205,75;1.220,00;1.201,5;1.218,00\n",
    "no header, two time columns": f"2024.01.12,00:00,{A},7\n2024.01.15,00:00,{B},9\n",
    "tabs and brackets": f"<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>\n20240112,000000,{A}\n20240115,000000,{B}\n".replace(
        ",", "\t"
    ),
    "lookalike columns": f"Date,Prev Close,Adj Close,Open,High,Low,Close\n2024-01-12,1,2,{A}\n2024-01-15,3,4,{B}\n",
    "dollars": 'Date, Close/Last, Open, High, Low\n01/12/2024,"$1,205.75", $1200.5, $1210.25, $1195\n01/15/2024, $1218, $1205.75, $1220, $1201.5\n',
    "three header rows": f"Price,Open,High,Low,Close\nTicker,X,X,X,X\nDate,,,,\n2024-01-12,{A}\n2024-01-15,{B}\n",
    "spreadsheet day numbers": f"Date,Open,High,Low,Close\n45303,{A}\n45306,{B}\n",
    "an unnamed time column": f",open,high,low,close\n2024-01-12,{A}\n2024-01-15,{B}\n",
}


def read(tmp_path, content, name="prices.csv", **options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return only(read_prices(tmp_path / name, Reading(**options)))


def check(candles):
    assert candles.ohlc.T.tolist() == BARS
    assert times_of(candles).tolist() == DAYS


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings(tmp_path, spelling):
    check(read(tmp_path, SPELLINGS[spelling]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_encodings(tmp_path, encoding, newline):
    check(read(tmp_path, SPELLINGS["German"].replace("\n", newline).encode(encoding)))


def test_containers(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN), index_col=0, parse_dates=True)
    table.to_parquet(tmp_path / "a.parquet")
    table.to_excel(tmp_path / "b.xlsx", startrow=2)
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (tmp_path / "notes.md").write_text("passed over")
    series = read_prices(tmp_path) + read_prices(table) + read_prices([tmp_path / "*.gz"])
    assert [candles.symbol for candles in series] == ["a", "b", "c", "", "c"]
    for candles in series:
        check(candles)


def test_offsets_and_unix_times_are_kept(tmp_path):
    times = ["2024-03-08T00:00:00-05:00", "2024-03-11T00:00:00-04:00"]
    assert times_of(read(tmp_path, f"time,o,h,l,c\n{times[0]},{A}\n{times[1]},{B}\n")).tolist() == times
    mixed_units = read(tmp_path, f"1705017600000,{A}\n1705276800000000,{B}\n")
    assert times_of(mixed_units).tolist() == [f"{day}+00:00" for day in DAYS]


def test_tickers_stay_apart(tmp_path):
    text = f"ticker,date,open,high,low,close\nX,2024-01-12,{A}\nY,2024-01-12,{B}\nX,2024-01-15,{B}\n"
    check(read(tmp_path, text, symbol="x"))
    for options in ({}, {"symbol": "Z"}):
        with pytest.raises(InputError, match="X, Y"):
            read(tmp_path, text, **options)
    wide = pd.concat({"X": frame(5), "Y": frame(5, seed=1)}, axis=1, names=["Ticker", "Price"]).swaplevel(axis=1)
    assert np.array_equal(only(read_prices(wide, Reading("Y"))).close, frame(5, seed=1)["close"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("Date,Open,High,Low,Close\n", "no rows"),
        ("Date,Close\n2024-01-12,5\n2024-01-15,6\n", "closing prices only"),
        (f"When,A,B,X,Y\n2024-01-12,{A}\n", "columns="),
        (f"Date,Open,High,Low,Close\n01/02/2024,{A}\n01/03/2024,{B}\n", "date_order='dmy'"),
        ("Date;Open;High;Low;Close\n2024-01-12;1,201;1,210;1,195;1,205\n", "decimal=',' if decimals"),
        (f"Date,Open,High,Low,Close\nsoon,{A}\nlater,{B}\n", "no date"),
        (bytes(range(256)) * 4, "prices.csv"),
    ],
)
def test_messages_name_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_options_settle_what_is_unclear(tmp_path):
    text = f"When,A,B,X,Y\n2024-01-12,{A}\n2024-01-15,{B}\n"
    check(read(tmp_path, text, columns="time,open,high,low,close"))
    check(read(tmp_path, text, columns="open=A,high=B,low=X,close=Y"))
    unclear = f"Date,Open,High,Low,Close\n01/02/2024,{A}\n01/03/2024,{B}\n"
    assert times_of(read(tmp_path, unclear, date_order="dmy"))[1] == "2024-03-01T00:00:00"


def test_bad_rows_follow_one_rule_and_are_counted(tmp_path, caplog):
    rows = ["01,1,2,1,1.5", "02,null,null,null,null", "03,1,9,1,9", "03,1,2,1,1.25", "04,1,,1,1", "05,1,2,1,2.5"]
    candles = read(tmp_path, "date,open,high,low,close\n" + "".join(f"2024-01-{row}\n" for row in rows))
    assert candles.ohlc.T.tolist() == [[1, 2, 1, 1.5], [1, 2, 1, 1.25], [1, 2.5, 1, 2.5]]
    assert candles.breaks.tolist() == [False, False, True]  # a holiday loses no bar, but a damaged row does
    for note in ("2 rows dropped: missing prices", "1 rows dropped: a later row", "1 bars had"):
        assert note in caplog.text


@given(st.integers(0, 1000), st.sampled_from(["1min", "1h", "1D"]), st.sampled_from([None, "Asia/Tokyo"]))
def test_what_convert_prints_reads_back_the_same(tmp_path_factory, seed, step, zone):
    candles, stream = only(read_prices(frame(20, step, seed=seed).tz_localize(zone) / 7)), io.StringIO()
    write_csv(candles, stream)
    again = read(tmp_path_factory.mktemp("csv"), stream.getvalue())
    assert np.array_equal(again.ohlc, candles.ohlc) and np.array_equal(times_of(again), times_of(candles))
