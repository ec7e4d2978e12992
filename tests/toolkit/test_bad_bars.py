"""No pattern rests on a bar that the market never made, and real bars raise no alarm."""

import numpy as np
import pandas as pd
import pytest
from support import frame

import toolkit
from toolkit import Reading
from toolkit.prices.loading import load_prices, only, read_prices, times_of

OHLC = {"open": "first", "high": "max", "low": "min", "close": "last"}


def resampled(table, timeframe, **options):
    return only(read_prices(table, Reading(timeframe=timeframe, **options)))


def breaks(candles):
    return candles.rows[candles.breaks].tolist()


@pytest.mark.parametrize("bar", [0, 1, 50, 98, 99])
@pytest.mark.parametrize(
    ("fields", "factor"),
    [("low", 0.01), ("low", 0.5), ("low", -1), ("high", 100), ("high", 1.3), ("close", 10), ("open", 0.1)]
    + [(list(OHLC), factor) for factor in (100, 0.01, -1)],
)
def test_a_wild_tick_is_dropped_and_breaks_the_series(fields, factor, bar, caplog):
    table = frame(100)
    table.loc[table.index[bar], fields] *= factor
    candles = only(load_prices(table))
    assert candles.rows.tolist() == [n for n in range(100) if n != bar] and "1 bars dropped: a wild" in caplog.text
    assert breaks(candles) == ([bar + 1] if 0 < bar < 99 else [])
    assert len(only(read_prices(table))) == 100


def test_wild_ticks_hide_neither_each_other_nor_a_split():
    table = frame(300)
    table.iloc[200:] /= 2
    table.iloc[50:53, 1] *= 1000
    assert breaks(only(load_prices(table))) == [53, 200]


def test_one_negative_cell_leaves_the_other_checks_on():
    table = frame(300)
    table.iloc[200:] /= 2
    table.iloc[250] = 0
    table.iloc[10, 2] = -1
    candles = only(load_prices(table))
    assert len(candles) == 298 and breaks(candles) == [11, 200]


def flash_crash():
    table = frame(100).assign(volume=100.0)
    table.loc[table.index[50], ["low", "volume"]] = 300, 900
    return table


def negative_oil():
    table = frame(100) - 480
    table.iloc[50:52] = [[17.7, 17.9, -40.3, -37.6], [-14.0, 13.9, -16.7, 10.0]]
    return table


def penny_stock():
    ticks = np.ones((100, 4))
    ticks[::9, 1] = 2
    return frame(100) * 0 + ticks / 10_000


def late_fall():
    table = frame(100)
    table.iloc[-2:] *= 0.85
    return table


@pytest.mark.parametrize(
    "table", [flash_crash(), negative_oil(), (frame(100) - 500).round(1), penny_stock(), late_fall()]
)
def test_real_extremes_raise_no_alarm(table, caplog):
    load_prices(table.assign(volume=table.get("volume", np.arange(1, 101))))
    assert not any(word in caplog.text for word in ("dropped", "breaks"))


@pytest.mark.parametrize("fault", ["split", "wild", "damaged row"])
def test_a_bin_that_hides_a_fault_stands_alone(fault):
    table = frame(24 * 40)
    at = 24 * 20 + 9
    if fault == "split":
        table.iloc[at:] /= 2
    else:
        table.iloc[at, 2] = 5 if fault == "wild" else np.nan
    candles = only(load_prices(table, Reading(timeframe="1d")))
    assert len(candles) == 40 and breaks(candles) == [20, 21] and candles.low.min() > 200


def test_a_split_between_two_bins_spoils_neither():
    table = frame(24 * 40)
    table.iloc[24 * 20 :] /= 2
    assert breaks(resampled(table, "1d")) == [20]


@pytest.mark.parametrize("timeframe", [False, True])
@pytest.mark.parametrize(
    ("step", "name", "later"),
    [
        ("W-MON", "1w", "4D 20:41:00"),
        ("W-MON", "1w", "4D"),
        ("MS", "1mo", "17D"),
        ("B", "1d", "16h"),
        ("1h", "1h", "37min"),
    ],
)
def test_a_live_quote_joins_its_bar(step, name, later, timeframe, caplog):
    table = frame(31, step)
    quoted = table.rename({table.index[30]: table.index[29] + pd.Timedelta(later.replace("D ", " days "))})
    candles = resampled(quoted, name) if timeframe else only(read_prices(quoted))
    assert np.array_equal(candles.time, table.index[:30]) and "1 rows merged" in caplog.text
    assert candles.ohlc[:, -1].tolist() == [
        getattr(table[field][29:].groupby([0, 0]), how)()[0] for field, how in OHLC.items()
    ]


def test_a_live_quote_on_a_new_day_yields_no_pattern():
    table = frame(31, "1D")
    assert breaks(only(load_prices(table.rename({table.index[30]: table.index[30] + pd.Timedelta("14h")})))) == [30]


