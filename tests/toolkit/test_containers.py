"""The same bars in every kind of file, and in typed columns."""

import gzip
import json
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from support import frame

from toolkit import InputError, Reading
from toolkit.prices import loading as reading
from toolkit.prices.loading import only, read_prices

BARS = frame(30, "1D")
FLAT = BARS.reset_index()
MILLISECONDS = BARS.index.as_unit("ms").astype("int64").tolist()
ARRAYS = [[time, *bar] for time, bar in zip(MILLISECONDS, BARS.to_numpy().tolist(), strict=True)]
RECORDS = [dict(zip("tohlc", row, strict=True)) for row in ARRAYS]
TWO = pd.concat({"AAA": BARS, "BBB": BARS * 2}, axis=1, names=["Ticker", "Price"])


def check(candles, bars=BARS):
    assert np.allclose(candles.ohlc.T, bars, rtol=1e-12, atol=0)
    assert np.array_equal(candles.time, bars.index.to_numpy())


DOCUMENTS = {
    "arrays": json.dumps(ARRAYS),
    "arrays of strings": json.dumps([[row[0], *map(str, row[1:]), "5.0", row[0] + 1] for row in ARRAYS]),
    "arrays under a header": json.dumps([["Date", "Open", "High", "Low", "Close"], *ARRAYS]),
    "records": json.dumps(RECORDS, indent=2),
    "lines of records": "\n".join(map(json.dumps, RECORDS)),
    "lines of arrays": "\r\n".join(map(json.dumps, ARRAYS)),
    "under a key": json.dumps({"status": "ok", "notes": [{"a": 1}], "data": {"results": RECORDS}}),
    "nested prices": json.dumps(
        {"candles": [{"time": r["t"], "mid": {k: str(r[k]) for k in "ohlc"}} for r in RECORDS]}
    ),
    "a list a column": json.dumps({"s": "ok"} | {key: [record[key] for record in RECORDS] for key in "tohlc"}),
    "Yahoo's chart": json.dumps(
        {"chart": {"result": [{"timestamp": MILLISECONDS, "indicators": {"quote": [BARS.to_dict("list")]}}]}}
    ),
    "Alpha Vantage's": json.dumps(
        {
            "Meta Data": {"1. Information": "Daily"},
            "Time Series": {f"{t:%F}": {f"1. {k}": str(v) for k, v in bar.items()} for t, bar in BARS.iterrows()},
        }
    ),
    **{f"orient {o}": BARS.to_json(orient=o, date_format="iso") for o in ("columns", "index", "split", "table")},
    **{f"flat {o}": FLAT.to_json(orient=o, date_format="iso") for o in ("columns", "index", "split", "values")},
    "Unix times as keys": json.dumps({str(record.pop("t")): record for record in map(dict, RECORDS)}),
    "numbered columns": pd.DataFrame(ARRAYS).to_json(orient="split"),
}


@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json(tmp_path, shape):
    (tmp_path / "a.json").write_text(DOCUMENTS[shape])
    check(only(read_prices(tmp_path)))


@pytest.mark.parametrize(
    "document",
    [
        {"bars": {"AAA": RECORDS, "BBB": RECORDS}},
        [{"symbol": "AAA", "candles": RECORDS}, {"symbol": "BBB", "candles": RECORDS}],
        {ticker: FLAT.astype({"time": str}).to_dict("list") for ticker in ("AAA", "BBB")},
    ],
)
def test_each_list_in_a_json_file_is_a_series(tmp_path, document):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(document).encode()))
    assert [candles.symbol for candles in read_prices(tmp_path)] == ["AAA", "BBB"]
    check(only(read_prices(tmp_path, Reading("BBB"))))


def test_json_with_keys_of_its_own(tmp_path):
    (tmp_path / "a.json").write_text(FLAT.set_axis(list("abxyz"), axis=1).to_json(orient="records", date_format="iso"))
    check(only(read_prices(tmp_path, Reading(columns="open=b,high=x,low=y,close=z"))))


