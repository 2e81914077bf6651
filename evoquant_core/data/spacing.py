"""Which preset a calendar calls for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..errors import DataError
from .reading import Table

_YEAR = pd.Timedelta(days=365.25)
_TELLING = 8
"""Steps from which a symbol's spacing can be told."""
_APART = 4


@dataclass(frozen=True)
class Spacing:
    name: str
    preset: str
    bars_per_year: float


def measure_spacing(calendar: pd.DatetimeIndex) -> Spacing:
    """From the lower quartile of the steps, which weekends and holidays do not move."""
    if len(calendar) < 2:
        return Spacing("daily", "equity-daily", 252)
    steps = np.diff(calendar.to_numpy()) / np.timedelta64(1, "h")
    hours = float(np.quantile(steps, 0.25, method="lower"))
    if hours == 1:
        return Spacing("hourly", "crypto-hourly", 8760)
    if 20 <= hours <= 4 * 24:
        return Spacing("daily", "equity-daily", 252)
    if 26 * 24 <= hours <= 33 * 24:
        return Spacing("monthly", "equity-monthly", 12)
    measured = float(f"{(len(calendar) - 1) * (_YEAR / (calendar[-1] - calendar[0])):.3g}")
    if hours < 20:
        return Spacing(f"{hours * 60:g}-minute", "crypto-hourly", measured)
    return Spacing(f"{hours / 24:g}-day", "equity-monthly", measured)


def bars_in_sessions(calendar: pd.DatetimeIndex) -> float:
    """In a year, of a market that may close for the night and the weekend."""
    days = calendar.normalize().unique()
    return round(len(calendar) / len(days)) * (365 if (days.day_of_week > 4).any() else 252)


def check_one_spacing(table: Table) -> None:
    """Daily bars among minute bars would have no returns, and fill the memory with blanks."""
    rows = table.frame
    series = pd.factorize(rows["symbol"])[0] * len(table.parts) + table.part_numbers()
    stamps = rows["timestamp"].to_numpy().view(np.int64)
    order = np.lexsort((stamps, series))
    series, steps = series[order], np.diff(stamps[order], prepend=0)
    within = (np.diff(series, prepend=-1) == 0) & (steps > 0)
    each = pd.DataFrame({"step": steps[within], "row": order[within]}).groupby(series[within])
    least = each["step"].transform("min")
    # A thinly traded symbol has long steps too, but they are not regular.
    usual = (each.obj["step"] <= 1.15 * least).groupby(series[within]).mean()
    found = each.min()[(each.size() >= _TELLING) & (usual > 0.5)]
    if len(found) and found["step"].max() >= _APART * found["step"].min():
        ends = (found.loc[end] for end in (found["step"].idxmin(), found["step"].idxmax()))
        fine, coarse = (_described(table, int(end["row"]), int(end["step"])) for end in ends)
        raise DataError(f"The bars are of two lengths: {fine}, and {coarse}. Give only one kind.")


def _described(table: Table, position: int, step: int) -> str:
    spacing = measure_spacing(pd.to_datetime([0, step], unit="us")).name
    source = table.part_of(table.frame.index[position]).source
    return f"{table.frame['symbol'].iloc[position]} in {source} has {spacing} bars"
