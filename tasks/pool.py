"""An executor over Ray actors, which grows and shrinks with the cluster.

The pool asks Ray for as many actors as the work can use, and gives work to those that have started.
The others wait as demand, which is what an autoscaler reads. Unlike a request to the autoscaler
itself, that overrides nobody else's and ends with the driver.
"""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import ray
from ray import exceptions

from evoquant_core import extensions
from evoquant_core.errors import EvoQuantError
from evoquant_core.executor import Context, Item, Result
from evoquant_core.progress import OutOfTimeError

from .parcels import Packer
from .worker import Build, Worker, build

_QUEUED = 2
"""Calls per actor: the second waits its turn, so that the actor is never idle."""
_ATTEMPTS = 4
_SLOW = 10
"""A call that has taken so many times the slowest finished one is also given to an idle actor."""
_EMPTY_CLUSTER = 900
"""Seconds for an autoscaler to bring a first node."""
_LOST = (exceptions.RayActorError, exceptions.OutOfMemoryError, exceptions.ObjectLostError)

_log = logging.getLogger("evoquant")


@dataclass(eq=False)
class _Actor:
    actor: Any
    greeting: Any
    """None once the actor has answered it."""
    calls: deque[tuple[Any, int]] = field(default_factory=deque)
    since: float = field(default_factory=time.monotonic)
    """When it began its first call, or was last wanted."""


@dataclass
class _Job:
    submit: Callable[[Any, int], Any]
    size: int
    waiting: deque[int]
    results: dict[int, Any] = field(default_factory=dict)
    deaths: Counter[int] = field(default_factory=Counter)
    slowest: float = 0


