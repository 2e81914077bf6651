"""A null world's labels: one scrambling of the real ones, fixed for the life of the study."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask, Matrix, read_only
from ..protocol import Protocol
from .splits import Splits
from .streams import stream


def demeaned(labels: Matrix, universe: Mask) -> Matrix:
    """Each bar's labels less the universe's mean."""
    counted = universe & ~np.isnan(labels)
    total = np.where(counted, labels, 0).sum(axis=1, dtype=np.float64)
    return np.asarray(labels - (total / np.maximum(counted.sum(axis=1), 1))[:, None], np.float32)


def scramble(centred: Matrix, protocol: Protocol, world: int) -> Matrix:
    """Flips or reorders the development period's blocks of demeaned labels.

    A sign flip leaves volatility, correlation and the universe where they were. A permutation
    keeps each asset's mean, and lets features see returns that it moved later, so it is stricter.
    Either way, a rolled study's worlds keep the labels that they had on the earlier bars.
    """
    if protocol.nulls.scheme == "sign_flip":
        return read_only(centred * flips(protocol, world, len(centred)).astype(np.float32)[:, None])
    development, random = Splits.of(protocol).development, stream(protocol.seed, "null", world)
    ends = [era.bars - protocol.portfolio.purge_bars for era in protocol.contract.eras]
    labels = centred.copy()
    for first, stop in pairwise([development.start, *ends, development.stop]):
        blocks = _blocks(first, stop, protocol.contract.block)
        random.shuffle(blocks)
        labels[first:stop] = centred[np.concatenate(blocks)]
    return read_only(labels)


def flips(protocol: Protocol, world: int, bars: int) -> Floats:
    """A null world's sign for each bar: 1 or -1 by block of the development period, and else 1."""
    development, random = Splits.of(protocol).development, stream(protocol.seed, "null", world)
    signs = np.ones(bars)
    for rows in _blocks(development.start, development.stop, protocol.contract.block):
        signs[rows] = -1 if random.random() < 0.5 else 1
    return read_only(signs)


def _blocks(first: int, stop: int, size: int) -> list[NDArray[np.int64]]:
    return np.split(np.arange(first, stop), range(size, stop - first, size))


def over_horizon(returns: Matrix, horizon: int, real: Matrix) -> Matrix:
    """A null world's labels: its own returns, compounded from each bar on. They are missing where
    the `real` labels are, so none spans a break or runs past the end.
    """
    if horizon == 1:
        return returns
    logs = np.log1p(np.nan_to_num(returns).clip(1e-7 - 1), dtype=np.float64)
    totals = np.vstack([np.zeros_like(logs[:1]), logs.cumsum(axis=0)])
    ends = np.minimum(np.arange(len(logs)) + horizon, len(logs))
    compounded = np.expm1(totals[ends] - totals[:-1]).astype(np.float32)
    return read_only(np.where(np.isnan(real), real, compounded))
