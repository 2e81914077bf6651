"""The installed program under real Prefect and Ray."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from evoquant_core.executor import InProcess
from evoquant_core.simulation.calibration import CalibrationRequest, calibrate
from evoquant_core.study.records.cycles import cycles_to_run, walk_forward_of
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.cycle import run_cycle
from evoquant_core.walk_forward.plan import WalkForwardPlan
from evoquant_core.walk_forward.running import walk_forward
from model_server import Say, ideas, patch
from orchestration.watching import alive, stayed_on_loopback, traced
from support import BRIEF, EVOQUANT, command, finished_study, new_study, wait_until

SIZE = {"search.population": 40, "search.generations": 4, "evidence.seeds": 1}
SIZE |= {"nulls.count": 3, "nulls.max": 4, "admission.level": 0.2} | BRIEF


@pytest.fixture(scope="module")
def head(planted, tmp_path_factory):
    """Of two cycles in this process. It hashes every trial, verdict and book."""
    folder = tmp_path_factory.mktemp("reference")
    study = finished_study(folder, planted.prices, cycles=2, overrides=SIZE)
    assert study.record(1).books
    assert study.alpha_model().walk_forward
    return study.history.head


@pytest.fixture
def study(planted, tmp_path):
    return new_study(tmp_path / "study", planted.prices, SIZE).location


@pytest.fixture
def driver(study):
    """A run that has committed two generations of its first four, and all that it started."""
    # A shell has its background jobs ignore Ctrl-C, and a child would inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    run = psutil.Popen([EVOQUANT, "run", study, "--cycles", "2", "--workers", "1"])
    signal.signal(signal.SIGINT, before)
    family = []
    try:
        wait_until(lambda: len(StudyStore(study).history.stored()) > 3 or run.poll() is not None)
        run.suspend()
        family = run.children(recursive=True)
        yield run, family
    finally:
        for process in [run, *family]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        run.wait()


def test_two_workers_give_the_same_study_on_loopback_among_clashing_names(study, head, tmp_path):
    for name in ("tasks", "flows"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('shadowed')")
    (tmp_path / "home").mkdir()
    environment = {**os.environ, "PYTHONHASHSEED": "7", "HOME": str(tmp_path / "home")}
    run = traced(tmp_path / "trace", EVOQUANT, "run", study, "--cycles", "2", "--workers", "2")
    subprocess.run(run, cwd=tmp_path, env=environment, check=True, timeout=300)
    assert StudyStore.open(study).history.head == head
    assert stayed_on_loopback(tmp_path / "trace")
    assert not list((tmp_path / "home").iterdir())


@pytest.mark.parametrize(
    "ending", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.service)]
)
def test_a_killed_run_leaves_no_process_and_resumes_to_the_same_study(study, head, driver, ending):
    run, family = driver
    run.send_signal(ending)
    run.resume()
    assert run.wait(120) != 0
    assert len(family) > 4
    wait_until(lambda: not any(map(alive, family)), seconds=30)
    resumed = StudyStore.open(study)
    assert resumed.completed < 2
    for _ in cycles_to_run(resumed, 2):
        run_cycle(resumed, InProcess())
    assert resumed.history.head == head


@pytest.mark.service
def test_sigterm_says_how_to_go_on(study):
    run = subprocess.Popen([EVOQUANT, "run", study, "--workers", "1"], stderr=subprocess.PIPE)
    with run:
        assert any(b"generations" in line for line in run.stderr)
        run.terminate()
        last = run.stderr.read().decode().splitlines()[-1]
    assert run.returncode == 128 + signal.SIGTERM
    assert last.startswith("Stopped by SIGTERM. Whatever was committed is kept")


@pytest.mark.service
def test_calibration_on_ray_is_that_of_one_process(noise, tmp_path):
    def outcomes(study):
        return {
            path.name: path.read_text() for path in Path(study.location).glob("calibration/*/*")
        }

    on_ray, alone = (new_study(tmp_path / name, noise.prices) for name in ("ray", "alone"))
    options = ["--noise", 2, "--planted", 1, "--sharpe", 9, "--workers", 1, "--json"]
    result = command("calibrate", on_ray.location, *options)
    assert json.loads(result.stdout)["false_admissions"]["of"] == 2, result.stderr
    calibrate(alone, CalibrationRequest(noise=2, planted=1, sharpes=(9,)), InProcess())
    assert len(outcomes(on_ray)) == 3
    assert outcomes(on_ray) == outcomes(alone)


@pytest.mark.service
def test_a_walk_forward_on_ray_matches_one_in_process(planted, tmp_path):
    on_ray, alone = (new_study(tmp_path / name, planted.prices) for name in ("ray", "alone"))
    result = command("walk-forward", on_ray.location, "--decisions", 2, "--seeds", 1)
    assert "Winner IR" in result.stdout, result.stderr
    walked = walk_forward(alone, WalkForwardPlan(decisions=2, seeds=1), InProcess())
    assert walk_forward_of(StudyStore.open(on_ray.location)) == walked


@pytest.mark.service
def test_prefect_sees_each_step_and_a_flow_contacts_its_model_alone(study, server, tmp_path):
    server.says("Ideas", Say(ideas("ts_rank(beta_60, 7)"), usage=None))
    server.says("Changes", {"patches": [patch()]})
    script = """
import json, sys, time
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.records.cycles import llm_settings
from evoquant_tasks.services import ClusterOptions, services
with services(ClusterOptions(1)) as pool:
    from prefect import get_client
    from evoquant_flows import Runtime, running_on, study_flow
    with running_on(Runtime(pool)):
        llm = llm_settings(StudyStore.open(sys.argv[1]), json.loads(sys.argv[2]))
        study_flow(sys.argv[1], 1, llm)
    with get_client(sync_client=True) as client:
        for _ in range(120):  # task runs reach the server as events, a little later
            runs = client.read_flow_runs() + client.read_task_runs()
            done = [run.name for run in runs if run.state and run.state.is_completed()]
            if "barrier" in done:
                break
            time.sleep(0.5)
print(json.dumps(done))
"""
    run = [sys.executable, "-c", script, study, json.dumps(server.settings)]
    output = subprocess.check_output(traced(tmp_path / "trace", *run), timeout=300)
    assert stayed_on_loopback(tmp_path / "trace")
    assert StudyStore.open(study).protocol(1).search.immigrants == 0.3
    expected = {"study: to 1 cycle(s)", "study: cycle 0", "admit", "barrier"}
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
