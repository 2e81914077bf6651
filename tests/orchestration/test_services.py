"""The installed program under real Prefect and Ray."""

import ipaddress
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from evoquant_core.study import Study
from model_server import Say, ideas, patch
from support import EVOQUANT, command, finished_study, new_study, program

SIZE = {"search.population": 80, "search.generations": 4, "evidence.seeds": 1}
SIZE |= {"nulls.count": 3, "nulls.max": 4, "admission.level": 0.2}


@pytest.fixture(scope="module")
def head(planted, tmp_path_factory):
    """Of two cycles in this process. It hashes every trial, verdict and book."""
    folder = tmp_path_factory.mktemp("reference")
    study = finished_study(folder, planted.prices, cycles=2, overrides=SIZE)
    assert study.record(1).books
    return study.history.head


@pytest.fixture
def study(planted, tmp_path):
    return new_study(tmp_path / "study", planted.prices, SIZE).location


@pytest.fixture
def driver(study):
    """A run that has committed two generations of its first four, and all that it started."""
    # A shell has its background jobs ignore Ctrl-C, and a child would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    run = psutil.Popen([EVOQUANT, "run", study, "--cycles", "2", "--workers", "2"])
    signal.signal(signal.SIGINT, before)
    family = []
    try:
        wait_until(lambda: len(Study(study).history.stored()) > 2 or run.poll() is not None)
        run.suspend()
        family = run.children(recursive=True)
        yield run, family
    finally:
        for process in [run, *family]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run.wait()


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.01)


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def test_one_worker_gives_the_same_study_from_a_folder_with_clashing_names(study, head, tmp_path):
    for name in ("tasks", "flows"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "home").mkdir()
    environment = {"PYTHONHASHSEED": "7", "HOME": str(tmp_path / "home")}
    result = command("run", study, "--cycles", 2, "--workers", 1, cwd=tmp_path, **environment)
    assert result.returncode == 0, result.stderr
    assert Study.open(study).history.head == head
    assert not list((tmp_path / "home").iterdir())


def contacted(trace, *arguments):
    """The addresses that a command uses."""
    calls = "trace=connect,bind,sendto,sendmsg,sendmmsg"
    watch = [program("strace"), "-f", "--seccomp-bpf", "-s", "0", "-e", calls, "-o", trace]
    # strace returns only once every process that the run started has ended.
    subprocess.run([*watch, EVOQUANT, *arguments], check=True, timeout=300)
    found = re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', trace.read_text())
    return {ipaddress.ip_address(text.removeprefix("::ffff:")) for text in found}


def test_two_workers_give_the_same_study_and_stay_on_loopback(study, head, tmp_path):
    addresses = contacted(tmp_path / "trace", "run", study, "--cycles", "2", "--workers", "2")
    assert Study.open(study).history.head == head
    assert {address.is_loopback for address in addresses} == {True}


def test_a_flow_with_a_model_contacts_that_model_alone(study, server, tmp_path):
    server.says("Ideas", Say(ideas("ts_rank(beta_60, 7)"), usage=None))
    server.says("Changes", {"patches": [patch()]})
    settings = [f"--set={key}={value}" for key, value in server.settings.items()]
    addresses = contacted(tmp_path / "trace", "run", study, "--workers", "1", *settings)
    assert {address.is_loopback for address in addresses} == {True}
    assert Study.open(study).protocol(1).search.immigrants == 0.3


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_killed_run_leaves_no_process_and_resumes_to_the_same_study(study, head, driver, ending):
    run, family = driver
    run.send_signal(ending)
    run.resume()
    assert run.wait(120) != 0
    assert len(family) > 4
    wait_until(lambda: not any(map(alive, family)), seconds=30)
    assert Study.open(study).completed < 2
    assert command("run", study, "--cycles", 2, "--in-process").returncode == 0
    assert Study.open(study).history.head == head


def test_dead_workers_lose_and_double_no_trial(study, head, driver):
    run, family = driver
    workers = [p for p in family if alive(p) and " ".join(p.cmdline()).startswith("ray::Worker")]
    assert len(workers) == 2
    for worker in workers:
        worker.kill()
    run.resume()
    assert run.wait(200) == 0
    assert Study.open(study).history.head == head


def test_calibration_on_ray_is_that_of_one_process(noise, tmp_path):
    def outcomes(name, *how):
        folder = new_study(tmp_path / name, noise.prices).location
        result = command("calibrate", folder, "--noise", 2, "--planted", 1, "--sharpe", 9, *how)
        assert result.returncode == 0, result.stderr
        return {path.name: path.read_text() for path in Path(folder).glob("calibration/*/*")}

    on_ray = outcomes("ray", "--workers", 2)
    assert len(on_ray) == 3
    assert on_ray == outcomes("alone", "--in-process")


def test_prefect_sees_a_study_flow_a_cycle_flow_and_a_task_for_each_generation(study):
    script = """
import json, sys, time
from evoquant_tasks.services import Crew, services
with services(Crew(1)) as pool:
    from prefect import get_client
    from evoquant_flows import Runtime, running_on, study_flow
    with running_on(Runtime(pool)):
        study_flow(sys.argv[1], 1)
    with get_client(sync_client=True) as client:
        for _ in range(120):  # task runs reach the server as events, a little later
            runs = client.read_flow_runs() + client.read_task_runs()
            done = [run.name for run in runs if run.state and run.state.is_completed()]
            if "barrier" in done:
                break
            time.sleep(0.5)
    print(json.dumps(done))
"""
    output = subprocess.check_output([sys.executable, "-c", script, study], timeout=300)
    expected = {f"{study} to 1 cycle(s)", f"{study} cycle 0", "admit", "barrier"}
    assert set(json.loads(output)) >= expected | {f"generation {n}" for n in range(4)}


def test_a_named_prefect_server_that_is_down_is_reported(study):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/api"
        home = os.fspath(study) + "-prefect"
        result = command("run", study, PREFECT_API_URL=url, PREFECT_HOME=home)
    assert result.returncode == 2
    assert "Cannot reach the Prefect server" in result.stderr
    assert "Traceback" not in result.stderr
