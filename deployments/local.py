"""Runs the whole service on one machine, on loopback."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

from evoquant_core import extensions
from evoquant_core.errors import EvoQuantError
from evoquant_core.store import Bucket
from evoquant_tasks.environment import environment
from evoquant_tasks.janitor import janitor
from evoquant_tasks.prefect_server import came_up, launch, new_password, own_server
from evoquant_tasks.ray_cluster import new_scratch, private_cluster
from evoquant_tasks.services import cores
from evoquant_tasks.site import Site

_SETTINGS = {
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_WORKER_QUERY_SECONDS": "2",
}


@dataclass
class LocalService:
    url: str
    home: Path
    schedules: list[str] = field(default_factory=list)
    _processes: dict[str, subprocess.Popen[bytes]] = field(default_factory=dict)

    @property
    def password(self) -> Path:
        return self.home / "password"

    def start(self, name: str, *arguments: str, program: str = "prefect") -> None:
        with (self.home / f"{name}.log").open("wb") as log:
            self._processes[name] = subprocess.Popen(
                [sys.executable, "-P", "-m", program, *arguments],
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def check(self) -> None:
        for name, process in self._processes.items():
            if process.poll() is not None:
                raise EvoQuantError(f"The {name} has stopped. See {self.home / name}.log.")

    def start_server(self, listener: socket.socket) -> None:
        self._processes["server"] = launch(listener, self.home / "server.log", "lasting")

    def wait_until_up(self) -> None:
        if not came_up(self._processes["server"]):
            raise EvoQuantError(f"Prefect's server did not start. See {self.home}/server.log.")

    def watch(self) -> None:
        while True:
            self.check()
            time.sleep(1)


@contextmanager
def serving(
    site: Site, nightly: Path | None, home: Path, port: int, workers: int | None, reports_port: int
) -> Iterator[LocalService]:
    """A `reports_port` of 0 is the first that is free, from 100 above `port`."""
    site, service = _absolute(site), LocalService(f"http://127.0.0.1:{port}", home)
    listener = _listening_on(port, "--port")
    reports_port = reports_port or _free_from(port + 100)
    _listening_on(reports_port, "--reports-port").close()
    site = replace(site, reports_url=f"http://127.0.0.1:{reports_port}")
    settings = own_server(home, port, _password(service.password)) | _SETTINGS
    settings |= extensions.variable()
    settings["PREFECT_SERVER_UI_STATIC_DIRECTORY"] = str(home / "ui")
    scratch = new_scratch()
    with ExitStack() as stack:
        hand_over = stack.enter_context(janitor(scratch))
        stack.enter_context(environment(settings))
        service.start_server(listener)
        shown = "--studies", site.studies, "--port", str(reports_port)
        service.start("report-server", "serve-reports", *shown, program="evoquant")
        hand_over()
        from .catalogue import QUIET, Pools, register
        from .schedules import check_names, read_schedules

        schedules = read_schedules(nightly) if nightly else None
        warnings = check_names(nightly, schedules, site) if nightly and schedules else []
        if not site.ray_address:
            address = stack.enter_context(private_cluster(scratch, workers or cores()))
            site = replace(site, ray_address=address)
            hand_over()
        service.wait_until_up()
        _bury_the_dead()
        service.schedules = [*register(site, Pools(), schedules), *warnings]
        stack.enter_context(environment(QUIET))
        for pool in Pools():
            service.start(f"{pool}-worker", "worker", "start", "--pool", pool, "--type", "process")
        hand_over()
        yield service


def _absolute(site: Site) -> Site:
    """Flows run in folders of their own."""
    return replace(
        site,
        studies=Bucket(site.studies).url,
        vaults=site.vaults and Bucket(site.vaults).url,
        signals=site.signals and Bucket(site.signals).url,
        data=site.data and str(Path(site.data).expanduser().resolve()),
    )


def _free_from(first: int) -> int:
    for port in chain(range(first, 65536), range(first - 200, 1024, -1)):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    return 0


def _listening_on(port: int, option: str) -> socket.socket:
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise EvoQuantError(f"Cannot use port {port}: {error.strerror}. Give {option}.") from None


def _password(path: Path) -> str:
    """It lasts from one start to the next, and only its owner can read it."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not (path.exists() and path.read_text().strip()):
            with open(path, "w", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                print(new_password(), file=file)
        return path.read_text().strip()
    except OSError as error:
        raise EvoQuantError(f"Cannot use {path}: {error.strerror}. Give --home.") from None


def _bury_the_dead() -> None:
    """Whatever was running when this service last stopped has stopped with it."""
    from prefect import get_client
    from prefect.states import Crashed

    from evoquant_tasks.turns import unfinished

    with get_client(sync_client=True) as client:
        for run in client.read_flow_runs(flow_run_filter=unfinished()):
            why = "The service stopped. Run this again to resume."
            client.set_flow_run_state(run.id, Crashed(message=why), force=True)
