"""Ends a command in good order when it is asked to stop."""

import signal


class Terminated(SystemExit):
    """SIGTERM has come. Its code is the one that a shell would report."""


def unwind_on_sigterm() -> None:
    """As on Ctrl-C, so that servers and temporary files are cleared away."""

    def unwind(number: int, _: object) -> None:
        raise Terminated(128 + number)

    signal.signal(signal.SIGTERM, unwind)
