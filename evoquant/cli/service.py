"""Commands that run the product as a service."""

import os
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from evoquant_core.errors import SettingsError
from evoquant_core.protocol import read_overrides
from evoquant_core.report.render.layout import table

from ..output import show, show_json, show_notes
from . import options as opt
from .stopping import Terminated

_Studies = Option(
    metavar="URL", envvar="EVOQUANT_STUDIES", help="The folder or s3:// prefix that holds studies."
)
_Vaults = Annotated[
    str | None,
    Option(
        metavar="URL", envvar="EVOQUANT_VAULTS", help="Holds vaults. By default, each study does."
    ),
]
_Data = Option(metavar="FOLDER", envvar="EVOQUANT_DATA", help="The files that forms may name.")
_Signals = Annotated[
    str | None,
    Option(
        metavar="URL", envvar="EVOQUANT_SIGNALS", help="Receives signals. By default, the vault."
    ),
]
_Nightly = Annotated[
    Path | None, Option(metavar="FILE", help="TOML with a table for each study's nightly run.")
]


def serve(
    studies: Annotated[str, _Studies] = "studies",
    vaults: _Vaults = None,
    data: Annotated[str, _Data] = ".",
    signals: _Signals = None,
    nightly: _Nightly = None,
    port: Annotated[int, Option(min=1, max=65535, help="On 127.0.0.1.")] = 4200,
    home: Annotated[Path, Option(help="For Prefect's database, logs and password.")] = Path(
        ".evoquant"
    ),
    workers: opt.Workers = None,
    ray_address: opt.RayAddress = None,
    reports_port: Annotated[
        int, Option(min=0, max=65535, help="For reports. 0 is the first free from --port + 100.")
    ] = 0,
) -> None:
    """Run a Prefect server, its UI, Ray and the deployments on this machine, until Ctrl-C."""
    from evoquant_deployments.local import serving
    from evoquant_tasks.site import Site

    site = Site(studies, vaults, data, signals, ray_address)
    show(["Starting Prefect and Ray"], stderr=True)
    with (
        suppress(KeyboardInterrupt, Terminated),
        serving(site, nightly, home.resolve(), port, workers, reports_port) as service,
    ):
        show(
            [
                *service.schedules,
                f"Open {service.url}, and sign in with the text of {service.password}",
            ]
        )
        service.watch()
    show(
        ["The service has stopped. Start it again, and repeat any run that was going: it resumes."]
    )


def serve_reports(
    studies: Annotated[str, _Studies],
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 4300,
) -> None:
    """Show stored reports to browsers that give the password in PREFECT_API_AUTH_STRING."""
    from evoquant_deployments import reports
    from evoquant_tasks.site import Site

    reports.serve_reports(Site(studies), host, port)


def deploy(
    studies: Annotated[str, _Studies],
    vaults: _Vaults = None,
    data: Annotated[str | None, _Data] = None,
    signals: _Signals = None,
    nightly: _Nightly = None,
    work_pool: Annotated[str, Option(help="Runs the search.")] = "evoquant-search",
    vault_pool: Annotated[str, Option(help="Runs what touches the vault.")] = "evoquant-vault",
    ray_address: opt.RayAddress = None,
    reports_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            envvar="EVOQUANT_REPORTS_URL",
            help="Where browsers reach `serve-reports`. Runs then link to their reports.",
        ),
    ] = None,
) -> None:
    """Register the deployments with the Prefect server at PREFECT_API_URL.

    Places are as the workers see them. Without --nightly, the schedules stay as they are.
    """
    from evoquant_tasks.environment import PRIVATE, environment
    from evoquant_tasks.site import Site

    if not os.environ.get("PREFECT_API_URL"):
        raise SettingsError("Set PREFECT_API_URL to your Prefect server, or use `evoquant serve`.")
    with environment(PRIVATE):
        from evoquant_deployments.catalogue import Pools, register
        from evoquant_deployments.schedules import check_names, read_schedules

        site = Site(studies, vaults, data, signals, ray_address, reports_url)
        schedules = read_schedules(nightly) if nightly else None
        # This command has no credentials for a bucket, and need not run where the workers do.
        if nightly and schedules and all(Path(one).is_dir() for one in (studies, data or "/")):
            show_notes(check_names(nightly, schedules, site))
        show(register(site, Pools(work_pool, vault_pool), schedules))


def doctor(
    location: Annotated[
        str | None, Argument(metavar="[STUDY]", help="By default, all under --studies.")
    ] = None,
    studies: Annotated[str | None, _Studies] = None,
    vaults: _Vaults = None,
    role: Annotated[
        Literal["search", "vault"], Option(help="Whose credentials this process has.")
    ] = "search",
    ray_address: opt.RayAddress = None,
    settings: opt.SetLlm = None,
    as_json: opt.Json = False,
) -> None:
    """Check the store, the vault's isolation, Prefect, Ray, versions and the model.

    Exits 1 if a check fails. It makes one small call to a model, which the study records.
    """
    from evoquant_deployments.doctor import Installation, examine

    overrides = read_overrides(None, settings or [])
    findings = list(examine(Installation(location, studies, vaults, role, ray_address, overrides)))
    failed = any(finding.state == "fail" for finding in findings)
    if as_json:
        show_json({"ok": not failed, "checks": list(map(asdict, findings))})
    else:
        rows = table("Check", "State", "Finding")
        for one in findings:
            rows.add_row(one.check, one.state, one.detail, style=_STYLES.get(one.state))
        show([rows])
    raise Exit(int(failed))


_STYLES = {"fail": "red", "warn": "yellow", "skip": "dim"}
