"""Small markets whose true edge is known, and a way to put formulas through `admit` on them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from evoquant_core.arrays import read_only
from evoquant_core.data import Panel
from evoquant_core.data.fields import KNOWN_UNITS
from evoquant_core.evidence.admission import admit, examine
from evoquant_core.evidence.finalists import ShortlistEntry
from evoquant_core.evidence.selection import SelectionStats
from evoquant_core.executor import InProcess
from evoquant_core.protocol import configure
from evoquant_core.search import SearchContext
from evoquant_core.study.setup.drafting import draft_protocol

BARS, ASSETS = SHAPE = (400, 30)
CLOCK, COLUMN = np.arange(BARS)[:, None], np.arange(ASSETS)
EDGE = 0.15
"""An IC that gives an IR near 12, with an error near 0.9: no verdict hangs on a seed."""

SETTINGS = {
    "task.max_cycles": 1,
    "portfolio.delay": 0,  # `market` pays each edge on the very next bar
    "portfolio.smoothing": 1,
    "portfolio.cost_bps": 1,
    "admission.binding": (
        *("leakage", "units", "gaps", "coverage", "selection", "profit", "generalisation"),
        *("folds", "lift", "duplicate", "redundancy", "partial_ic"),
    ),
}
LATE = {"portfolio.delay": 1}
SELECTION = SelectionStats(
    null_bests=(2.0,) * 19,
    null_gross=(2.5,) * 19,
    trials=1000,
    trial_deviation=1.0,
    overfitting=0.1,
    rivals=(("a",),),
)


def draw(seed, memory=0.8):
    """Standard normal values that fade by `memory` a bar."""
    values = np.random.default_rng(seed).normal(size=SHAPE)
    for t in range(1, BARS):
        values[t] = memory * values[t - 1] + np.sqrt(1 - memory**2) * values[t]
    return values


A, B, JUNK, NOISE = draw(1), draw(2), draw(3), draw(4, memory=0)


def market(edge=EDGE * A, noise=NOISE, shape=SHAPE, spacing="B", sectors=None, **fields):
    """The return after each bar is `edge + noise` percent. Unknown fields are pure numbers."""
    growth = np.cumprod(1 + (edge + noise) / 100, axis=0)
    fields = {"close": np.vstack([np.ones(ASSETS), growth[:-1]]), **fields}
    fields = {"a": A, "b": B, "junk": JUNK, **fields}
    bars, assets = shape
    fields = {
        name: read_only(np.broadcast_to(x, SHAPE)[:bars, :assets].astype(np.float32, order="C"))
        for name, x in fields.items()
        if x is not None
    }
    return Panel(
        timestamps=pd.date_range("1990-01-01", periods=bars, freq=spacing),
        symbols=tuple(f"S{i:02d}" for i in range(assets)),
        fields=fields,
        units={name: KNOWN_UNITS.get(name, "number") for name in fields},
        universe=~np.isnan(fields["close"]),
        sectors=None if sectors is None else sectors[:assets].astype(np.int32),
        sector_names=() if sectors is None else tuple("PQRSTU"[: sectors.max() + 1]),
    )


def context_on(panel, settings=(), preset="equity-daily"):
    chosen = configure(preset, {**SETTINGS, **dict(settings)})
    return SearchContext.build(draft_protocol(panel, preset, chosen).protocol, panel.compact())


def verdicts_on(context, *entries, **selection):
    """The verdicts in the order given. A formula after `kept` is in the last library."""
    entries = [ShortlistEntry(x) if isinstance(x, str) else x for x in entries]
    stats = replace(SELECTION, **selection)
    verdicts = admit(context, examine(context, entries, stats, InProcess()), stats, InProcess())
    by_text = {verdict.expression: verdict for verdict in verdicts}
    return [by_text[entry.expression] for entry in entries]


def kept(formula):
    return ShortlistEntry(formula, incumbent=True)


def judge(formula="a", panel=None, settings=(), **selection):
    return verdicts_on(context_on(panel or market(), settings), formula, **selection)[0]


def frames(context, *formulas):
    """The labels and then each formula's values, in float64 pandas, over development."""
    values = [context.evaluator.values(context.parse(text)) for text in formulas]
    bars, assets = context.splits.development, len(context.panel.symbols)
    return [
        pd.DataFrame(x[bars, :assets], dtype=float) for x in (context.book.forward_returns, *values)
    ]
