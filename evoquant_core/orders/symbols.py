"""Matches a broker's spelling of a symbol with the study's."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

_EXCHANGES = {"SH": "SH", "SS": "SH", "XSHG": "SH", "SHSE": "SH", "SZ": "SZ", "XSHE": "SZ"}
_EXCHANGES |= {"SZSE": "SZ", "BJ": "BJ", "CH": "", "": ""}
_CODE = re.compile(r"([A-Z]*)(\d{6}|[1-9]\d{0,3})([A-Z]*)")
_INDIAN = re.compile(r"(?:([NB])SE:)?(.+?)(?:-EQ|-BE| I[NSB])?(?:\.([NB])[SO])?")


class SymbolMatcher:
    """A spelling that fits two of the study's symbols fits none."""

    def __init__(
        self,
        symbols: Sequence[str],
        a_shares: bool,
        renamed: Mapping[str, str] | None = None,
        indian: bool = False,
    ) -> None:
        """`renamed` has today's symbol for each former one."""
        self._renamed = renamed or {}
        self._exact, self._a_shares, self._indian = set(symbols), a_shares, indian
        self._alike: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for symbol in symbols:
            code, exchange = self._parts(symbol)
            self._alike[code].append((symbol, exchange))

    def match(self, spelled: str) -> str | None:
        # A spreadsheet keeps a code's zeros as ="000001" or '000001.
        plain = spelled.removeprefix("=").strip("'\"")
        for spelling in (spelled, plain):
            if spelling in self._exact:
                return spelling
        if plain in self._renamed:
            return self._renamed[plain]
        code, exchange = self._parts(plain)
        alike = self._alike.get(code, [])
        fitting = [symbol for symbol, own in alike if own == exchange or not (own and exchange)]
        return fitting[0] if len(fitting) == 1 else None

    def _parts(self, symbol: str) -> tuple[str, str]:
        """`BRK.B`, `BRK-B` and `BRK/B US Equity` are one code. So are `1` and `SZ000001`, and
        `INFY.NS` and `NSE:INFY-EQ`.
        """
        words = re.sub(r"( US)? EQUITY$", "", symbol.upper())
        found = _CODE.fullmatch(re.sub(r"[\W_]", "", words)) if self._a_shares else None
        if found and (exchange := found[1] + found[3]) in _EXCHANGES:
            return found[2].zfill(6), _EXCHANGES[exchange]
        exchange = ""
        if self._indian and (found := _INDIAN.fullmatch(words)):
            words, exchange = found[2], found[1] or found[3] or ""
        return re.sub(r"[-./ _]", ".", words), exchange
