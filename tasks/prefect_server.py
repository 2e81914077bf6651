"""Starts a private Prefect server on loopback."""

import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from evoquant_core.errors import EvoQuantError

from .environment import PRIVATE, environment

READY = b"ready\n"
DATABASE_URL = "PREFECT_SERVER_DATABASE_CONNECTION_URL"
_ONE_OFF = dict.fromkeys(
    (
        "PREFECT_SERVER_UI_ENABLED",
        "PREFECT_LOGGING_TO_API_ENABLED",
        "PREFECT_SERVER_DATABASE_MIGRATE_ON_START",
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED",
        "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED",
        "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED",
    ),
    "false",
)
"""Nobody watches a single run's server, and its database goes when the run ends."""


@contextmanager
def prefect_server(scratch: Path) -> Iterator[Callable[[], None]]:
    """Uses `PREFECT_API_URL` if it is set, and otherwise starts a server for one run.

    Yields a function that waits until the server is up, so that other things can start meanwhile.
    """
    quiet = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "CRITICAL"}
    if url := os.environ.get("PREFECT_API_URL"):
        with environment(quiet):
            check_reachable(url)
            yield lambda: None
        return

    log, listener = scratch / "prefect.log", socket.create_server(("127.0.0.1", 0))
    settings = own_server(scratch / "prefect", listener.getsockname()[1], new_password())
    with environment(settings | quiet | _ONE_OFF), launch(listener, log, "one-off") as server:

        def wait() -> None:
            if not came_up(server):
                raise EvoQuantError(
                    "The embedded Prefect server did not start; --in-process needs none. "
                    f"It said: {log.read_text(errors='replace')[-600:]}"
                )

        try:
            yield wait
        finally:
            server.kill()


def launch(
    listener: socket.socket, log: Path, kind: Literal["one-off", "lasting"]
) -> subprocess.Popen[bytes]:
    """Starts a server with the environment's settings, and hands the `listener` over to it."""
    with listener, log.open("wb") as errors:
        return subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                f"{__package__}.prefect_app",
                str(listener.fileno()),
                kind,
            ],
            cwd=log.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            pass_fds=[listener.fileno()],
            start_new_session=True,
        )


def came_up(server: subprocess.Popen[bytes]) -> bool:
    """Waits until it answers requests, or has ended."""
    return server.stdout is not None and READY in server.stdout


def new_password() -> str:
    return f"evoquant:{secrets.token_hex(16)}"


def own_server(home: Path, port: int, password: str) -> dict[str, str | None]:
    """None of the user's own Prefect settings, such as a database or a proxy, may apply to it."""
    return {
        **dict.fromkeys(name for name in os.environ if name.startswith("PREFECT_")),
        **PRIVATE,
        "PREFECT_HOME": str(home),
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_API_AUTH_STRING": password,
        "PREFECT_SERVER_API_AUTH_STRING": password,
        DATABASE_URL: f"sqlite+aiosqlite:///{home}/prefect.db",
        "PREFECT_SERVER_DATABASE_TIMEOUT": "60",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        **dict.fromkeys(("no_proxy", "NO_PROXY"), f"127.0.0.1,{os.environ.get('no_proxy', '')}"),
    }


def check_reachable(url: str) -> None:
    import httpx
    from prefect import get_client

    with get_client(sync_client=True) as client:
        shown = url.rpartition("@")[2]
        if (error := client.api_healthcheck()) is not None:
            raise EvoQuantError(
                f"Cannot reach the Prefect server at PREFECT_API_URL, {shown} "
                f"({type(error).__name__}). Start it, or unset the variable to use a private one."
            )
        try:
            client.read_flows(limit=1)
        except httpx.HTTPStatusError as refusal:
            raise EvoQuantError(
                f"The Prefect server at {shown} answers {refusal.response.status_code}. Check "
                "that the URL ends in /api, and PREFECT_API_AUTH_STRING or PREFECT_API_KEY."
            ) from None
