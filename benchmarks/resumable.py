"""Runs many studies on all cores, keeping each outcome as a line of a file."""

import argparse
import json
from collections.abc import Callable, Mapping
from functools import partial
from multiprocessing import Pool
from pathlib import Path
from typing import TypeVar

from evoquant_core.protocol import Document

Design = TypeVar("Design", bound=tuple)
Outcome = TypeVar("Outcome", bound=Document)


def outcomes(
    path: Path,
    studies: Mapping[Design, int],
    run: Callable[[Design, int], Outcome] | None,
    kind: type[Outcome],
) -> dict[Design, dict[int, Outcome]]:
    """By design and number. It runs those that the file lacks, unless `run` is None."""
    path.touch()
    results: dict[Design, dict[int, Outcome]] = {design: {} for design in studies}
    for design, number, outcome in map(json.loads, path.read_text().splitlines()):
        results[tuple(design)][number] = kind.model_validate(outcome)
    left = [(d, n) for d, count in studies.items() for n in range(count) if n not in results[d]]
    left.sort(key=lambda case: case[1] / studies[case[0]])  # a part-run file covers every design
    with Pool() as pool, path.open("a") as file:
        for design, number, outcome in pool.imap_unordered(partial(_one, run), left if run else []):
            results[design][number] = outcome
            print(json.dumps([design, number, outcome.model_dump()]), file=file, flush=True)
    return results


def from_command_line(
    about: str | None,
    studies: Mapping[Design, int],
    run: Callable[[int, Design, int], Outcome],
    kind: type[Outcome],
) -> dict[Design, dict[int, Outcome]]:
    """`run` takes the seed first."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("results", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="use another to tune anything")
    parser.add_argument("--report", action="store_true", help="show what is there; run nothing")
    given = parser.parse_args()
    return outcomes(
        given.results, studies, None if given.report else partial(run, given.seed), kind
    )


def _one(
    run: Callable[[Design, int], Outcome], case: tuple[Design, int]
) -> tuple[Design, int, Outcome]:
    return *case, run(*case)
