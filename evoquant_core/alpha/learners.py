"""Models that are fitted on rows: LightGBM, and those that extensions add."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import extensions
from ..arrays import Floats, Mask, Matrix
from ..engine.kernels.compiler import compiled
from ..errors import ExtensionError
from ..executor import Executor
from ..risk import one_thread
from .sample import GAP, Ranks, Sample, as_rows
from .trees import BinnedRanks, Trees

BUILT_IN = ("ridge", "lightgbm")
_MOST_ROWS, _LEAST_ROWS = 150_000, 200
_PLENTY, _LEAST_STEP = 20_000, 3
"""Neighbouring bars have nearly the same inputs and labels, so of plenty, a third is enough."""
_PREDICTED_AT_ONCE = 100_000
_GOLDEN = (5**0.5 - 1) / 2
"""The fractional parts of its multiples are evenly spread, in any run of them."""


class Learner(Protocol):
    """As in scikit-learn: `x` is rows by inputs, and `predict` gives a number for each row."""

    def fit(self, x: Matrix, y: Matrix) -> object: ...

    def predict(self, x: Matrix) -> Any: ...


LEARNERS: dict[str, Callable[[], Learner]] = {}
"""Those beyond the `BUILT_IN` ones."""
_Maker = TypeVar("_Maker", bound=Callable[[], Learner])


def model(maker: _Maker) -> _Maker:
    """Adds a model under the name, in small letters, of a class or of a function that makes one.

    It needs `fit(x, y)` and `predict(x)`. A study blends it if `alpha.models` names it.
    `x` is up to 150,000 rows of the inputs' centred ranks, with no gaps, and `y` their labels.
    Each prediction must be finite and depend on its own row alone. The model is made anew for each
    refit and never stored, so fix its random seed, or the study will not replay.
    """
    name = maker.__name__.lower()
    extensions.claim(name, name in (*BUILT_IN, *LEARNERS), LEARNERS)
    LEARNERS[name] = maker
    return maker


class RefitTask(NamedTuple):
    """One refit of one learner."""

    name: str
    known: int
    """The bars whose labels were complete by then."""
    bars: slice
    """Those that it forecasts."""
    mix: Floats
    """The weight of each of the sample's labels."""
    usable: Mask
    seed: int
    text: str | None


class Forecast(NamedTuple):
    values: Matrix
    """With a deviation of 1 on the rows that it learned from."""
    text: str | None = None
    gains: Floats | None = None


def refit_all(sample: Sample, tasks: Sequence[RefitTask], executor: Executor) -> list[Forecast]:
    """Each worker takes a run of refits with about as many rows. No result depends on the runs."""
    sizes = np.array([sample.starts[x.known] * _share(sample, x) * (not x.text) for x in tasks]) + 1
    workers = ((sizes.cumsum() - sizes / 2) / sizes.sum() * executor.width).astype(int)
    runs = [[tasks[i] for i in np.flatnonzero(workers == w).tolist()] for w in np.unique(workers)]
    return [forecast for run in executor.map(_refit_run, sample, runs) for forecast in run]


@one_thread()
def _refit_run(sample: Sample, tasks: Sequence[RefitTask]) -> list[Forecast]:
    alike = (list(own) for _, own in groupby(tasks, lambda task: task.usable.tobytes()))
    return [forecast for own in alike for forecast in _refits(sample, own)]


def _refits(sample: Sample, tasks: Sequence[RefitTask]) -> Iterator[Forecast]:
    """These have the same inputs, and most of a refit's rows are also the last one's."""
    rows, bars, turns = _training_rows(sample, tasks)
    ranks = _disguised(sample, tasks[0], rows, bars)
    binned = BinnedRanks(ranks)
    for task in tasks:
        own = np.flatnonzero((bars < task.known) & (turns < _share(sample, task)))
        y = np.einsum("ij,ijk->k", task.mix, sample.labels[..., rows[own]]).astype(np.float32)
        if len(y) < _LEAST_ROWS or not (task.usable.any() and y.any()):
            length = sample.starts[task.bars.stop] - sample.starts[task.bars.start]
            yield Forecast(np.zeros(length, np.float32))
        elif task.name == "lightgbm":
            trees = Trees(task.text) if task.text else binned.fit(own, y)
            values = _forecast(trees.predict, sample, task, ranks, own)
            yield Forecast(values, trees.text, trees.gains(len(ranks)))
        else:
            try:
                predict = _fitted(LEARNERS[task.name](), ranks[:, own], y)
                values = _forecast(predict, sample, task, ranks, own)
            except Exception as error:
                if task.name not in extensions.OWNERS:
                    raise
                raise extensions.failure(extensions.OWNERS[task.name], error) from error
            yield Forecast(values)


