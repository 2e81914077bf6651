import os
import shlex
import sys
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pytest
from curl_cffi.requests import Session

from evoquant.cli import main
from fetch.stand_ins import BinanceArchive, YahooFinance


class Run(NamedTuple):
    code: int
    out: str
    errors: str

    @property
    def refusal(self):
        assert (self.code, self.out) == (2, "")
        return self.errors.splitlines()[-1]

    def bars(self, symbol):
        assert self.code == 0, self.errors
        return pd.read_parquet(f"out/{symbol}.parquet").set_index("timestamp")


@pytest.fixture(autouse=True)
def _direct(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("evoquant_core.fetch.failures.PAUSES", (0, 0))


@pytest.fixture(autouse=True)
def archive(monkeypatch):
    """Like `yahoo`, it is there for every test, so that none can reach the real service."""
    with BinanceArchive() as server:
        monkeypatch.setattr("evoquant_core.fetch.archive.FILES", server.url)
        monkeypatch.setattr("evoquant_core.fetch.archive.LISTING", f"{server.url}/bucket")
        yield server


@pytest.fixture(scope="session")
def yfinance(tmp_path_factory):
    import yfinance

    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yfinance")))
    return yfinance


@pytest.fixture(autouse=True)
def yahoo(monkeypatch, yfinance):
    send = Session.request

    def diverted(session, method, url, *args, **options):
        return send(session, method, f"{server.url}/{url.partition('://')[2]}", *args, **options)

    with YahooFinance() as server:
        monkeypatch.setattr(Session, "request", diverted)
        yield server
    for symbol in server.stocks:
        yfinance.cache.get_tz_cache().store(symbol, None)


@pytest.fixture(autouse=True)
def set_clock(monkeypatch):
    def to(moment):
        now = datetime.fromisoformat(f"{moment}+00:00")
        monkeypatch.setattr("evoquant_core.fetch.scope.now", lambda: now)

    to("2025-06-20 12:00")
    return to


@pytest.fixture
def fetch(capsys, monkeypatch, tmp_path):
    """Runs `evoquant fetch` in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(words, start="2024-01-01", end="2024-01-31", out="out"):
        pins = ["--start", start, "--end", end, "--out", out]
        monkeypatch.setattr(sys, "argv", ["evoquant", "fetch", *shlex.split(words), *pins])
        with pytest.raises(SystemExit) as exit_:
            main()
        return Run(exit_.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def contents():
    return lambda out="out": {x.name: x.read_bytes() for x in Path(out).glob("[!.]*")}
