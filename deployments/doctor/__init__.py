"""Checks that this process can do its part of the service, and no more than its part."""

from collections.abc import Iterator

from evoquant_core.errors import EvoQuantError
from evoquant_tasks.environment import PRIVATE, environment

from .findings import Finding, Patient
from .servers import check_model, check_prefect, check_ray
from .storage import check_store, check_vault

__all__ = ["Finding", "Patient", "examine"]

_CHECKS = {
    "store": check_store,
    "vault": check_vault,
    "prefect": check_prefect,
    "ray": check_ray,
    "model": check_model,
}


def examine(patient: Patient) -> Iterator[Finding]:
    """A failed check does not stop the others."""
    with environment(PRIVATE):
        for name, check in _CHECKS.items():
            try:
                yield from check(patient)
            except EvoQuantError as error:
                yield Finding(name, "fail", str(error))
