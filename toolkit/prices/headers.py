"""What a column's header means: one vocabulary, for every vendor."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from toolkit.core.candles import FIELDS
from toolkit.prices.tables import plain

Columns = dict[str, int]  # each role's column

# Within a role, earlier words win: "Close" beats "Last", and "Date" beats "Unix".
VOCABULARY = {
    "date": "date datetime tradedate tradingdate traddt date1 dt day fecha data datum tarih 日期 交易日期 日付 дата 날짜",
    "time": "time timestamp opentime gmttime localtime utctime timeutc starttime timeopen timeperiodstart "
    "tsevent hora heure zeit uhrzeit czas ora 时间 時間 время unix unixtimestamp epoch ts t",
    "open": "open opening first o opnpric apertura abertura ouverture ouv eröffnung eröffnungskurs erster otwarcie "
    "açılış 开盘 开盘价 開盤價 始値 откр открытие 시가",
    "high": "high highest max maximum h hghpric máximo máxima massimo plushaut haut hoch tageshoch najwyższy hoog "
    "yüksek 最高 最高价 最高價 高値 макс максимум 고가",
    "low": "low lowest min minimum l lwpric mínimo mínima plusbas bas tief tagestief najniższy laag "
    "düşük 最低 最低价 最低價 安値 мин минимум 저가",
    "close": "close closelast closing c clspric cierre fechamento chiusura clôture schluss schlusskurs zamknięcie "
    "slot kapanış 收盘 收盘价 收盤價 終値 закрытие 종가 last latest último dernier zuletzt letzter ostatnio şimdi "
    "settle ltp price цена",
    "volume": "tickvol tickvolume volume vol v volumen wolumen sharestraded totaltradedquantity tottrdqty "
    "ttltrdqnty ttltradgvol 成交量 出来高 объём 거래량",
    "symbol": "symbol ticker tckrsymb tscode secid sccode code instrument pair securityid 股票代码 代码 name",
}
# Columns that tell apart the instruments under one symbol, in the order in which they are tried.
INSTRUMENT_WORDS = (
    "series", "sctysrs", "boardid", "exchange", "market", "venue", "currency", "contract", "contractmonth", "expiry",
    "expirydt", "expirydate", "xprydt", "expiration", "maturity", "strike", "strikepr", "strikeprice", "strkpric",
    "optiontyp", "optiontype", "optntp", "interval", "timeframe", "per", "isin", "instrumentid", "permno",
)  # fmt: skip
_WORDS = {plain(word): (role, rank) for role, words in VOCABULARY.items() for rank, word in enumerate(words.split())}
_QUALIFIERS = ("price", "bid", "mid", "ask", "adj", "adjusted")  # in order of preference
_BETWEEN_WORDS = r"[\W_]+|(?<=[a-z])(?=[A-Z])"
_AROUND_TICKER = " _.-:|/,()[]'\""


@lru_cache(maxsize=1 << 14)
def meaning(header: str) -> tuple[str, float] | None:
    """A header's role, and its rank among the words for that role."""
    if found := _WORDS.get(plain(header)):
        return found
    # "Open Price", "AAPL.Close", "1. open", "Close (USD)", "Volume BTC"; but not "Prev Close" or "52W High".
    header = re.sub(r"^\d+[a-z]?\. |^[A-Z^]+\.(?=[A-Z][a-z])|[(\[].*[)\]]", "", header.strip())
    header = re.sub(r"(?i)^(bid|ask|mid|adj)(?=open|high|low|close)", r"\1 ", header)
    words = [plain(word) for word in re.split(_BETWEEN_WORDS, header) if word]
    extras = [word for word in words if word in _QUALIFIERS]
    rest = [word for word in words if word not in extras]
    found = _WORDS.get("volume" if rest[:1] == ["volume"] else "".join(rest))
    if not found:
        return None
    # Ranks are whole numbers, so these fractions only order the headers that have the same word.
    role, rank = found
    return role, rank + 0.1 + sum(_QUALIFIERS.index(word) for word in extras) / 20


def role_of(header: str) -> str | None:
    found = meaning(header)
    return found[0] if found else None


def best_columns(headers: dict[int, str]) -> Columns:
    """For each role, the column whose header says it best."""
    known = sorted((found[1], n, found[0]) for n, header in headers.items() if (found := meaning(header)))
    columns = {role: n for _, n, role in reversed(known)}
    letters = {header: n for n, header in headers.items() if header in ("T", "t")}
    if len(letters) == 2:  # Polygon's ticker and time differ only in case
        columns |= {"symbol": letters["T"], "time": letters["t"]}
    return columns


def has_prices(columns: Columns) -> bool:
    return all(field in columns for field in FIELDS)


@lru_cache(maxsize=1 << 14)
def _ticker_and_field(header: str) -> tuple[tuple[str, str], ...]:
    """Each way to read a header as a ticker and a field: AAA.Open, Open_AAA, ('Open', 'AAA')."""
    header = header.strip(_AROUND_TICKER)
    readings = []
    for gap in list(re.finditer(_BETWEEN_WORDS, header))[:8]:
        left, right = header[: gap.start()], header[gap.start() :].strip(_AROUND_TICKER)
        for ticker, field in ((left, right), (right, header[: gap.start()])):
            if plain(field) in _WORDS and ticker and plain(ticker) not in _QUALIFIERS:
                readings.append((ticker, field))
    return tuple(readings)


def ticker_columns(header: list[str], whole: bool = True) -> dict[str, Columns]:
    """The tickers that the headers name, each with its own columns: all four prices, or else at least a close."""
    fields: dict[str, dict[int, str]] = defaultdict(dict)
    for n, name in enumerate(header):
        for ticker, field in _ticker_and_field(name):
            fields[ticker][n] = field
    found = {ticker: best_columns(own) for ticker, own in fields.items()}
    return {
        ticker: columns for ticker, columns in found.items() if (has_prices(columns) if whole else "close" in columns)
    }


def names_prices(headers: Iterable[str]) -> bool:
    names = list(headers)
    return has_prices(best_columns(dict(enumerate(names)))) or bool(ticker_columns(names))
