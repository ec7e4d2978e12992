"""Cleaning, resampling, splitting and simulating."""

import numpy as np
import pandas as pd
import pytest
from support import frame, sample

import toolkit
from toolkit import InputError, Reading
from toolkit.patterns.classic import COMMON, Rules
from toolkit.prices.arima import extrapolate
from toolkit.prices.loading import load_prices, read_prices, times_of
from toolkit.prices.splits import split_by_time

OHLC = {"open": "first", "high": "max", "low": "min", "close": "last"}


def test_weekend_padding_changes_no_pattern():
    week = frame(3000)
    week = week[week.index.day_of_week < 5]
    padded = week.asfreq("1h")
    padded = padded.apply(lambda column: column.fillna(padded["close"].ffill()))
    found = toolkit.scan(padded)
    assert found["time"].tolist() == toolkit.scan(week)["time"].tolist()
    assert padded.index[found["last"]].tolist() == found["time"].tolist()


def test_holes_and_splits_break_a_series_but_weekends_do_not():
    table = frame(600, "B")
    table.iloc[400:] /= 2
    candles = load_prices(table.drop(table.index[200:230]))[0]
    assert np.flatnonzero(candles.breaks).tolist() == [200, 370]


def test_stretches_a_few_ticks_tall_yield_nothing():
    assert len(toolkit.scan(frame(2000))) > 100
    assert toolkit.scan(frame(2000).round(0)).empty


@pytest.mark.parametrize(("table", "cause"), [(frame(5), "too few bars"), (frame(50) * 0 + 3, "constant")])
def test_useless_prices_are_named(table, cause):
    with pytest.raises(InputError, match=cause):
        toolkit.scan(table)


def resampled(table, timeframe, **options):
    return read_prices(table, Reading(timeframe=timeframe, **options))[0]


def test_bins_match_pandas_and_the_unfinished_one_goes():
    table = frame(607, "1min")
    expected = table.resample("15min").agg(OHLC).iloc[:-1]
    assert np.array_equal(resampled(table, "15m").ohlc.T, expected)
    assert np.array_equal(resampled(table.shift(freq="1min"), "M15", close_stamped=True).ohlc.T, expected)


def test_stock_hours_count_from_the_open_unless_told_otherwise():
    table = frame(3 * 288, "5min").between_time("09:30", "15:55")
    assert [time[11:16] for time in times_of(resampled(table, "1h"))[:8]] == [
        *(f"{h:02}:30" for h in range(9, 16)),
        "09:30",
    ]
    assert times_of(resampled(table, "1h", session_start="00:00"))[1].endswith("10:00:00")
    assert len(resampled(table, "1d")) == 3


def test_sunday_evening_is_a_stub_unless_the_day_starts_then():
    table = frame(24 * 28, start="2024-01-07").tz_localize("UTC")
    hour = table.index.day_of_week * 24 + table.index.hour
    table = table[(hour < 4 * 24 + 22) | (hour >= 6 * 24 + 22)]
    assert set(pd.DatetimeIndex(resampled(table, "1d").time).day_of_week) == {0, 1, 2, 3, 4}
    new_york = resampled(table, "1d", timezone="America/New_York", session_start="17:00")
    assert len(new_york) == 20 and times_of(new_york)[0] == "2024-01-07T17:00:00-05:00"
    assert resampled(table, "1w").open[0] == table["open"].iloc[0]


def test_finer_bars_cannot_be_made():
    with pytest.raises(InputError, match="cannot be made"):
        resampled(frame(100), "15m")


def test_files_of_a_symbol_share_their_cut_dates(tmp_path):
    frame(2400).to_csv(tmp_path / "ABC_1h.csv")
    frame(130, "1D").to_csv(tmp_path / "abc-daily.csv")
    splits = split_by_time(load_prices(tmp_path))
    for earlier, later in ((splits.train, splits.val), (splits.val, splits.test)):
        assert len(earlier) == len(later) == 2
        assert max(part.time[-1] for part in earlier) < min(part.time[0] for part in later)


def test_a_million_simulated_bars_are_valid_sane_and_as_rich_in_patterns():
    real, bars = sample(), extrapolate(sample(), 1_000_000, seed=1)
    assert (bars.high == bars.ohlc.max(0)).all() and (bars.low == bars.ohlc.min(0)).all()
    assert real.close[-1] / 20 < bars.low.min() and bars.high.max() < real.close[-1] * 20
    assert abs(bars.open[0] / real.close[-1] - 1) < 0.05 and bars.time[0] > real.time[-1]
    counts = Rules().scan(real).counts()[:COMMON]
    ratio = (Rules().scan(bars).counts()[:COMMON] / len(bars) / (counts.clip(1) / len(real)))[counts >= 10]
    assert len(ratio) >= 8 and (ratio > 0.5).all() and (ratio < 2).all()
    assert np.array_equal(extrapolate(real, 50, seed=2).ohlc, extrapolate(real, 50, seed=2).ohlc)
