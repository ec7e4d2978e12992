"""From cells to text and to numbers. A cell that already is a number is taken as it is."""

from __future__ import annotations

from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from toolkit.core.arguments import option
from toolkit.core.arrays import BoolArray, FloatArray
from toolkit.core.errors import InputError

TEXT = "string[pyarrow]"  # behaves alike in pandas 2 and 3, which `str` does not
_DRESSING = r"[\s'’$€£¥₹]|^R\$|^[A-Z]{3}|[A-Z]{3}$"
_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
_UNITS = {"K": 1e3, "M": 1e6, "B": 1e9}
_GROUPED = r"-?[1-9]\d{0,2}(?:%s\d{2,3})*%s\d{3}"
_SAMPLE = 2000  # rows that are enough to show how a column is written
_EXACT_INTEGERS = 1e15  # a float holds every whole number up to here


def as_text(column: pd.Series) -> pd.Series:
    """Each cell as text without spaces around it; "" where it is missing."""
    if column.dtype != TEXT and not isinstance(column.dtype, pd.StringDtype):
        if (
            pd.api.types.is_float_dtype(column)
            and (column.dropna().abs() < _EXACT_INTEGERS).all()
            and not (column % 1).any()
        ):
            column = column.astype("Int64")  # one missing cell has turned 7203 into 7203.0
        column = column.astype(object).map(str).where(column.notna(), "")
    return column.astype(TEXT).fillna("").str.strip()


def matches(text: pd.Series, pattern: str) -> BoolArray:
    """Which cells are, as a whole, of this pattern. It is in Arrow's dialect, RE2, whatever pandas would choose."""
    return np.array(pc.match_substring_regex(pa.array(text, pa.large_string()), f"^(?:{pattern})$"), bool)


def either(mask: BoolArray, text: pd.Series, other: pd.Series | str | None) -> pd.Series:
    """`text` where the mask holds, and `other` elsewhere. In pandas 2.2, `where` fails on some Arrow columns."""
    kind = pa.large_string()
    rest = pa.array(other, kind) if isinstance(other, pd.Series) else pa.scalar(other, kind)
    return pd.Series(pd.arrays.ArrowStringArray(pc.if_else(mask, pa.array(text, kind), rest)), text.index)


def sample(cells: pd.Series | pd.DataFrame, rows: int = _SAMPLE) -> pd.Series | pd.DataFrame:
    return cells.iloc[:: max(1, len(cells) // rows)]


def is_instance(column: pd.Series, kinds: type | tuple[type, ...]) -> BoolArray:
    return np.array([isinstance(cell, kinds) for cell in column.to_numpy(object)], bool)


def _undressed(text: pd.Series) -> pd.Series:
    return text.str.normalize("NFKC").astype(TEXT).str.replace(_DRESSING, "", regex=True).str.replace("−", "-")


def decimal_mark(cells: pd.DataFrame) -> str:
    """ "." or ",", from the numbers that can be read only one way."""
    written = sample(cells, max(1, 4 * _SAMPLE // cells.shape[1])).select_dtypes(exclude="number")
    text = pd.Series([cell for cell in written.to_numpy(object).ravel() if isinstance(cell, str)], dtype=TEXT)
    if matches(text, r"\d+\.(\d\d?|\d{4,})").sum() * 2 >= len(text):  # the usual case, settled quickly
        return "."
    text = _undressed(text)
    text = text[matches(text, r"[-+\d.,eE]+")]
    votes = {}
    for mark, sign in ((".", r"\."), (",", ",")):
        decimals = matches(text, rf"-?[\d.,]*{sign}\d+([eE][-+]?\d+)?")
        votes[mark] = (decimals & ~matches(text, _GROUPED % (sign, sign))).sum()
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    # Every mark has three digits after it. Beside whole numbers in the hundreds, it groups thousands.
    hundreds = matches(text, r"\d{3}").any()
    if (commas := matches(text, r".*\d,\d.*")).any():
        if not hundreds:
            example = text[commas].iloc[0]
            raise InputError(
                f"the comma in {example} may mark thousands or decimals; "
                f"give {option('decimal', '.')} if it marks thousands, or {option('decimal', ',')} if decimals"
            )
        return "."
    return "," if hundreds and matches(text, r"\d{1,3}|\d\.\d{3}").all() else "."


def _floats(text: pd.Series) -> FloatArray:
    return np.array(pa.array(text).cast(pa.float64()), float)


def _from_text(text: pd.Series, decimal: str) -> FloatArray:
    values = np.full(len(text), np.nan)
    bare = matches(text, _NUMBER) if decimal == "." else np.zeros(len(text), bool)
    values[bare] = _floats(text[bare])
    rest = _undressed(text[~bare])
    rest = rest.str.replace("," if decimal == "." else ".", "").str.replace(",", ".")
    rest = rest.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # as accountants write a loss
    unit = np.ones(len(rest))
    for letter, size in _UNITS.items():
        unit[rest.str.upper().str.endswith(letter).to_numpy(bool)] = size
    rest = rest.str.rstrip("KMBkmb")
    values[~bare] = _floats(either(matches(rest, _NUMBER), rest, None)) * unit
    return values


def numbers(column: pd.Series, decimal: str = ".") -> FloatArray:
    """NaN where a cell holds no number. Currency signs, thousands marks and K, M or B are understood."""
    if pd.api.types.is_numeric_dtype(column):
        return np.array(column.to_numpy(float, na_value=np.nan))
    if pd.api.types.is_string_dtype(column.dtype) and column.dtype != object:
        try:
            return _floats(column) if decimal == "." else _from_text(as_text(column), decimal)
        except pa.ArrowInvalid:  # some cell is more than a bare number
            return _from_text(as_text(column), decimal)
    values = np.full(len(column), np.nan)
    typed, written = is_instance(column, (Real, Decimal)), is_instance(column, str)
    values[typed] = column[typed].to_numpy(float)
    values[written] = _from_text(as_text(column[written]), decimal)
    return values
