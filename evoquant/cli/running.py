"""Long work, with its progress shown, in this process or under Prefect and Ray."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from .output import progress_bars, show

if TYPE_CHECKING:
    from evoquant_core.study import Study
    from evoquant_tasks.services import Crew


def crew_for(study: "Study", workers: int | None, address: str | None) -> "Crew":
    from evoquant_tasks.services import Crew

    if not address and os.environ.get("RAY_ADDRESS"):
        show(["RAY_ADDRESS is not used. To join that cluster, give --ray-address."], stderr=True)
    return Crew.of(study.protocol(0), workers, address)


@contextmanager
def under_prefect(crew: "Crew") -> Iterator[None]:
    """Import flows inside it: Prefect reads its settings when it is first imported."""
    from evoquant_tasks.services import services

    with progress_bars("Starting Prefect and Ray") as observe, services(crew) as pool:
        from evoquant_flows import Runtime, running_on

        with running_on(Runtime(pool, observe)):
            yield
