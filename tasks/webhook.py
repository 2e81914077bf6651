"""Tells an operations team of admissions and failures."""

import logging
import os
import time

import httpx

VARIABLE = "EVOQUANT_WEBHOOK_URL"
"""Such a URL is often a key, so it is no parameter and reaches no log."""
_PAUSES = (0, 1, 5)

_log = logging.getLogger("evoquant")


def notify(event: str, study: str, text: str, **details: object) -> None:
    """A webhook that fails is logged, and fails no run."""
    if not (url := os.environ.get(VARIABLE)):
        return
    # Chat services read <...> in `text` as a mention or a link.
    inert = f"{study}: {text}".replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    logging.getLogger("httpx").setLevel(logging.WARNING)
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            body = {"event": event, "study": study, "text": inert, **details}
            status = httpx.post(url, json=body, timeout=10).status_code
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            problem = type(error).__name__
            continue
        if httpx.codes.is_success(status):
            return
        problem = f"status {status}"
    _log.warning("The webhook at %s was not told of this %s: %s.", VARIABLE, event, problem)