def _fitted(learner: Learner, ranks: Ranks, y: Matrix) -> Callable[[Ranks], Floats]:
    learner.fit(as_rows(ranks), y)

    def predict(ranks: Ranks) -> Floats:
        values = np.asarray(learner.predict(as_rows(ranks)), float).ravel()
        if len(values) != ranks.shape[1] or not np.isfinite(values).all():
            raise ExtensionError("predict must give one finite number for each row.")
        return values

    return predict


def _forecast(
    predict: Callable[[Ranks], Floats],
    sample: Sample,
    task: RefitTask,
    ranks: Ranks,
    learned: NDArray[np.intp],
) -> Matrix:
    """The model was fitted on the `learned` columns of `ranks`."""
    later = sample.ranks[:, sample.book.risk.sections.rows(task.bars)]
    firsts = range(0, later.shape[1], _PREDICTED_AT_ONCE)
    seen = predict(ranks[:, learned[:: len(learned) // 5000 + 1]])
    parts = [predict(later[task.usable, first : first + _PREDICTED_AT_ONCE]) for first in firsts]
    forecast = np.concatenate([seen[:0], *parts])

    # A gap is given as the middle rank. What a model makes of that would be a bet on all gaps.
    probes = ranks[:, learned[:: len(learned) // 250 + 1]]
    usual = predict(probes)
    for place, own in enumerate(np.flatnonzero(task.usable)):
        if (gaps := later[own] == GAP).any():
            blanked = probes.copy()
            blanked[place] = 0
            forecast[gaps] -= (predict(blanked) - usual).mean()
    scale = 1 / seen.std() if seen.std() > 1e-12 else 0
    return np.asarray((forecast - seen.mean()) * scale, np.float32)


def _share(sample: Sample, task: RefitTask) -> float:
    """Of the rows whose labels are known, those that it learns from."""
    known = int(sample.starts[task.known])
    return 1 / max(-(-known // _MOST_ROWS), min(known // _PLENTY + 1, _LEAST_STEP))


def _training_rows(
    sample: Sample, tasks: Sequence[RefitTask]
) -> tuple[NDArray[np.int64], NDArray[np.int64], Floats]:
    """Those of any of the tasks, with their bars and their turns, which lie between 0 and 1.

    A refit takes the rows whose turn is below its share, so each bar gives other assets in turn.
    """
    starts, shares = sample.starts, np.zeros(max(task.known for task in tasks))
    for task in tasks:
        shares[: task.known] = np.maximum(shares[: task.known], _share(sample, task))
    counts = np.diff(starts)
    turns = np.arange(len(counts) + counts.max()) * _GOLDEN % 1
    places = [np.flatnonzero(turns[t : t + counts[t]] < share) for t, share in enumerate(shares)]
    bars = np.repeat(np.arange(len(shares)), [len(own) for own in places])
    within = np.concatenate([starts[:0], *places])
    return starts[bars] + within, bars, turns[bars + within]


def _disguised(
    sample: Sample, task: RefitTask, rows: NDArray[np.int64], bars: NDArray[np.int64]
) -> Ranks:
    """The usable inputs on those rows. A gap takes the rank of a random asset of its bar.

    Trees would single out any one value that stood for a gap, and learn what gaps predict.
    """
    starts, draws = sample.starts, np.empty(len(rows))
    edges = rows.searchsorted(starts)
    for bar in np.flatnonzero(np.diff(edges)).tolist():
        own, random = slice(edges[bar], edges[bar + 1]), np.random.default_rng([task.seed, bar])
        draws[own] = random.random(starts[bar + 1] - starts[bar])[rows[own] - starts[bar]]
    ranks = np.empty((np.count_nonzero(task.usable), len(rows)), np.int8)
    room = np.empty(np.diff(starts).max(), np.int8)
    for place, out in zip(np.flatnonzero(task.usable), ranks, strict=True):
        _disguise(sample.ranks[place], starts, rows, bars, draws, room, out)
    return ranks


@compiled
def _disguise(
    ranks: Ranks,
    starts: NDArray[np.int64],
    rows: NDArray[np.int64],
    bars: NDArray[np.int64],
    draws: Floats,
    known: Ranks,
    out: Ranks,
) -> None:
    """A row has one draw for all inputs, so those with the same gaps come from the same asset."""
    listed, count = -1, 0
    for i in range(len(rows)):
        out[i] = ranks[rows[i]]
        if out[i] != GAP:
            continue
        if bars[i] != listed:
            listed, count = bars[i], 0
            for row in range(starts[listed], starts[listed + 1]):
                known[count] = ranks[row]
                count += ranks[row] != GAP
        out[i] = known[int(draws[i] * count)] if count else 0
