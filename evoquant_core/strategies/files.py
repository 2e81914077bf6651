"""A strategy as its author writes it, in TOML."""

import re
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from ..errors import FormulaError, nearest
from ..expr import CONDITION, Expr, parse
from ..expr.parser import MAX_LENGTH
from ..protocol import printable
from .logic import Logic, StrategyError, joined_by

MOST_FILES = 10_000
MOST_BYTES = 1_000_000
MOST_RULES = 50
MOST_COUNT = 10_000
POSITIONS, REBALANCE = 10, 21
_LOOKBACK = re.compile(r"(?<![^\W_])w\b", re.IGNORECASE)
_CALLED = re.compile(r"\b(sma|rsi|atr) ?\( ?(?:close, ?)?([0-9]+|w) ?\)", re.IGNORECASE)
"""`RSI(14)` and `sma(close, 200)`, as charting programs write them."""
_JOINED = re.compile(r"(?<=[\w)]) ?\b(and|or)\b ?", re.IGNORECASE)
_ONLY_RULES = ("entry", "exit", "stop_loss", "take_profit", "max_hold", "positions")
_ONLY_BOOKS = ("top_k", "rebalance", "regime")
_MEANT = {
    **dict.fromkeys(("buy", "enter"), "entry"),
    **dict.fromkeys(("symbols", "tickers", "assets"), "universe"),
    **dict.fromkeys(("target", "tp"), "take_profit"),
    **dict.fromkeys(("holding_period", "days", "time_stop"), "max_hold"),
    **{"sell": "exit", "sl": "stop_loss", "k": "top_k", "score": "rank", "filter": "regime"},
}
"""Words whose nearest spelling would be the wrong suggestion."""


class EntryError(StrategyError):
    """A fault in one key."""

    def __init__(self, source: str, key: str, problem: str) -> None:
        super().__init__(f"{source}: {key} {problem.rstrip('.')}.")
        self.key = key


class KindError(EntryError):
    """Keys that do not go together. The message holds none of their values."""


@dataclass(frozen=True)
class Strategy:
    source: str
    name: str
    description: str = ""
    universe: tuple[str, ...] = ()
    entry: tuple[str, ...] = ()
    exit: tuple[str, ...] = ()
    stop_loss: float | None = None
    take_profit: float | None = None
    max_hold: int | None = None
    positions: int = POSITIONS
    rank: str | None = None
    lookback: int | None = None
    top_k: int | None = None
    rebalance: int = REBALANCE
    regime: tuple[str, ...] = ()

    @classmethod
    def of(cls, table: Mapping[str, Any], source: str) -> Self:
        values: dict[str, Any] = {}
        for key, value in _entries(table, source):
            if key in values:
                raise EntryError(source, key, "is given twice. Keep one")
            try:
                values[key] = _READERS[key](value)
            except ValueError as error:
                raise EntryError(source, key, str(error)) from None
        _check_kind(values, source)
        values["name"] = values.get("name") or printable(Path(source).stem)
        if "top_k" in values:
            values.setdefault("rank", "momentum_w")
        return cls(source, **values)

    def logic(self, names: Mapping[str, Expr]) -> Logic:
        entry = "regime" if self.top_k else "entry"
        return Logic(
            universe=self.universe,
            entry=joined_by("and", self._parsed(entry, names)),
            exit=joined_by("or", self._parsed("exit", names)),
            rank=next((expr.text for expr in self._parsed("rank", names)), None),
            positions=self.top_k or self.positions,
            rebalance=self.rebalance if self.top_k else None,
            stop_loss=self.stop_loss,
            take_profit=self.take_profit,
            max_hold=self.max_hold,
        )

    def written(self, key: str) -> list[str]:
        """The formulas under a key, with the look-back in place of `w`."""
        texts = filter(None, [self.rank]) if key == "rank" else getattr(self, key)
        return [_LOOKBACK.sub(str(self.lookback), t) if self.lookback else t for t in texts]

    def _parsed(self, key: str, names: Mapping[str, Expr]) -> Iterator[Expr]:
        for text in self.written(key):
            try:
                expr = parse(text, names).expanded()
            except FormulaError as error:
                hint = " Give a lookback, or a number in place of w" * bool(_LOOKBACK.search(text))
                raise EntryError(self.source, key, f"has a fault. {error}{hint}") from None
            if len(expr.text) > MAX_LENGTH:
                problem = f"is too long: over {MAX_LENGTH:,} characters once its names are spelled"
                raise EntryError(self.source, key, f"{problem} out. Split it into several rules")
            if key != "rank" and expr.unit != CONDITION:
                problem = f"takes conditions, and {text[:80]!r} is a number. Compare it, as in"
                raise EntryError(self.source, key, f"{problem} 'rsi_14 < 30'")
            yield expr


def read_strategies(paths: Sequence[Path]) -> list[Strategy]:
    """A folder stands for the TOML files in it."""
    files = [file for path in paths for file in _files_at(path)]
    if len(files) > MOST_FILES:
        raise StrategyError(f"{len(files):,} strategies are too many. Give {MOST_FILES:,} at most.")
    return [Strategy.of(_table_in(file), str(file)) for file in files]


