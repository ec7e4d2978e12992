import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toolkit.prices.timeframes import (
    DAY,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    WEEK,
    is_timeframe,
    parse_timeframe,
    spell_timeframe,
)


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("30s", 30 * SECOND),
        ("1m", MINUTE),
        ("1M", MONTH),  # the one place where case matters
        ("M1", MINUTE),  # MetaTrader's minute
        ("MN1", MONTH),
        ("5min", 5 * MINUTE),
        ("4H", 4 * HOUR),
        ("1hr", HOUR),
        ("D", DAY),
        ("Daily", DAY),
        ("1wk", WEEK),
    ],
)
def test_what_is_matched_is_parsed(text, length):
    assert is_timeframe(text) and parse_timeframe(f" {text} ") == length


@pytest.mark.parametrize("text", ["", "15", "m", "0m", "1.5h", "-1h", "1y", "1h30m", "9" * 5000 + "m"], ids=range(9))
def test_other_text_has_no_length(text):
    assert parse_timeframe(text) is None


@pytest.mark.parametrize("word", ["S500", "US30", "EURUSD", "60"])
def test_symbols_are_no_timeframes(word):
    assert not is_timeframe(word)


@given(st.integers(1, 99_999), st.sampled_from([SECOND, MINUTE, HOUR, DAY, WEEK, MONTH]))
def test_a_spelled_length_reads_back(count, unit):
    text = spell_timeframe(count * unit)
    assert is_timeframe(text) and parse_timeframe(text) == count * unit


def test_it_needs_no_pandas():
    code = "import sys, toolkit.prices.timeframes; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
