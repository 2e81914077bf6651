"""Finds fields whose missing values predict returns, which is a sign of look-ahead.

Vendors drop the history of names that later failed, so "has a value" can predict returns, and it
would beat every null world.
"""

import math
from collections.abc import Iterator

import numpy as np

from .. import stats
from ..arrays import Mask
from ..data import Panel
from ..engine import Evaluator
from ..portfolio.fast.book import FastBacktest
from ..protocol import PortfolioSettings, Settings
from ..terminals import Names
from .verdicts import Gap

T_LIMIT = 3.0
_LEAST_SHARE = 0.005
"""Of the universe's cells. Fewer gaps than this cannot carry a factor."""


def screen_gaps(panel: Panel, delay: int) -> list[Gap]:
    book = FastBacktest(panel, Settings(portfolio=PortfolioSettings(delay=delay, smoothing=1)))
    gaps = []
    for source, missing in gap_cells(panel):
        if (share := float(missing[panel.universe].mean())) < _LEAST_SHARE:
            continue
        track = book.track(np.ascontiguousarray(missing, np.float32))
        returns = track.gross[track.held(book.labelled)]
        t = stats.mean_over_deviation(returns) * math.sqrt(len(returns))
        if abs(t) >= T_LIMIT:
            gaps.append(Gap(source=source, share=share, t=t))
    return gaps


def gap_cells(panel: Panel) -> Iterator[tuple[str, Mask]]:
    names, evaluator = Names(panel.units), Evaluator(panel)
    for name in dict.fromkeys([*panel.fields, "vwap"]):
        if name in names:
            values = panel.fields[name] if name in panel.fields else evaluator.values(names[name])
            yield name, np.isnan(values)
    if panel.sectors is not None:
        yield "sectors", np.broadcast_to(panel.sectors < 0, panel.shape)
    if panel.unadjusted is not None:
        yield "factor", panel.unadjusted