def read_bytes(path: Path, most: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise StrategyError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    if len(content) > most:
        raise StrategyError(f"{path} is over the limit of {most:,} bytes. Is it the right file?")
    return content


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := sorted(path.glob("[!.]*.[tT][oO][mM][lL]")):
        return found
    raise StrategyError(f"The folder {path} has no .toml file. Give a strategy's file.")


def _table_in(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(_unpasted(read_bytes(path, MOST_BYTES).decode("utf-8-sig")))
    except UnicodeError:
        raise StrategyError(f"{path} is not text in UTF-8. Save it as that.") from None
    except (ValueError, RecursionError) as error:
        raise StrategyError(
            f"{path} is not valid TOML: {error}. Formulas and percentages go in straight quotes, "
            'as in stop_loss = "5%".'
        ) from None


def _unpasted(text: str) -> str:
    """Without the fences and hard spaces that come along from a chat or a web page."""
    lines = re.split(r"\r\n?|\n", text.replace("\xa0", " "))
    return "\n".join("" if line.startswith("```") else line for line in lines)


def _entries(table: Mapping[str, Any], source: str) -> Iterator[tuple[str, Any]]:
    """Headings such as [risk] only group keys."""
    for heading, content in table.items():
        grouped = isinstance(content, dict) and _key(heading) not in _READERS
        for label, value in content.items() if grouped else [(heading, content)]:
            if (key := _key(label)) not in _READERS:
                meant = _MEANT.get(key) or nearest(key, _READERS)
                problem = f"is not a key of a strategy. The nearest is {meant!r}; all are"
                raise EntryError(source, repr(label[:40]), f"{problem} {', '.join(_READERS)}")
            yield key, value


def _key(label: str) -> str:
    """`Stop-Loss` and `stopLoss` are `stop_loss`."""
    letters = re.sub(r"[-_\s]", "", label.lower())
    return next((key for key in _READERS if key.replace("_", "") == letters), label.lower())


def _check_kind(values: Mapping[str, Any], source: str) -> None:
    def refuse(key: str, problem: str) -> None:
        raise KindError(source, key, problem)

    rules, book = ([key for key in keys if key in values] for keys in (_ONLY_RULES, _ONLY_BOOKS))
    if rules and book:
        refuse(book[0], f"belongs to a ranked book, and {rules[0]} to rules. Keep to one kind")
    if book and "top_k" not in values:
        refuse("top_k", "is missing. Say how many assets the book holds, as in top_k = 12")
    if book and not values.keys() & {"rank", "lookback"}:
        refuse("rank", "is missing. Give a formula, or a lookback to rank by the return over it")
    if not book and not values.get("entry"):
        refuse("entry", 'is missing. Give rules, as in entry = ["rsi_14 < 30"], or a top_k')
    if not book and not any(map(values.get, ("exit", "stop_loss", "take_profit", "max_hold"))):
        refuse("exit", "is missing. Give it, or stop_loss, take_profit or max_hold")
    formulas = [values.get("rank", "w" if book else "")]
    formulas += [text for key in ("entry", "exit", "regime") for text in values.get(key, ())]
    if "lookback" in values and not any(map(_LOOKBACK.search, formulas)):
        refuse("lookback", "is not used. Write w in its place in a formula, as in momentum_w")


def _text(value: object) -> str:
    if isinstance(value, list | dict):
        raise ValueError("takes text in quotes")
    return printable(str(value))[:500]


def _symbols(value: object) -> tuple[str, ...]:
    items = re.split(r"[,;\s]+", value.strip()) if isinstance(value, str) else value
    if not isinstance(items, list) or not all(type(item) in (str, int) for item in items):
        raise ValueError('takes a list of symbols, such as ["AAPL", "MSFT"]')
    if not (symbols := {str(item).strip().upper() for item in items} - {""}):
        raise ValueError("is empty. List symbols, or leave it out for all of the data")
    return tuple(sorted(symbols))


def _formula(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError('takes formulas in quotes, such as "close > sma_200"')
    if not (text := _CALLED.sub(r"\1_\2", printable(value))):
        raise ValueError("has an empty formula. Write one, or leave it out")
    return _JOINED.sub(lambda word: " & " if word[1].lower() == "and" else " | ", text)


def _formulas(value: object) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    if len(items) > MOST_RULES:
        raise ValueError(f"has {len(items):,} rules. Give {MOST_RULES} at most")
    return tuple(map(_formula, items))


def _count(value: object) -> int:
    found = re.fullmatch(r"([0-9]{1,9})(?:\.0*)?(?: ?bars?)?", str(value).strip().lower())
    if not found or not 1 <= int(found[1]) <= MOST_COUNT:
        raise ValueError(
            f"takes a whole number from 1 to {MOST_COUNT:,}, not {str(value)[:40]!r}. Time is "
            "counted in bars"
        )
    return int(found[1])


def _share(value: object) -> float:
    """A bare number that could be a percentage is not guessed at."""
    found = re.fullmatch(r"\+?([0-9]{0,9}\.?[0-9]{1,20}(?:e-[0-9]+)?)\s*(%?)", str(value).strip())
    share = round(float(found[1]) / (100 if found[2] else 1), 10) if found else 0
    if not found or not share:
        raise ValueError(
            f'takes a distance above 0, such as "5%" or 0.05, not {str(value)[:40]!r}. For none, '
            "leave it out"
        )
    if not found[2] and share >= 0.5:
        raise ValueError(
            f'= {share:g} would be {100 * share:g}%. Write "{share:g}%" or "{100 * share:g}%", '
            "with the quotes"
        )
    return share


def _loss(value: object) -> float:
    if (share := _share(value)) >= 1:
        raise ValueError("must be under 100%. For none, leave it out")
    return share


_READERS: dict[str, Callable[[object], object]] = {
    "name": _text,
    "description": _text,
    "universe": _symbols,
    "entry": _formulas,
    "exit": _formulas,
    "stop_loss": _loss,
    "take_profit": _share,
    "max_hold": _count,
    "positions": _count,
    "rank": _formula,
    "lookback": _count,
    "top_k": _count,
    "rebalance": _count,
    "regime": _formulas,
}
