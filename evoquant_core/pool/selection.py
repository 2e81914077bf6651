"""Chooses a past world's leaders, and weighs those that pay into its pool.

The bars seldom say which of many near formulas is the true one. Their average is closer to the
truth than the best of them is, so the pool holds them all, each by its evidence.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy.special import expit

from ..alpha.records import Pick, Pool
from ..arrays import Floats
from ..search.sketch import distinct, similarity
from .context import PoolContext
from .scoring import DECIMALS, Scored, evidence

_TEMPERING = 3
"""A pick's weight follows this root of its credence, since no formula is exactly the true one."""
_ODDS_AGAINST = 4
"""Before any evidence, that even one of the looks is a true edge."""
_WORST_FOLD = 0.25
"""The part of a pick's worth that is its fitness. The rest is its net IR."""
_CROWDED = 0.7
"""Picks that are correlated by more share their weight."""
_FAMILY_SHARE = 0.4
_LEAST_T = 2.0
"""Of what a pick adds to those before it, for it to count as another edge."""
_LEAST_NEW = 0.5
"""And the share of its variance that they must leave unexplained."""
_CONSIDERED = 4


def leaders(scored: Sequence[Scored], count: int, alike: float) -> list[Scored]:
    """In turn by evidence and by slow evidence, with no two correlated by more than `alike`.

    Evidence finds an edge soonest, but on real markets it favours what is too fast to trade.
    """
    strongest = sorted(scored, key=_by_evidence)
    slowest = sorted(strongest, key=lambda one: -one.slow_evidence)
    turns = list(zip(strongest, slowest, strict=True))[: _CONSIDERED * count]
    ranked = list({one.past.trial.id: one for one in chain(*turns)}.values())
    kept = distinct(np.array([one.sketch for one in ranked]), alike) if ranked else []
    return [ranked[place] for place in kept[:count]]


def choose_pool(context: PoolContext, cut: int, traded: Sequence[Scored], looks: int) -> Pool:
    """Those that gain after costs. Credence is against the luck of so many `looks`."""
    protocol, families = context.protocol, list[str]()
    paying: list[Scored] = []
    for one in sorted(traded, key=_by_evidence):
        family, size = one.past.trial.family, protocol.pool.size
        full = protocol.search.diversity and families.count(family) >= _FAMILY_SHARE * size
        if _worth(one) > 0 and not full and len(paying) < size:
            paying.append(one)
            families.append(family)
    if not paying:
        return Pool(cut=cut, picks=(), credence=0)
    sketches, ts = np.array([one.sketch for one in paying]), np.array([x.past.t for x in paying])
    credences = np.array([_credence(one.past.evidence, looks) for one in paying])
    crowds = ((similarity(sketches) - _CROWDED).clip(0) / (1 - _CROWDED)).sum(axis=1).clip(1)
    weights = credences ** (1 / _TEMPERING) * np.sqrt(list(map(_worth, paying))) / crowds
    weights /= weights.sum()

    values = sketches / np.linalg.norm(sketches, axis=1, keepdims=True).clip(1)
    fitted_t = weights @ ts / max(np.linalg.norm(weights @ values), 1e-9)
    expected_t = math.hypot(*_edges(paying, values, looks))
    picks = (
        Pick(
            expression=one.past.trial.expression,
            formula=context.recall(one.past.trial.expression).expanded().text,
            family=one.past.trial.family,
            ir=one.past.trial.ir,
            t=one.past.t,
            weight=round(weight, DECIMALS),
        )
        for one, weight in zip(paying, weights.tolist(), strict=True)
    )
    credence = round(min(expected_t / max(fitted_t, 1e-9), 1), DECIMALS)
    return Pool(cut=cut, picks=tuple(pick for pick in picks if pick.weight), credence=credence)


def _edges(scored: Sequence[Scored], values: Floats, looks: int) -> Iterator[float]:
    """The t of each formula that adds to those before it, times the chance that it is no luck.

    What it adds is judged by its values, as in "Generating Synergistic Formulaic Alpha Collections
    via Reinforcement Learning".
    """
    # An orthonormal basis of the edges so far, and the t of each of its vectors.
    basis, ts = np.empty((0, values.shape[1])), np.empty(0)
    for one, own in zip(scored, values, strict=True):
        loadings = basis @ own
        if (new := float(own @ own - loadings @ loadings)) < _LEAST_NEW:
            continue
        added = float(one.past.t - loadings @ ts) / new**0.5
        # What is left after an earlier edge can be larger than the whole, but only by chance.
        if (t := min(added, one.past.t)) >= _LEAST_T:
            basis = np.vstack([basis, (own - loadings @ basis) / new**0.5])
            ts = np.append(ts, added)
            yield t * _credence(evidence(t, one.past.edits), looks)


def _credence(evidence: float, looks: int) -> float:
    return float(expit(evidence - math.log(_ODDS_AGAINST * looks)))


def _worth(one: Scored) -> float:
    return (1 - _WORST_FOLD) * one.past.trial.ir + _WORST_FOLD * one.past.trial.fitness


def _by_evidence(one: Scored) -> tuple[float, int, str]:
    return -one.past.evidence, one.past.trial.nodes, one.past.trial.expression
