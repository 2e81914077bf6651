"""The store and the vault, under this process's credentials."""

from collections.abc import Iterator
from pathlib import Path

from evoquant_core.errors import AccessError
from evoquant_core.store import Bucket

from .findings import Finding, Patient

_PROBE = ".doctor"
"""The only file that is written, and the only one whose deletion is tried."""


def check_store(patient: Patient) -> Iterator[Finding]:
    if not (location := patient.study or patient.studies):
        yield Finding("store", "skip", "Name a study, or give --studies.")
        return
    count, bucket = len(patient.opened), Bucket(location)
    bucket.create(_PROBE, b"first")
    if bucket.create(_PROBE, b"second") or bucket.read(_PROBE) != b"first":
        detail = "ignores conditional writes, so two runs could fork a study. Use another."
        yield Finding("store", "fail", f"{location} {detail}")
        return
    yield Finding(
        "store", "ok", f"{location} has {count} study(ies), and creates a name only once."
    )
    try:
        bucket.remove(_PROBE)
    except AccessError:
        yield Finding("store", "ok", "These credentials cannot delete.")
    else:
        if not bucket.local:
            yield Finding("store", "warn", "These credentials can delete. infra/ has a policy.")


def check_vault(patient: Patient) -> Iterator[Finding]:
    """Each study's sealed holdout by name, since a policy can refuse a listing and allow that."""
    apart: dict[str, str | None] = {patient.vaults: None} if patient.vaults else {}
    inside = 0
    for charter in (study.charter() for study in patient.opened):
        inside += charter.vault is None
        apart |= {charter.vault: charter.sealed} if charter.vault else {}
    if inside:
        detail = "hold their own vault, which whoever runs the search can read. See `init --vault`."
        yield Finding("vault", "warn", f"{inside} study(ies) {detail}")
    if not apart:
        yield from [] if inside else [Finding("vault", "skip", "Name a study, or give --vaults.")]
        return
    reached = {url: _reaches(Bucket(url), sealed) for url, sealed in apart.items()}
    if patient.role == "vault":
        shut = [url for url, readable in reached.items() if not readable]
        if shut:
            yield Finding("vault", "fail", f"These credentials cannot read {', '.join(shut)}.")
        else:
            yield Finding("vault", "ok", f"These credentials can read {len(apart)} vault(s).")
    elif exposed := [url for url, readable in reached.items() if readable]:
        detail = (
            "The search must not: give it others, or use --role vault if these are the vault's."
        )
        yield Finding("vault", "fail", f"These credentials can read {', '.join(exposed)}. {detail}")
    else:
        yield Finding("vault", "ok", f"These credentials cannot read any of {len(apart)} vault(s).")


def _reaches(vault: Bucket, sealed: str | None) -> bool:
    try:
        if sealed:
            return vault.read(f"objects/{sealed}") is not None
        return bool(vault.names("")) or not vault.local or Path(vault.url).is_dir()
    except AccessError:
        return False