class RayPool:
    def __init__(self, most: int, deadline: float = math.inf, patience: float = 60) -> None:
        """Past the `deadline`, it waits for no worker. `patience` is the seconds that an actor may
        be surplus, and that a call may take before it can count as slow.
        """
        self._most, self._deadline, self._patience = most, deadline, patience
        self._actor_class: Any = ray.remote(num_cpus=1)(Worker)
        self._extensions = list(extensions.available().values())
        self._hands: list[_Actor] = []
        self._packer = Packer()
        self._context: object = None
        self._reference: Any = None
        self.processors: set[str] = set()

    @property
    def width(self) -> int:
        return max(len(self._ready()), 1)

    def map(
        self, work: Callable[[Context, Item], Result], context: Context, items: Sequence[Item]
    ) -> list[Result]:
        """A lost or slow call is made again. Each item has one result."""
        if context is not self._context or self._reference is None:
            # The last context goes only now, so that this one can share its arrays.
            self._reference, self._context = self._packer.put(context), context
            self._packer.forget_unused()

        def submit(actor: Any, index: int) -> Any:
            return actor.run.remote(work, [self._reference], items[index])

        job = _Job(submit, len(items), deque(range(len(items))))
        try:
            self._work(job)
        except SystemError as error:
            # Ray wraps what a signal's handler raises, which is how Prefect ends a run.
            raise error.__cause__ or error from None
        finally:
            # After an error too, or the next job would get this one's answers.
            for hand in [hand for hand in self._hands if hand.calls]:
                self._dismiss(hand)
        return [job.results[index] for index in range(job.size)]

    def _work(self, job: _Job) -> None:
        staffed = noted = time.monotonic()
        while len(job.results) < job.size:
            self.staff(job.size - len(job.results))
            self._hand_out(job)
            self._collect(job)
            if self._ready():
                staffed = noted = time.monotonic()
            elif time.monotonic() - noted > self._patience:
                noted = time.monotonic()
                self._wait_on(noted - staffed)

    def staff(self, items: int) -> None:
        """Hires for so many items, and lets go of actors that have long been surplus."""
        wanted, now = min(items, self._most), time.monotonic()
        while len(self._hands) < wanted:
            actor = self._actor_class.remote()
            self._hands.append(_Actor(actor, actor.greet.remote(self._extensions)))
        self._hands.sort(key=lambda hand: hand.greeting is not None)
        for place, hand in enumerate(list(self._hands)):
            if hand.calls:
                continue
            # One more stands by, in case a call turns out to be slow.
            if place <= wanted:
                hand.since = now
            elif now - hand.since > self._patience:
                self._dismiss(hand)

    def close(self) -> None:
        """Ray Client would keep the CPUs for half a minute, in case its driver comes back."""
        for hand in list(self._hands):
            self._dismiss(hand)

    def _ready(self) -> list[_Actor]:
        return [hand for hand in self._hands if hand.greeting is None]

    def _hand_out(self, job: _Job) -> None:
        ready = self._ready()
        for depth in range(_QUEUED):
            for hand in (hand for hand in ready if len(hand.calls) == depth):
                # The last items wait for whoever is free first.
                if len(job.waiting) > depth * len(ready):
                    self._give(hand, job.waiting.popleft(), job)
        limit = time.monotonic() - max(self._patience, _SLOW * job.slowest)
        timely = {i for hand in ready if hand.since > limit for _, i in hand.calls}
        out = dict.fromkeys(index for hand in ready for _, index in hand.calls)
        slow = [index for index in out if index not in timely and index not in job.results]
        for hand, index in zip([hand for hand in ready if not hand.calls], slow, strict=False):
            self._give(hand, index, job)

    def _give(self, hand: _Actor, index: int, job: _Job) -> None:
        if not hand.calls:
            hand.since = time.monotonic()
        hand.calls.append((job.submit(hand.actor, index), index))

    def _collect(self, job: _Job) -> None:
        awaited = {hand.calls[0][0]: hand for hand in self._hands if hand.calls}
        awaited |= {hand.greeting: hand for hand in self._hands if hand.greeting is not None}
        done, rest = ray.wait(list(awaited), timeout=1)
        if done and len(rest) > 1:
            done += ray.wait(rest, num_returns=len(rest), timeout=0)[0]
        for reference in done:
            hand = awaited[reference]
            try:
                answer = ray.get(reference)
            except exceptions.RayTaskError as error:
                raise (error.cause if hand.calls else _unfit(error)) from error
            except _LOST as error:
                if getattr(error, "actor_init_failed", False):
                    raise _unfit(error) from error
                self._mourn(hand, job)
            else:
                if hand.calls:
                    job.results.setdefault(hand.calls.popleft()[1], answer)
                    job.slowest = max(job.slowest, time.monotonic() - hand.since)
                else:
                    self._welcome(hand, answer)
                hand.since = time.monotonic()

    def _welcome(self, hand: _Actor, theirs: Build) -> None:
        if theirs.versions != build().versions:
            raise EvoQuantError(
                f"A Ray node has {theirs.versions}, and this process {build().versions}. Install "
                "the same everywhere; the study then resumes."
            )
        self.processors.add(theirs.processor)
        hand.greeting = None

    def _mourn(self, hand: _Actor, job: _Job) -> None:
        lost = [index for _, index in hand.calls if index not in job.results]
        job.deaths.update(lost[:1])
        if lost and job.deaths[lost[0]] == _ATTEMPTS:
            raise EvoQuantError(
                f"A Ray worker died {_ATTEMPTS} times on the same work, most likely for "
                "want of memory. Run again with fewer --workers; the study resumes."
            )
        job.waiting.extendleft(reversed(lost))
        self._dismiss(hand)

    def _dismiss(self, hand: _Actor) -> None:
        if ray.is_initialized():  # or the cluster has gone, and its actors with it
            ray.kill(hand.actor)
        self._hands.remove(hand)

    def _wait_on(self, seconds: float) -> None:
        if time.monotonic() > self._deadline:
            raise OutOfTimeError
        if seconds > _EMPTY_CLUSTER and not ray.cluster_resources().get("CPU"):
            raise EvoQuantError(
                f"The Ray cluster has had no CPU for {seconds / 60:.0f} minutes. Add a worker node "
                "and run again; the study resumes."
            )
        _log.warning("No Ray worker has been free for %.0f s. Waiting for one.", seconds)


def _unfit(error: Exception) -> EvoQuantError:
    return EvoQuantError(
        f"A Ray node cannot start EvoQuantLab's worker ({str(error).strip().splitlines()[-1]}). "
        "Install the same release on every node; `doctor` checks them."
    )