def test_holidays_and_short_last_weeks_are_no_live_quotes(caplog):
    fridays = frame(31, "W-FRI")
    early = {
        fridays.index[9]: fridays.index[9] - pd.Timedelta("1D"),
        fridays.index[30]: fridays.index[30] - pd.Timedelta("3D"),
    }
    in_utc = frame(51, "B").tz_localize("America/New_York").tz_convert("UTC")  # clocks change before the last bar
    assert [len(only(load_prices(table))) for table in (fridays.rename(early), in_utc)] == [31, 51] and not caplog.text


def end_to_end(*steps):
    parts, start = [], pd.Timestamp("2020-01-06")
    for bars, step in steps:
        times = pd.date_range(start, periods=bars + 1, freq=step)
        parts.append(times[:-1])
        start = times[-1]
    index = parts[0].append(parts[1:])
    return frame(len(index)).set_axis(index)


@pytest.mark.parametrize(
    ("steps", "other"),
    [
        ([(300, "B"), (600, "1h")], range(300)),
        ([(240, "1h"), (9, "1D"), (240, "1h")], range(240, 249)),
        ([(600, "1D"), (200, "5min")], range(600, 800)),
        ([(100, "W-MON"), (400, "B")], range(100)),
        ([(500, "1min"), (200, "5min")], range(500, 700)),
    ],
)
def test_no_pattern_rests_on_a_stretch_of_another_timeframe(steps, other, caplog):
    table = end_to_end(*steps)
    found = toolkit.scan(table)
    assert f"{len(other)} bars of another timeframe" in caplog.text
    assert len(found) > 10 and ((found["last"] < other[0]) | (found["first"] - 7 > other[-1])).all()


def test_only_bars_that_fit_into_a_bin_are_resampled(caplog):
    table = end_to_end((300, "1D"), (600, "1h"))
    assert np.array_equal(resampled(table, "4h").ohlc.T, table[300:].resample("4h").agg(OHLC))
    assert "300 rows dropped" in caplog.text
    assert np.array_equal(resampled(table, "1d").ohlc.T, table.resample("1D").agg(OHLC))


@pytest.mark.parametrize("share", [0.05, 0.3, 0.7])
def test_thin_trading_is_no_other_timeframe(share, caplog):
    table = frame(30_000, "1min")
    table = table[np.random.default_rng(0).random(len(table)) < share]
    assert len(only(load_prices(table))) == len(table) and "timeframe" not in caplog.text


@pytest.mark.parametrize("volume", [True, False])
@pytest.mark.parametrize("regular", [True, False])
def test_trades_at_one_price_are_no_filler(volume, regular):
    rng = np.random.default_rng(0)
    pauses = np.full(1200, 500) if regular else rng.integers(1, 1000, 1200)
    times = pd.Timestamp("2024-03-04 09:00") + pd.to_timedelta(np.cumsum(pauses) - pauses[0], unit="ms")
    ticks = pd.DataFrame(dict.fromkeys(OHLC, 5000 + np.cumsum(rng.choice([-5, 0, 0, 0, 5], 1200))), times)
    ticks = ticks.assign(volume=rng.integers(1, 3, 1200)) if volume else ticks
    expected = ticks.resample("1min").agg(OHLC | ({"volume": "sum"} if volume else {}))
    assert np.array_equal(resampled(ticks, "1m").to_pandas()[:9], expected[:9])


def test_flat_bars_are_filler_only_if_nothing_was_traded():
    table = frame(100).assign(volume=np.arange(1.0, 101))
    for bars in (slice(20, 23), slice(40, 43), slice(60, 70)):
        table.iloc[bars, :4] = table["close"].iloc[bars.start - 1]
    table.iloc[40:43, 4], table.iloc[60:70, 4] = 0, 60  # no volume; the last one copied forward
    assert np.setdiff1d(range(100), only(load_prices(table)).rows).tolist() == [*range(40, 43), *range(60, 70)]


@pytest.mark.parametrize("timeframe", ["4h", "1d"])
@pytest.mark.parametrize(
    ("zone", "hours", "clock"),
    [
        ("America/New_York", ("09:30", "15:30"), "UTC"),
        ("America/New_York", ("09:30", "15:30"), "Etc/GMT+5"),
        ("America/New_York", ("09:30", "15:30"), "Europe/Berlin"),  # the two change on different dates
        ("Europe/London", ("08:00", "16:00"), "UTC"),
        ("Australia/Sydney", ("10:00", "15:30"), "UTC"),  # in summer, it opens before midnight
    ],
)
def test_bins_follow_the_open_across_daylight_saving(zone, hours, clock, timeframe):
    local = frame(48 * 330, "30min").tz_localize("UTC").tz_convert(zone).between_time(*hours)
    local = local[(local.index.day_of_week < 5) & (local.index.day_of_year > 2) & (local.index.day_of_year < 328)]
    expected, found = resampled(local, timeframe), resampled(local.tz_convert(clock), timeframe)
    assert np.array_equal(found.ohlc, expected.ohlc)
    assert timeframe == "1d" or np.array_equal(found.instants, expected.instants)


def test_a_late_start_moves_no_bins():
    table = frame(48 * 10, "30min").between_time("09:30", "15:30")
    table = table.drop(pd.to_datetime(["2024-01-05 09:30", "2024-01-05 10:00"]))
    assert {time[11:16] for time in times_of(resampled(table, "4h"))} == {"09:30", "13:30"}
