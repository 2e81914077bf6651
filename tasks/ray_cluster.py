"""A private Ray node on loopback, or a cluster that the user names."""

import logging
import os
import secrets
import signal
import site
import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from evoquant_core.errors import EvoQuantError

from .environment import environment

_DEEPEST_PARENT = 18
"""Ray puts sockets some 70 characters below its folder, and a socket's path has at most 107."""


def new_scratch() -> Path:
    """A private temporary folder whose path is short enough for Ray."""
    parent = tempfile.gettempdir()
    return Path(
        tempfile.mkdtemp("", "evoquant-", parent if len(parent) <= _DEEPEST_PARENT else "/tmp")
    )


@contextmanager
def private_cluster(scratch: Path, workers: int) -> Iterator[str]:
    """Yields its address. Child processes can join it until the block ends."""
    with on_loopback():
        import ray

        try:
            with private_nodes(scratch), _keeping_sigterm():
                ray.init(
                    address="local",
                    num_cpus=workers,
                    num_gpus=0,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                    _temp_dir=str(scratch),
                )
            yield ray.get_runtime_context().gcs_address
        finally:
            ray.shutdown()


def on_loopback() -> AbstractContextManager[None]:
    """Import Ray inside. It then binds to loopback, and looks up no outward address."""
    return environment(
        {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_ADDRESS": None,
        }
    )


@contextmanager
def private_nodes(scratch: Path) -> Iterator[None]:
    """Nodes that start inside run only what actors need, and stop at once.

    `ray.init` has no option for that, and would start and wait for three more Python processes.
    """
    from ray._private import node

    class LeanNode(node.Node):
        def start_monitor(self) -> None:
            """Nothing scales a private cluster."""

        def start_log_monitor(self) -> None:
            """No actor's log is passed to the driver."""

        def start_api_server(self, **_: Any) -> None:
            """With no dashboard, this process would only report Ray's usage."""
            self._webui_url = ""

        def kill_all_processes(self, *_: Any, **__: Any) -> None:
            """They hold nothing that must be saved."""
            super().kill_all_processes(check_alive=False, allow_graceful=False)

    usual, node.Node = node.Node, LeanNode  # type: ignore[misc]
    try:
        with environment(_private_home(scratch)):
            yield
    finally:
        node.Node = usual  # type: ignore[misc]


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """Ray's own handler would print a stack dump, and exit with code 15."""
    ours = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if ours is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, ours)


@contextmanager
def joined_cluster(address: str) -> Iterator[None]:
    """`ray://HOST:PORT` from anywhere, or the head's `HOST:PORT` from one of its nodes."""
    _knock(address)
    import grpc
    import ray

    try:
        try:
            _connect(address)
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            cause = (str(error).strip() or type(error).__name__).splitlines()[-1][:300]
            raise EvoQuantError(
                f"Cannot join the Ray cluster at {address}: {cause.rstrip('.')}. Check "
                "RAY_AUTH_MODE and RAY_AUTH_TOKEN, and that it runs this Ray and Python. From "
                "outside the cluster, use ray://HOST:10001."
            ) from None
        yield
    except Exception as error:
        # What Ray raises depends on which call finds the connection closed.
        broken = isinstance(error, ConnectionError | grpc.RpcError | ray.exceptions.RpcError)
        if isinstance(error, EvoQuantError) or (ray.is_initialized() and not broken):
            raise
        raise EvoQuantError(
            f"The Ray cluster at {address} has gone. Run again once it is back; the study resumes."
        ) from None
    finally:
        ray.shutdown()


def _connect(address: str, attempts: int = 3) -> None:
    """Ray Client's server forks a process for each driver, which now and then dies at birth."""
    import ray

    try:
        with _keeping_sigterm():
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
    except ConnectionAbortedError:
        if attempts == 1:
            raise
        ray.shutdown()
        _connect(address, attempts - 1)


def _knock(address: str) -> None:
    """Ray itself would try a dead address for minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if parts.scheme not in ("", "ray") or not (parts.hostname and parts.port) or parts.username:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise EvoQuantError("A Ray address is ray://HOST:PORT or HOST:PORT.") from None
    except OSError as error:
        raise EvoQuantError(
            f"Cannot reach the Ray cluster at {address}: {error}. Start it, or give no address "
            "to use a private one."
        ) from None


def _private_home(scratch: Path) -> dict[str, str]:
    """Ray's head probes the cloud metadata address unless it finds this file in its home."""
    home = scratch / "home"
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        # Workers still need the user's packages and compiled kernels.
        "PYTHONUSERBASE": site.getuserbase(),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
    }
