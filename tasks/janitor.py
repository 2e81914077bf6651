"""Clears up after a run however it ends, even by SIGKILL.

Run as a module, this file is the janitor: it reads process ids from a pipe, and when the pipe
closes it ends those processes and theirs, and removes the scratch folder. Left alone, Ray's agents
would outlive a killed driver by a minute.
"""

import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def janitor(scratch: Path) -> Iterator[Callable[[], None]]:
    """Yields a function that hands over every process started since the block began."""
    command = [sys.executable, "-P", "-m", __name__, str(scratch)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True, start_new_session=True) as own:
        known = set(psutil.Process().children(recursive=True))

        def hand_over() -> None:
            for process in set(psutil.Process().children(recursive=True)) - known:
                print(process.pid, file=own.stdin, flush=True)
                known.add(process)

        yield hand_over


def _clear_up(scratch: str) -> None:
    # psutil notes when each process began, and never signals another that has reused its id.
    processes = []
    for line in sys.stdin:
        with suppress(psutil.Error):
            processes.append(psutil.Process(int(line)))
    for process in list(processes):
        with suppress(psutil.Error):
            processes += process.children(recursive=True)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    _clear_up(sys.argv[1])
