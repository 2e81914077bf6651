"""Shows the stored reports to a browser, which can read neither a server's folder nor a bucket."""

import os
import re
import secrets
import socket
from collections.abc import Iterable
from html import escape
from typing import Annotated

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import HTMLResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from evoquant_core.errors import EvoQuantError, SettingsError
from evoquant_core.store import Bucket
from evoquant_tasks.site import NAME, SIGN_IN, Site

_FILE = re.compile(r"(?:fit|cycle-([0-9]{1,3}))(?:-opening-([0-9]{1,9}))?\.html")
_POLICY = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:"
    )
}
"""Whoever can write to the store could have put a script there."""
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} · EvoQuantLab</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.6 system-ui, sans-serif; overflow-wrap: anywhere; }}
body {{ margin: 0 auto; padding: 1rem; max-width: 44rem; }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def serve_reports(site: Site, host: str, port: int) -> None:
    """Until it is stopped. It asks for Prefect's user and password."""
    if ":" not in (password := os.environ.get("PREFECT_API_AUTH_STRING", "")):
        raise SettingsError("Set PREFECT_API_AUTH_STRING to the USER:PASSWORD that readers give.")
    try:
        listener = socket.create_server((host, port))
    except OSError as error:
        raise EvoQuantError(f"Cannot listen on {host}:{port}: {error.strerror}.") from None
    uvicorn.Server(uvicorn.Config(_app(site, password), log_level="warning")).run([listener])


def _app(site: Site, password: str) -> FastAPI:
    def signed_in(
        given: Annotated[HTTPBasicCredentials | None, Depends(HTTPBasic(auto_error=False))],
    ) -> None:
        # Prefect's UI takes USER:PASSWORD as one text, so that text is accepted in either box.
        whole = f"{given.username}:{given.password}" if given else ""
        forms = password, f":{password}", f"{password}:", f"{password.partition(':')[0]}:{password}"
        if not any(secrets.compare_digest(whole.encode(), one.encode()) for one in forms):
            raise HTTPException(401)

    app = FastAPI(openapi_url=None, dependencies=[Depends(signed_in)])

    @app.exception_handler(401)
    def unknown_reader(request: Request, error: Exception) -> HTMLResponse:
        page = _page(
            "Sign in to read reports", f"<p>{escape(SIGN_IN)} Reload to try again.</p>", 401
        )
        page.headers["WWW-Authenticate"] = 'Basic realm="EvoQuantLab reports"'
        return page

    @app.exception_handler(404)
    def not_found(request: Request, error: Exception) -> HTMLResponse:
        home = "../" * (request.url.path.count("/") - 1) or "./"
        return _page(
            "There is no such report", f'<p><a href="{home}">See all reports.</a></p>', 404
        )

    @app.exception_handler(EvoQuantError)
    def unreadable(request: Request, error: Exception) -> HTMLResponse:
        return _page("The store cannot be read", f"<p>{escape(str(error))}</p>", 502)

    @app.get("/")
    def index() -> HTMLResponse:
        listed = "".join(_listing(study, _stored(site, study)) for study in site.names())
        return _page("Reports", listed or "<p>There is no study yet. Run create-study.</p>")

    @app.get("/{study}/{file}")
    def report(study: str, file: str) -> HTMLResponse:
        named = re.fullmatch(NAME, study) and _FILE.fullmatch(file)
        if not (named and (page := Bucket(site.location(study)).read(f"reports/{file}"))):
            raise HTTPException(404)
        return HTMLResponse(page, headers=_POLICY)

    return app


def _stored(site: Site, study: str) -> list[re.Match[str]]:
    """A study's reports, the newest first."""
    found = filter(None, map(_FILE.fullmatch, Bucket(site.location(study)).names("reports")))
    return sorted(found, key=lambda one: (int(one[1] or -1), int(one[2] or 0)), reverse=True)


def _listing(study: str, files: Iterable[re.Match[str]]) -> str:
    def link(file: re.Match[str]) -> str:
        title = f"Cycle {file[1]}" if file[1] else "The alpha model, before any search"
        title += f", after opening {file[2]} of the holdout" if file[2] else ""
        return f'<li><a href="{escape(study)}/{file[0]}">{title}</a></li>'

    links = "".join(map(link, files))
    listed = f"<ul>{links}</ul>" if links else "<p>It has no report yet. Run fit or run-cycles.</p>"
    return f"<h2>{escape(study)}</h2>{listed}"


def _page(title: str, body: str, status: int = 200) -> HTMLResponse:
    return HTMLResponse(_PAGE.format(title=title, body=body), status, _POLICY)
