"""Faults in the bars themselves."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..data import Panel, measure_spacing, show_date
from .findings import EXAMPLES, Finding, at_cells

_SPLITS = np.log([1.5, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 25, 30, 40, 50, 100])
_SPLIT_SLACK = 0.05
_USUAL_RANGE = 1.2
"""A split comes between bars. A crash mostly goes on within one."""
_SPIKE = np.log(3)
_SILENCE, _LONG_SILENCE = np.timedelta64(90, "D"), np.timedelta64(730, "D")
_ROUNDING = 1.002
_FROZEN = 20


class Prices:
    def __init__(self, panel: Panel) -> None:
        self._panel, self._close = panel, panel.fields["close"]
        self._priced = ~np.isnan(self._close)
        bars = np.arange(len(self._close), dtype=np.int32)[:, None]
        latest = np.maximum.accumulate(np.where(self._priced, bars, -1), axis=0)
        self._previous = np.vstack([np.full_like(latest[:1], -1), latest[:-1]])
        """The last earlier bar with a close."""
        self._alive = (latest >= 0) & (bars <= latest[-1])
        before = np.take_along_axis(self._close, np.maximum(self._previous, 0), axis=0)
        self._jump = np.where(self._previous >= 0, np.log(self._close / before), np.nan)
        next_jump = pd.DataFrame(self._jump).shift(-1).to_numpy()
        self._undone = np.abs(self._jump + next_jump) < np.abs(self._jump) / 4
        self._undoing = np.roll(self._undone, 1, axis=0)

    def _move(self, t: int, j: int) -> str:
        return f"{self._close[self._previous[t, j], j]:.5g} to {self._close[t, j]:.5g}"

    def gaps(self) -> Iterator[Finding]:
        stamps = self._panel.timestamps
        what = "have no close between their symbol's first and last, so two returns are missing"
        yield from at_cells("gaps", self._panel, self._alive & ~self._priced, what)
        if len(empty := stamps[np.flatnonzero(~self._priced.any(axis=1))]):
            sentence = f"{len(empty):,} timestamp(s) have no close at all. Remove those rows."
            examples = tuple(map(show_date, empty[:EXAMPLES]))
            yield Finding(kind="gaps", count=len(empty), sentence=sentence, examples=examples)
        steps = np.diff(stamps.to_numpy()).astype(float)
        usual = np.quantile(steps, 0.98, method="lower") if len(steps) else 0
        if len(long := np.flatnonzero(steps > 4 * usual)):
            yield Finding(
                kind="gaps",
                count=len(long),
                sentence=f"{len(long):,} gap(s) in the calendar are unusually long.",
                examples=tuple(
                    f"{show_date(stamps[t])} to {show_date(stamps[t + 1])}" for t in long[:EXAMPLES]
                ),
            )

    def splits(self) -> Iterator[Finding]:
        """Over a week or a month, ordinary moves are as large as a split."""
        if measure_spacing(self._panel.timestamps).preset == "equity-monthly":
            return
        fields, cells = self._panel.fields, np.abs(self._jump) > _SPLITS[0] - _SPLIT_SLACK
        cells &= ~self._undone & ~self._undoing & ~self._resumed()
        cells[cells] = np.abs(np.abs(self._jump[cells])[:, None] - _SPLITS).min(1) < _SPLIT_SLACK
        if "high" in fields and "low" in fields:
            cells &= ~(fields["high"] > _USUAL_RANGE * fields["low"])
        what = "jump by a ratio that splits have. If they are splits, bring adjusted prices"
        yield from at_cells("splits", self._panel, cells, what, self._move)

    def reused_tickers(self) -> Iterator[Finding]:
        what = "resume after months at a far price, or after years. It may be another company"
        yield from at_cells("reused_tickers", self._panel, self._resumed(), what, self._move)

    def _resumed(self) -> np.ndarray:
        stamps, bars = self._panel.timestamps.to_numpy(), np.arange(len(self._close))[:, None]
        cells = self._priced & (self._previous >= 0) & (self._previous < bars - 1)
        times, assets = np.nonzero(cells)
        silence = stamps[times] - stamps[self._previous[times, assets]]
        far = np.abs(self._jump[times, assets]) > np.log(2)
        cells[times, assets] = (silence > _LONG_SILENCE) | ((silence > _SILENCE) & far)
        return np.asarray(cells)

    def impossible_bars(self) -> Iterator[Finding]:
        fields, found = self._panel.fields, {}
        if "high" in fields and "low" in fields:
            high, low = fields["high"], fields["low"]
            ends = [fields[name] for name in ("open", "close") if name in fields]
            outside = [(x > high * _ROUNDING) | (x * _ROUNDING < low) for x in (*ends, high, low)]
            found["open or close outside their range, or have a high below the low"] = np.any(
                outside, axis=0
            )
            for money in ("amount", "quote_volume"):
                if money not in fields or "volume" not in fields:
                    continue
                volume = np.where(fields["volume"] > 0, fields["volume"], np.nan)
                average = fields[money] / volume
                what = f"have {money} / volume outside their range, so those are on other bases"
                found[what] = (average > high * 1.01) | (average < low * 0.99)
        found["triple or lose two thirds, and undo it at once"] = self._undone & (
            np.abs(self._jump) > _SPIKE
        )
        still = (self._jump == 0) & (fields.get("volume", 1) != 0)
        frozen = pd.DataFrame(still).rolling(_FROZEN).min().to_numpy() == 1
        found[f"trade at a close that has not moved for {_FROZEN} bars"] = frozen
        for what, cells in found.items():
            yield from at_cells("impossible_bars", self._panel, cells, what)
