"""`evoquant serve`, through three nights."""

import html
import os
import re
import socket
import subprocess
from contextlib import suppress

import httpx
import psutil
import pytest

from evoquant_core.study.records.exposures import ingestions_of, signal_readings
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.submitting import submit
from live.markets import bars
from orchestration.hook_server import SECRET, receiving
from orchestration.prefect_api import Prefect
from orchestration.watching import stayed_on_loopback, traced
from support import BLIND, BRIEF, EVOQUANT, LENIENT, PLANTED, new_study, wait_until


@pytest.mark.service
def test_nights_on_one_machine(planted, tmp_path):
    settings = BLIND | LENIENT | {"task.max_cycles": 1, "books.kinds": ["equal_weight"]}
    study = new_study(tmp_path / "studies/one", bars(planted.prices, stop=580), settings)
    submit(study, {PLANTED: ""})
    new_study(tmp_path / "studies/two", planted.prices, BRIEF)
    feed = bars(planted.prices, 570)
    feed.to_csv(tmp_path / "latest.csv", index=False)
    feed.loc[0, "volume"] *= 2
    feed.to_csv(tmp_path / "restated.csv", index=False)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = traced(tmp_path / "trace", EVOQUANT, "serve", "--port", str(port), "--workers", "1")

    with receiving() as (url, told):
        environment = {**os.environ, "EVOQUANT_WEBHOOK_URL": url, "COLUMNS": "300"}
        tracer = psutil.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE)
        try:
            assert any(line.startswith(b"Open http://127.0.0.1") for line in tracer.stdout)
            password = tmp_path / ".evoquant/password"
            prefect = Prefect(f"http://127.0.0.1:{port}", password.read_text().strip())
            night = prefect.start("nightly", study="one")
            wait_until(lambda: "generations" in night.log() or night.ended(), pause=0.5)
            submitted = prefect.submit_many("calibrate", 80, study="two")
            first = night.ends()
            assert f"#### {PLANTED}" in html.unescape(night.artifacts()["one-submitted"])
            assert [run["name"] for run in prefect.runs("cycle")] == ["one: cycle 0"]
            link = re.search(r"\((http.*)\)", night.artifacts()["one-report"])[1]
            with httpx.Client(auth=tuple(prefect.password.split(":")), trust_env=False) as reader:
                assert "1 factor admitted" in reader.get(link).text
                assert reader.get(link, auth=("evoquant", "wrong")).status_code == 401
                unknown = reader.get(link, auth=None)
                assert (unknown.status_code, "sign in once more" in unknown.text) == (401, True)
                assert reader.get(link, auth=("", prefect.password)).is_success
                root = link.removesuffix("one/cycle-0.html")
                assert 'href="one/cycle-0.html"' in reader.get(root).text
                assert reader.get(root, auth=None).status_code == 401
                for other in ("cycle-9.html", "..%2Fcommits%2F00000000", "vault"):
                    assert reader.get(link.replace("cycle-0.html", other)).is_client_error
            second = prefect.start("nightly", study="one", data="latest.csv", roll=True).ends()
            third = prefect.start("nightly", study="one", data="restated.csv").ends("Failed")
            assert (
                (fit := prefect.start("fit", study="two")).ends().startswith("The alpha model pays")
            )
            assert "Next: Once you have finished" in html.unescape(fit.artifacts()["two-answer"])
            assert "Break-even" in fit.artifacts()["two-alpha-model"]
            assert "/two/fit.html" in fit.artifacts()["two-report"]
            mistaken = prefect.start("create-study", study="new", data="latest.csv", units=["x"])
            reason = mistaken.ends("Failed")
            logged = wait_until(mistaken.log, pause=0.5).splitlines()
            tracer.children()[0].terminate()
            farewell = tracer.stdout.read().decode()
            assert tracer.wait(60) == 0
        finally:
            with suppress(psutil.NoSuchProcess):
                for process in [*tracer.children(recursive=True), tracer]:
                    process.kill()

    assert len(submitted) == 80
    assert reason == """The field "units" takes NAME=UNIT, such as eps=price, not 'x'."""
    assert logged[0] == reason
    assert farewell.startswith("The service has stopped.")
    assert "1 new factor(s) admitted in cycle 0" in first
    assert "one has used its 1 cycle(s). A roll takes 96 more bar(s). Signals of" in second
    assert f"{feed['symbol'][0]} on {feed['timestamp'][0]:%Y-%m-%d}: its volume" in third
    assert [body["event"] for body in told] == ["admission", "warning", "failure"]
    assert "the feed is stale" in told[1]["text"]
    assert told[0]["factors"][0]["expression"] == PLANTED
    study = StudyStore.open(study.location)
    assert (study.completed, len(ingestions_of(study)), len(signal_readings(study))) == (1, 1, 2)
    assert len(list((tmp_path / "studies/one/vault/signals").iterdir())) == 2
    assert stayed_on_loopback(tmp_path / "trace")
    assert password.stat().st_mode & 0o077 == 0
    kept = [*password.parent.glob("*.log"), *password.parent.glob("prefect.db*")]
    assert [path.name for path in kept if SECRET.encode() in path.read_bytes()] == []
