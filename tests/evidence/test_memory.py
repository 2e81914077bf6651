"""The checks' memory does not grow with the references or the library."""

import tracemalloc

from evidence.finalists import SHAPE, context_on, market, verdicts_on

MATRIX = 4 * SHAPE[0] * 32
FORMULAS = ["a", "b", "junk", "add(a, b)", "add(a, junk)"]


def judged(references, cache_mb):
    known = [f"ts_mean(junk, {window})" for window in range(2, 2 + references)]
    context = context_on(market(), {"evidence.references": known, "compute.cache_mb": cache_mb})
    tracemalloc.start()
    try:
        return verdicts_on(context, *FORMULAS), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_cache_bounds_what_is_kept_and_changes_no_verdict():
    judged(5, 0)  # loads the kernels
    (_, few), (bounded, many), (cached, all_kept) = judged(5, 0), judged(65, 0), judged(65, 100)
    assert many < few + 5 * MATRIX
    assert all_kept > few + 30 * MATRIX
    assert bounded == cached
    assert any(verdict.outcome == "admitted" for verdict in cached)
