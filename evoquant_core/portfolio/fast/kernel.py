"""From scores to the book's figures for each bar, in one pass over the bars."""

from typing import NamedTuple

import numpy as np

from ...arrays import LANES, Codes, Floats, Mask, Matrix, aligned, read_only
from ...engine import Bits, Strips
from ...engine.kernels.compiler import compiled
from ...engine.kernels.pointers import lane_flags, singles, wholes
from ...engine.kernels.ranking import rank_members, tile_and_room
from ...engine.kernels.strips import LINE, NOWHERE, Cut, Place, store
from .holding import FIGURES, STATE, Live, hold
from .weighing import FLAT, average_in, centre, exact_size, hedge, take_ranks, take_scores

_WHOLE = 2.0**31
"""The sum of a window's weights, in the whole numbers that it keeps. No weight is above half."""
_ROWS = 4 + STATE
"""Of working memory in `_trade`, before the window's."""
_UNRANKED = tile_and_room(0)


class Frictions(NamedTuple):
    flags: Bits
    """Bars by strips by four: no buying, no selling, written off, and any of those."""
    session_ends: Mask
    schedule: Mask
    half_spreads: Strips | None
    impact: Strips | None

    @classmethod
    def none(cls) -> "Frictions":
        """For weights that are not traded, where nothing reads them."""
        flags, ends = np.empty((0, 0, 4), np.uint16), np.empty(0, np.bool_)
        return cls(read_only(flags), read_only(ends), read_only(ends), None, None)


class Weighting(NamedTuple):
    """How scores become weights."""

    by_rank: bool
    smoothing: int
    exposures: Strips | None
    """The weights are made neutral to them."""


def trade(
    scores: Strips,
    returns: Strips,
    labels: Strips,
    cut: Cut,
    weighting: Weighting,
    frictions: Frictions,
    sides: int,
    targets: Strips | None,
) -> Floats:
    """Rows of IC and assets scored; then the figures of as many `sides`: the book, its negation.

    The IC is that of `scores` with `labels`, and the weights earn the `returns`. `targets` receives
    those that are wanted, but for zeros.
    """
    bars, strips = cut.members.shape
    if scores.room.size < cut.members.size * LANES:
        raise ValueError("the scores are of another panel")
    room = aligned((_ROWS + min(weighting.smoothing, bars), strips * LANES))
    room.fill(0)
    out = np.empty((2 + FIGURES * sides, bars))
    optional = weighting.exposures, targets, frictions.half_spreads, frictions.impact
    hedged, wanted, spreads, impact = (x.place if x else NOWHERE for x in optional)
    _trade(
        (scores.place, labels.place, hedged, wanted),
        (returns.place, spreads, impact),
        cut.members,
        frictions.flags,
        frictions.session_ends,
        frictions.schedule,
        not frictions.schedule.all(),
        weighting.smoothing,
        *(tile_and_room(cut.widest) if weighting.by_rank else _UNRANKED),
        room.ctypes.data,
        np.empty(strips, np.uint32),
        np.full(strips, -1, np.int32),
        out,
    )
    return out


@compiled
def _trade(
    places: tuple[Place, Place, Place, Place],
    market: tuple[Place, Place, Place],
    members: Bits,
    flags: Bits,
    session_ends: Mask,
    schedule: Mask,
    scheduled: bool,
    smoothing: int,
    tile: Matrix,
    rank_room: Matrix,
    room: int,
    order: Live,
    last_held: Codes,
    out: Floats,
) -> None:
    """Positions and the window go by strip, and the other rows by place among the live strips.

    If there is a `tile`, weights follow ranks, which are made there and never leave the cache.
    """
    scores, labels, exposures, targets = places
    row, whole = members.shape[1] * LINE, _WHOLE / smoothing
    xs, zs, wanted = singles(room), singles(room + row), singles(room + 2 * row)
    window, state = wholes(room + 3 * row), singles(room + 4 * row)
    # Returns that a book earns are fetched as it trades, where there is more time for it.
    inputs = scores, labels, len(out) == 2 or labels[0] != market[0][0]
    for t in range(len(members)):
        if tile.size and t % LANES == 0:
            rank_members(scores, members, t, True, tile, rank_room)
        count, scored, mean, unit = take_scores(
            scores, members, t, last_held, smoothing, state, xs, order
        )
        live = order[:count]
        size, out[0, t] = centre(xs, mean, unit, live, t, inputs, wanted)
        if tile.size:
            size = take_ranks(tile[t % LANES], members, t, live, wanted)
        if exposures[0] and size:
            size = hedge(xs, exposures, live, t, scored, zs, wanted, size)
        # Later listings reorder the assets, and must not change the weights that are reported.
        if targets[0] and size:
            size = exact_size(wanted, count)
        out[1, t] = scored if size else 0
        scale = 1 / size if size else 0.0
        if smoothing > 1:
            oldest = wholes(room + (_ROWS + t % smoothing) * row)
            size = average_in(wanted, scale * whole, live, oldest, window)
            size = exact_size(wanted, count) if targets[0] else size
            scale = 1 / size if size > FLAT * whole else 0.0
        for k in range(count if targets[0] else 0):
            store(targets, live[k], t, wanted[k] * scale)
        if len(out) > 2:
            aim, due = 0.0 if session_ends[t] else scale, schedule[t] or session_ends[t]
            hold(
                t,
                wanted,
                aim,
                live,
                market,
                lane_flags(flags[t].ctypes.data),
                scheduled,
                due,
                state,
                out[2:],
            )
