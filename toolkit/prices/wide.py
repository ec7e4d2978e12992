"""Wide tables, in which each ticker has columns of its own."""

from __future__ import annotations

import re
from collections import Counter, defaultdict

from toolkit.prices.headers import Columns, best_columns, has_prices, ticker_columns
from toolkit.prices.tables import filled_width, is_data, plain

_TICKER_LABELS = ("ticker", "tickers", "symbol", "symbols")


def unmerged(row: list[str], width: int) -> list[str]:
    """A merged cell leaves its text in the first of its columns only."""
    cells = [cell.strip() for cell in row] + [""] * (width - len(row))
    for n in range(1, len(cells)):
        cells[n] = cells[n] or cells[n - 1]
    return cells


def under_tickers(fields: list[str], tickers: list[str], typed: bool) -> dict[str, Columns]:
    """Each ticker's columns, if a second header row does hold tickers."""
    width = max(filled_width(fields), filled_width(tickers))
    labelled = typed or (bool(tickers) and plain(tickers[0]) in ("", *_TICKER_LABELS) and not is_data(tickers))
    own: dict[str, dict[int, str]] = defaultdict(dict)
    for n, (ticker, name) in enumerate(zip(unmerged(tickers, width)[:width], unmerged(fields, width), strict=False)):
        if ticker and (n or plain(ticker) not in _TICKER_LABELS):
            own[ticker][n] = name
    series = {ticker: best_columns(names) for ticker, names in own.items()}
    series = {ticker: columns for ticker, columns in series.items() if "close" in columns}
    return series if sum(map(has_prices, series.values())) >= (1 if labelled else 2) else {}


def _side_by_side(header: list[str]) -> dict[str, Columns]:
    """Tables beside each other under the same headers, numbered from 1."""
    blocks: dict[int, dict[int, str]] = defaultdict(dict)
    seen: Counter[str] = Counter()
    for n, name in enumerate(header):
        seen[plain(name)] += 1
        blocks[seen[plain(name)]][n] = name
    series = {str(number): best_columns(names) for number, names in blocks.items()}
    return {number: columns for number, columns in series.items() if has_prices(columns)}


def one_row_sets(header: list[str]) -> tuple[dict[str, Columns], dict[str, Columns]]:
    """The series that one header row names, and the spare sets beside them."""
    tickers, blocks = ticker_columns(header), _side_by_side(header)
    if len(blocks) > 1:
        return blocks, {}
    taken = {n for columns in tickers.values() for role, n in columns.items()}
    untaken = best_columns({n: name for n, name in enumerate(header) if n not in taken})
    if tickers and not has_prices(untaken):
        # Beside AAA.Close, BBB.Close is another ticker's, and AAA.Adj Close is not.
        closes = {header[own["close"]].replace(ticker, "") for ticker, own in tickers.items()}
        partial = {
            ticker: own
            for ticker, own in ticker_columns(header, whole=False).items()
            if header[own["close"]].replace(ticker, "") in closes
            and not any(name in re.split(r"[ _.]", ticker) for name in tickers)
        }
        return tickers, {ticker: own for ticker, own in partial.items() if ticker not in tickers}
    for side in ("bid", "mid", "ask"):
        quotes = best_columns({n: name for n, name in enumerate(header) if side in name.casefold()})
        if has_prices(quotes) and quotes["close"] != untaken["close"]:
            tickers[side] = quotes
    return {"": untaken}, tickers