def test_an_average_price_is_no_volume(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"result": {"XBT": [[*row, row[4], 3.5, 7] for row in ARRAYS]}}))
    assert set(only(read_prices(tmp_path, Reading("XBT"))).volume) == {3.5}


def test_feather(tmp_path):
    FLAT.to_feather(tmp_path / "a.feather")
    check(only(read_prices(tmp_path)))


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_monthly_archives_with_a_report_beside_the_prices(tmp_path):
    minutes = frame(100, "1min", "2023-01-31 23:00")
    report = (
        "HistData.com (c) 2012\nStatus Report\n\n" + "Gap of 61s found between 20230102020000 and 20230102020100.\n" * 9
    )
    for month, bars in (("202301", minutes[:60]), ("202302", minutes[60:])):
        text, name = bars.to_csv(sep=";", header=False, date_format="%Y%m%d %H%M%S"), f"DAT_ASCII_EURUSD_M1_{month}"
        members = {f"{name}.csv": text, f"{name}.txt": report, f"__MACOSX/._{name}.csv": b"\0\5"}
        zipped(tmp_path / f"HISTDATA_COM_ASCII_EURUSD_M1{month}.zip", members)
    check(only(read_prices(tmp_path)), minutes)


def test_an_archive_is_read_like_a_folder_and_names_its_bad_member(tmp_path):
    zipped(tmp_path / "all.zip", {"../AAA.csv": BARS.to_csv(), "bad.csv": "nothing", "BBB.json": DOCUMENTS["arrays"]})
    failures = []
    assert [candles.symbol for candles in read_prices(tmp_path, failures=failures)] == ["AAA", "BBB"]
    assert len(failures) == 1 and "bad.csv" in failures[0]
    assert [path.name for path in tmp_path.iterdir()] == ["all.zip"] and not (tmp_path.parent / "AAA.csv").exists()


@pytest.mark.parametrize("name", ["bomb.zip", "bomb.xlsx"])
def test_an_archive_past_the_limit_is_refused_unopened(tmp_path, name):
    with zipfile.ZipFile(tmp_path / name, "w") as archive:
        archive.writestr("a.csv", "0")
        archive.infolist()[0].file_size = 3 << 30
    with pytest.raises(InputError, match="limit of 2 GB"):
        read_prices(tmp_path / name)


def test_a_folder_may_hold_json_and_zip_files_of_other_things(tmp_path):
    BARS.to_csv(tmp_path / "a.csv")
    FLAT.to_feather(tmp_path / "b.feather")
    others = {
        "scan.jsonl": '{"name":"hammer","first":1,"last":1,"time":"2024-01-02","symbol":"a"}\n' * 9,
        "detect.json": json.dumps({"candles": [{"open_y": 1} | record for record in RECORDS]}),
        "boxes.json": json.dumps({"boxes": [[1, 2, 3, 4, 5]] * 9}),
        "none found.json": "",
        "settings.json": "// remarks\n{a: 1}",
        "deep.json": "[" * 100_000,
    }
    for name, text in others.items():
        (tmp_path / name).write_text(text)
    zipped(tmp_path / "dataset.zip", {f"labels/{n}.txt": "0 0.5 0.9 0.1 0.2\n" * 9 for n in range(30)})
    zipped(tmp_path / "photos.zip", {"a.png": "", "list.csv": "file,size\na.png,1\n"})
    assert [candles.symbol for candles in read_prices(tmp_path)] == ["a", "b"]
    assert [path.name for path in reading.price_files(tmp_path)] == ["a.csv", "b.feather"]
    assert reading.price_files(BARS) == []
    with pytest.raises(InputError, match="no high, low among its columns"):
        read_prices(tmp_path / "scan.jsonl")


