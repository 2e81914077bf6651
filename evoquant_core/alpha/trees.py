"""Small boosted trees over ranks. LightGBM grows them, and a kernel reads them from its text."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Codes, Floats, Matrix, read_only
from ..engine.kernels.compiler import compiled
from .combiners import load_lightgbm
from .sample import GAP, UNIT, Ranks, as_rows

_TREES = 100
_RULES = {
    "learning_rate": 0.06,
    "num_leaves": 16,
    "feature_fraction": 0.25,
    "max_bin": 17,  # with 16 or fewer it packs two in a byte, which is slower
    "enable_bundle": False,
    "feature_pre_filter": False,
    "deterministic": True,
    "force_col_wise": True,
    "num_threads": 1,
    "verbosity": -1,
}
_EVERY_RANK = np.arange(GAP + 1, -GAP, dtype=np.int8) * UNIT
_BLOCK = 4096
"""Rows whose ranks stay in the processor's cache while every tree reads them."""


class _Tree(NamedTuple):
    """Split s moves the rows of one leaf that are above a rank to leaf s + 1."""

    splits: Codes
    """Splits by three: the leaf, the input and the rank."""
    values: Floats
    gains: Floats


class BinnedRanks:
    """Rows that several refits learn from. Binning takes half as long as a fit, so it is shared."""

    def __init__(self, ranks: Ranks) -> None:
        """`ranks` are inputs by rows."""
        self._ranks = ranks

    def __len__(self) -> int:
        return int(self._ranks.shape[1])

    def __getitem__(self, rows: slice) -> Matrix:
        """LightGBM reads a few thousand at a time, so they are never all held as floats."""
        return as_rows(self._ranks[:, rows])

    def fit(self, rows: NDArray[np.intp], y: Matrix) -> "Trees":
        """Their size is fixed, since a stopping rule would mostly follow noise."""
        data = self._dataset.subset(rows.tolist()).construct().set_label(y)
        rules = _RULES | {"min_data_in_leaf": max(len(y) // 150, 50)}
        fitted = load_lightgbm().train(rules, data, _TREES, keep_training_booster=True)
        return Trees(str(fitted.model_to_string()))

    @cached_property
    def _dataset(self) -> Any:
        """Bins come from a table of every possible rank, so no fit depends on another's rows."""
        lightgbm = load_lightgbm()
        lightgbm.Sequence.register(BinnedRanks)
        table = lightgbm.Dataset(np.tile(_EVERY_RANK[:, None], len(self._ranks)), params=_RULES)
        data = lightgbm.Dataset(self, np.zeros(len(self)), reference=table, params=_RULES)
        return data.construct()


class Trees:
    """Fitted trees, from LightGBM's text. Its thresholds are ranks in deviations."""

    def __init__(self, text: str) -> None:
        trees = list(map(_parsed, text.partition("end of trees")[0].split("Tree=")[1:]))
        self.text, self._starts = text, np.cumsum([0, *(len(tree.splits) for tree in trees)])
        self._splits, self._values, self._gains = map(np.concatenate, zip(*trees, strict=True))

    def predict(self, ranks: Ranks) -> Floats:
        """`ranks` are inputs by rows. A gap has the middle rank."""
        sums, leaves = np.zeros(ranks.shape[1]), np.empty(_BLOCK, np.int8)
        given = read_only(np.ascontiguousarray(ranks))
        _add_leaves(given, self._starts, self._splits, self._values, leaves, sums)
        return sums

    def gains(self, inputs: int) -> Floats:
        return np.bincount(self._splits[:, 1], self._gains, inputs).astype(float)


def _parsed(text: str) -> _Tree:
    lines = dict(line.partition("=")[::2] for line in text.splitlines())

    def numbers(key: str) -> Floats:
        return np.array(lines[key].split(), float)

    # A split's left side keeps the number of the leaf that was split. Leaf n is written as ~n.
    leaves = numbers("left_child").astype(int)
    for split in reversed(range(len(leaves))):
        leaves[split] = ~leaves[split] if leaves[split] < 0 else leaves[leaves[split]]
    highest = GAP + _EVERY_RANK.astype(float).searchsorted(numbers("threshold"), "right")
    splits = np.column_stack([leaves, numbers("split_feature"), highest]).astype(np.int32)
    return _Tree(splits, numbers("leaf_value"), numbers("split_gain"))


@compiled
def _find_leaves(ranks: Ranks, first: int, splits: Codes, leaves: NDArray[np.int8]) -> None:
    """Of the rows from `first` on. Every row meets every split, which needs no branch."""
    leaves[:] = 0
    for s in range(len(splits)):
        column = ranks[splits[s, 1], first : first + len(leaves)]
        old, new, highest = np.int8(splits[s, 0]), np.int8(s + 1), np.int8(splits[s, 2])
        for i in range(len(leaves)):
            rank = np.int8(0) if column[i] == GAP else column[i]
            leaves[i] = new if (leaves[i] == old) & (rank > highest) else leaves[i]


@compiled
def _add_leaves(
    ranks: Ranks,
    starts: NDArray[np.int64],
    splits: Codes,
    values: Floats,
    room: NDArray[np.int8],
    sums: Floats,
) -> None:
    for first in range(0, len(sums), len(room)):
        own = sums[first : first + len(room)]
        leaves = room[: len(own)]
        for tree in range(len(starts) - 1):
            _find_leaves(ranks, first, splits[starts[tree] : starts[tree + 1]], leaves)
            by_leaf = values[starts[tree] + tree :]
            for i in range(len(own)):
                own[i] += by_leaf[np.uint8(leaves[i])]
