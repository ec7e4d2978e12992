"""Every row is accounted for: as a bar, or in a count on stderr."""

import json
import logging
import re
from logging.handlers import BufferingHandler

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from support import frame

from toolkit import Reading
from toolkit.prices.loading import load_prices, read_prices

HEADER = ["time", "symbol", "open", "high", "low", "close", "volume"]
# What a row becomes: any number of rows.
FAULTS = {
    "no time": lambda row: [["", *row[1:]]],
    "unreadable time": lambda row: [["soon", *row[1:]]],
    "no ticker": lambda row: [[row[0], "", *row[2:]]],
    "no open": lambda row: [[*row[:2], "", *row[3:]]],
    "holiday": lambda row: [[*row[:2], *["null"] * 5]],
    "zeros": lambda row: [[*row[:2], *[0] * 5]],
    "cut short": lambda row: [row[:4]],
    "twice": lambda row: [row, row],
    "revised": lambda row: [row, [*row[:3], row[3] * 1.001, *row[4:]]],
    "another instrument": lambda row: [row, [*row[:2], *(price * 40 for price in row[2:6]), 1]],
    "wild": lambda row: [[*row[:4], row[4] / 100, *row[5:]]],
    "negative": lambda row: [[*row[:4], -1, *row[5:]]],
    "filler": lambda row: [[*row[:2], *[row[2]] * 4, 0]],
    "live quote": lambda row: [row, [row[0].replace(":00:00", ":41:07"), *row[1:]]],
    "repeated header": lambda row: [HEADER, row],
    "remark": lambda row: [["Trading halted"], row],
    "blank line": lambda row: [[], row],
}
ASIDES = st.lists(
    st.sampled_from([["Export"], ["From", "2024-01-01", "to", "2024-02-01"], ["Total", "", 1, 2, 1, 2, 3], []]),
    max_size=3,
)


def counted(read, path, reading):
    """The series, and the sum of the counts that stand for rows."""
    log, notes = logging.getLogger("candlesight"), BufferingHandler(1000)
    log.addHandler(notes)
    try:
        series = read(path, reading)
    finally:
        log.removeHandler(notes)
    counts = (
        re.search(r": (\d+) (rows|bars|flat filler bars) (dropped|merged)", note.getMessage()) for note in notes.buffer
    )
    return series, sum(int(count[1]) for count in counts if count)


@settings(max_examples=150)
@given(
    faults=st.dictionaries(st.integers(0, 199), st.sampled_from(list(FAULTS)), max_size=12),
    titles=ASIDES,
    footers=ASIDES,
    tickers=st.sampled_from([["X"], ["X", "NA"]]),
    scale=st.sampled_from([1, 1e-8]),
    newest_first=st.booleans(),
    suffixes=st.lists(st.sampled_from(["csv", "csv", "json", "xlsx"]), min_size=1, max_size=2),
    timeframe=st.sampled_from([None, "1h", "2h", "4h"]),
    read=st.sampled_from([read_prices, load_prices]),
)
def test_bars_and_counts_add_up_to_the_rows(
    tmp_path_factory, faults, titles, footers, tickers, scale, newest_first, suffixes, timeframe, read
):
    bars = frame(200 // len(tickers), start="2024-01-01 03:00") * scale
    rows = [[str(time), ticker, *bar, 5] for time, *bar in bars.itertuples() for ticker in tickers]
    rows = [new for n, row in enumerate(rows) for new in (FAULTS[faults[n]](row) if n in faults else [row])]
    rows = rows[::-1] if newest_first else rows
    folder, written = tmp_path_factory.mktemp("prices"), 0
    for n, (suffix, own) in enumerate(zip(suffixes, np.array_split(range(len(rows)), len(suffixes)), strict=True)):
        path, lines = folder / f"part{n}.{suffix}", [*titles, HEADER, *(rows[at] for at in own), *footers]
        if suffix == "csv":
            path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))
        elif suffix == "json":
            path.write_text(json.dumps([line for line in lines if line]))
        else:
            pd.DataFrame([dict(enumerate(line)) for line in lines]).to_excel(path, header=False, index=False)
        written += sum(map(bool, lines)) - 1  # neither blank lines nor the header are rows
    series, counts = counted(read, folder, Reading(timeframe=timeframe))
    assert len(series) == len(tickers)
    assert sum(map(len, series)) + counts == written
    assert timeframe or sum(map(len, series)) >= 200 - len(faults)  # a fault costs no other row
