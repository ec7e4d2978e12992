"""Which column is which: one vocabulary of headers, for every vendor."""

from __future__ import annotations

import re
from dataclasses import dataclass

from toolkit.candles import FIELDS
from toolkit.errors import InputError, UsageError
from toolkit.prices.tables import plain
from toolkit.prices.times import CLOCK

# Within a role, earlier words win: "Close" beats "Last", and "Date" beats "Unix".
_VOCABULARY = {
    "date": "date datetime tradedate tradingdate dt day fecha data datum tarih 日期 交易日期 日付 дата 날짜",
    "time": "time timestamp opentime gmttime localtime utctime timeutc starttime timeopen timeperiodstart "
    "tsevent hora heure zeit uhrzeit czas ora 时间 時間 время unix unixtimestamp epoch ts t",
    "open": "open opening first o apertura abertura ouverture ouv eröffnung eröffnungskurs erster otwarcie "
    "açılış 开盘 开盘价 開盤價 始値 откр открытие 시가",
    "high": "high highest max maximum h máximo máxima massimo plushaut haut hoch tageshoch najwyższy hoog "
    "yüksek 最高 最高价 最高價 高値 макс максимум 고가",
    "low": "low lowest min minimum l mínimo mínima plusbas bas tief tagestief najniższy laag "
    "düşük 最低 最低价 最低價 安値 мин минимум 저가",
    "close": "close closelast closing c cierre fechamento chiusura clôture schluss schlusskurs zamknięcie slot "
    "kapanış 收盘 收盘价 收盤價 終値 закрытие 종가 last latest último dernier zuletzt letzter ostatnio şimdi "
    "settle ltp price цена",
    "volume": "tickvol tickvolume volume vol v volumen wolumen sharestraded totaltradedquantity 成交量 出来高 "
    "объём 거래량",
    "symbol": "symbol ticker tscode code instrument pair securityid 股票代码 代码 name",
}
_WORDS = {plain(word): (role, rank) for role, words in _VOCABULARY.items() for rank, word in enumerate(words.split())}
_QUALIFIERS = ("price", "bid", "mid", "ask", "adj", "adjusted")  # in order of preference
_HINT = "name them with --columns, as in --columns time,open,high,low,close or --columns open=Start,close=End"


@dataclass(frozen=True)
class Layout:
    first_row: int
    series: dict[str, dict[str, int]]  # for each ticker that has columns of its own, each role's column


def _meaning(header: str) -> tuple[str, float] | None:
    if found := _WORDS.get(plain(header)):
        return found
    # "Open Price", "AAPL.Close", "1. open", "Close (USD)", "Volume BTC"; but not "Prev Close" or "52W High".
    header = re.sub(r"^\d+[a-z]?\. |^[A-Z^]+\.(?=[A-Z][a-z])|[(\[].*[)\]]", "", header.strip())
    words = [plain(word) for word in re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", header) if word]
    extras = [word for word in words if word in _QUALIFIERS]
    rest = [word for word in words if word not in extras]
    found = _WORDS.get("volume" if rest[:1] == ["volume"] else "".join(rest))
    return found and (found[0], found[1] + 0.1 + sum(_QUALIFIERS.index(word) for word in extras) / 20)


def _roles(header: list[str], columns: list[int]) -> dict[str, int]:
    known = sorted((meaning[1], n, meaning[0]) for n in columns if (meaning := _meaning(header[n])))
    return {role: n for _, n, role in reversed(known)}


def _is_data(row: list[str]) -> bool:
    return sum(bool(re.fullmatch(r"\W*\d[\d\W_TAPMZ]*", cell)) for cell in row) >= 2


def _by_position(row: list[str]) -> dict[str, int]:
    """Without a header: a ticker perhaps, the time in one column or two, then the usual order."""
    names = ["symbol"] if re.fullmatch(r"[A-Za-z][\w.=^/-]*", row[0].strip()) else []
    two_columns = re.fullmatch(CLOCK, "".join(row[len(names) + 1 :][:1]).strip())
    names += ["date", "time"] if two_columns else ["time"]
    return {role: n for n, role in enumerate([*names, *FIELDS, "volume"][: len(row)])}


def _as_told(columns: str, header: list[str], found: dict[str, int]) -> dict[str, int]:
    entries = [entry.strip() for entry in columns.split(",")]
    if "=" not in columns:
        told = {role.lower(): n for n, role in enumerate(entries) if role not in ("", "-", "_")}
    else:
        told, names = {}, [plain(name) for name in header]
        for role, _, name in (entry.partition("=") for entry in entries):
            if not name or plain(name) not in names:
                raise InputError(f"--columns asks for {name or role!r}, but the columns are {', '.join(header)}")
            told[role.lower()] = names.index(plain(name))
        told |= {role: n for role, n in found.items() if role not in told and n not in told.values()}
    if unknown := told.keys() - _VOCABULARY.keys():
        raise UsageError(f"--columns takes {', '.join(_VOCABULARY)} or - to skip one, not {min(unknown)!r}")
    if max(told.values(), default=0) >= len(header):
        raise InputError(f"--columns names {len(entries)} columns, but there are only {len(header)}")
    return told


def find_layout(head: list[list[str]], columns: str | None = None) -> Layout:
    """Find the header, if there is one, under any titles, and say where each role's cells are."""
    widest = max(sum(bool(cell.strip()) for cell in row) for row in head)
    full = [n for n, row in enumerate(head) if sum(bool(cell.strip()) for cell in row) > widest / 2]
    data = next((n for n in full if _is_data(head[n])), len(head))
    above = [n for n in full if n < data]
    if not above and data == len(head):
        raise InputError("it holds no table of prices")
    at = max(reversed(above), key=lambda n: len(_roles(head[n], list(range(len(head[n]))))), default=None)
    header = head[data if at is None else at]
    everything = list(range(len(header)))
    series = {"": _by_position(header) if at is None else _roles(header, everything)}
    tickers = next((head[n] for n in above if n != at and plain(head[n][0]) in ("ticker", "symbols")), None)
    if columns:
        series = {"": _as_told(columns, header, {} if at is None else series[""])}
    elif tickers:
        own = {name: [n for n in everything[1 : len(tickers)] if tickers[n] == name] for name in tickers[1:] if name}
        series = {name: {"date": 0} | _roles(header, mine) for name, mine in own.items()}
    for roles in series.values():
        missing = [field for field in FIELDS if field not in roles]
        if missing == ["open", "high", "low"] or (at is None and missing):
            raise InputError(
                f"it has closing prices only, and candles need open, high, low and close; if they are there, {_HINT}"
            )
        if missing:
            raise InputError(f"no {', '.join(missing)} among its columns ({', '.join(header)[:200]}); {_HINT}")
    return Layout(data, series)