@pytest.mark.parametrize("name", ["bad.json", "bad.zip", "bad.xlsx", "bad.parquet", "bad.feather"])
def test_a_damaged_file_is_named_and_the_rest_go_on(tmp_path, name):
    BARS.to_excel(tmp_path / "good.xlsx")
    if name == "bad.xlsx":
        with zipfile.ZipFile(tmp_path / "good.xlsx") as good:
            zipped(tmp_path / name, {n: good.read(n)[: 2000 if "sheet1" in n else None] for n in good.namelist()})
    else:
        (tmp_path / name).write_text(DOCUMENTS["records"][:900])
    failures = []
    check(only(read_prices(tmp_path, failures=failures)))
    assert len(failures) == 1 and f"{name}: it is damaged" in failures[0]


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "parquet"])
@pytest.mark.parametrize("wide", [TWO, TWO.swaplevel(axis=1).sort_index(axis=1), TWO.rename_axis(columns=[None, None])])
def test_two_header_rows_merged_or_not(tmp_path, wide, suffix, caplog):
    getattr(wide, "to_excel" if suffix == "xlsx" else f"to_{suffix}")(tmp_path / f"a.{suffix}")
    first, second = read_prices(tmp_path)
    assert (first.symbol, second.symbol, caplog.text) == ("AAA", "BBB", "")
    check(first)
    check(second, BARS * 2)


@pytest.mark.parametrize("index", [["Ticker", "time"], ["time", "Ticker"]])
def test_tickers_or_dates_in_merged_cells(tmp_path, index):
    long = pd.concat({"AAA": BARS, "BBB": BARS * 2}, names=["Ticker"])
    long.reorder_levels(index).sort_index().to_excel(tmp_path / "a.xlsx")
    check(only(read_prices(tmp_path, Reading("BBB"))), BARS * 2)


def test_every_sheet_of_prices_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"notes": ["long"] * 99}).to_excel(book, sheet_name="About")
        BARS.to_excel(book, sheet_name="AAA")
        (BARS[:20] * 2).to_excel(book, sheet_name="BBB")
    assert [(candles.symbol, len(candles)) for candles in read_prices(tmp_path)] == [("AAA", 30), ("BBB", 20)]


def test_a_far_off_cell_is_one_more_row(tmp_path, caplog):
    BARS.to_excel(tmp_path / "a.xlsx")
    book = openpyxl.load_workbook(tmp_path / "a.xlsx")
    book.active["XFD900"] = "x"
    book.save(tmp_path / "a.xlsx")
    check(only(read_prices(tmp_path)))
    assert "1 rows dropped" in caplog.text


TINY = frame(90, "1D") * 1e-8
TYPED = {
    "floats": TINY,
    "objects": TINY.astype(object),
    "decimals": TINY.map(Decimal),
    "nullable": TINY.astype("Float64"),
    "Arrow": pa.Table.from_pandas(TINY.reset_index()).to_pandas(types_mapper=pd.ArrowDtype),
    "dates": TINY.set_axis(TINY.index.date),
    "periods": TINY.to_period("D"),
    "Unix times in an unnamed index": TINY.set_axis(TINY.index.as_unit("s").astype("int64").to_numpy()),
    "Unix times as floats": TINY.set_axis(TINY.index.as_unit("ns").astype("int64").astype(float)),
    "no column names": TINY.reset_index().set_axis(range(5), axis=1),
}


@pytest.mark.parametrize("kind", TYPED)
def test_typed_columns_are_taken_as_they_are(kind):
    check(only(read_prices(TYPED[kind])), TINY)


@pytest.mark.parametrize("writer", ["to_csv", "to_parquet", "to_excel"])
def test_prices_with_exponents_lose_no_bar(tmp_path, writer):
    getattr(TINY, writer)(tmp_path / f"a.{writer[3:].replace('excel', 'xlsx')}")
    check(only(read_prices(tmp_path)), TINY)


def test_a_footer_does_not_turn_a_sheets_numbers_into_text(tmp_path):
    bars = pd.DataFrame([[1.125, 999, 1.125, 2.375]] * 3, BARS.index[:3], BARS.columns)  # as text, 1.125 is 1125
    pd.concat([bars, pd.DataFrame([["none"] * 4], ["Total"], BARS.columns)]).to_excel(tmp_path / "a.xlsx")
    check(only(read_prices(tmp_path)), bars)
    check(only(read_prices(tmp_path, Reading(decimal=","))), bars)
