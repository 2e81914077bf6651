"""The services of docker-compose.yml, used as a team would use them. The tests go in order."""

import html
import io
import json
import os
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pandas as pd
import psutil
import pytest
import s3fs
from playwright.sync_api import expect

from browser import chromium
from evoquant_core.executor import InProcess
from evoquant_core.simulation.market import simulate
from evoquant_core.simulation.planting import Planted
from evoquant_core.study.records.cycles import calibration_of, has_begun
from evoquant_core.study.records.exposures import exposure_count
from evoquant_core.study.records.ledger import read_ledger
from evoquant_core.study.records.store import StudyStore
from evoquant_core.study.run.fitting import fit
from evoquant_core.study.verify.verification import verify
from live.markets import bars, lately
from orchestration.containers import Stack, new_passwords
from orchestration.prefect_api import Prefect
from support import BRIEF, LENIENT, PLANTED, SMALL, finished_study, new_study, wait_until

pytestmark = pytest.mark.service

ONE = SMALL | LENIENT | {"nulls.max": 3, "task.max_cycles": 1, "books.kinds": ["equal_weight"]}
ONE |= {"search.population": 60}  # enough to find a factor that the holdout confirms
LONG = {"search.generations": 50, "search.population": 12, "admission.finalists": 1}
LONG |= {"compute.max_workers": 3}
QUICK = BRIEF | {"alpha.models": "ridge", "pool.size": 0, "search.population": 12}
QUICK |= {"compute.max_workers": 2}
PASSWORDS = new_passwords()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stack")
    prices = simulate(assets=40, bars=730, seed=2, planted=Planted(PLANTED, sharpe=10)).prices
    (folder / "data").mkdir()
    bars(prices, stop=600).to_csv(folder / "data/prices.csv", index=False)
    bars(prices, 590).to_csv(folder / "data/latest.csv", index=False)
    (folder / "nightly.toml").touch()
    return folder


@pytest.fixture(scope="module")
def stack(folder):
    small = {"RAY_WORKER_CPUS": "1", "RAY_STORE_BYTES": "200000000"}
    places = {"DATA_FOLDER": f"{folder}/data", "NIGHTLY_FILE": f"{folder}/nightly.toml"}
    stack = Stack(folder, PASSWORDS | small | places)
    try:
        stack.up()
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{stack.ports['storage']}")
            patch.setenv("AWS_ACCESS_KEY_ID", "vault")
            patch.setenv("AWS_SECRET_ACCESS_KEY", PASSWORDS["STORAGE_VAULT_PASSWORD"])
            patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
            s3fs.S3FileSystem.clear_instance_cache()
            yield stack
    finally:
        s3fs.S3FileSystem.clear_instance_cache()
        stack.down()


@pytest.fixture(scope="module")
def prefect(stack):
    url = f"http://127.0.0.1:{stack.ports['prefect']}"
    return Prefect(url, f"evoquant:{PASSWORDS['PREFECT_PASSWORD']}")


@pytest.fixture(scope="module")
def orphan(stack, prefect, noise):
    """A run whose worker's host has lost power, and come back."""
    new_study("s3://studies/long", noise.prices, LONG, vault="s3://vaults/long")
    run = prefect.start("run-cycles", study="long")
    goes_on(run)
    stack["search-worker"].kill()
    stack["search-worker"].start()
    return run


def goes_on(run, study="long"):
    """Waits for two more generations of a long study."""
    history = StudyStore(f"s3://studies/{study}").history
    wanted = len(history.stored()) + 2
    wait_until(lambda: len(history.stored()) >= wanted or run.ended(), pause=0.05)
    assert not run.ended(), run.log()


def actors(stack):
    nodes = (one for one in stack.containers.values() if one.service == "ray-worker")
    return [actor for node in nodes for actor in node.processes("ray::Worker")]


@contextmanager
def held_up(stack):
    """The search waits, so that it cannot finish before the next thing happens to it."""
    held = actors(stack)
    for actor in held:
        actor.suspend()
    yield held
    for actor in held:
        with suppress(psutil.NoSuchProcess):
            actor.resume()


def storage_as(user):
    secret = PASSWORDS[f"STORAGE_{user.upper()}_PASSWORD"]
    return s3fs.S3FileSystem(key=user, secret=secret, use_listings_cache=False)


@pytest.fixture
def page(prefect):
    with chromium() as browser:
        signed_in = dict(zip(("username", "password"), prefect.password.split(":"), strict=True))
        size = {"width": 1280, "height": 1000}
        page = browser.new_page(base_url=prefect.url, viewport=size, http_credentials=signed_in)
        page.set_default_timeout(120_000)
        expect.set_options(timeout=120_000)
        page.goto("/v2/login")
        page.locator("input").fill(prefect.password)
        page.keyboard.press("Enter")
        stored = "password => Object.values(localStorage).includes(btoa(password))"
        page.wait_for_function(stored, arg=prefect.password)
        yield page


def test_a_killed_driver_has_lost_nothing(orphan):
    assert orphan["state_type"] == "RUNNING"
    assert has_begun(StudyStore.open("s3://studies/long"))
    assert verify("s3://studies/long").problems == ()


def test_a_run_from_the_form_completes_and_shows_its_artifacts(stack, prefect, page, folder):
    settings = [f"{key}={json.dumps(value)}" for key, value in ONE.items()]
    created = prefect.start("create-study", study="one", data="prices.csv", settings=settings)
    shots = Path(os.environ.get("SCREENSHOTS", folder))
    page.goto(f"/v2/deployments/deployment/{prefect.deployment('run-cycles')['id']}/run")
    expect(page.get_by_text("Completed cycles to reach.")).to_be_visible()
    page.get_by_role("textbox", name="study").fill("one")
    page.screenshot(path=shots / "form.png")
    assert created.ends().startswith("Created one")
    with page.expect_response("**/create_flow_run"):
        page.get_by_role("button", name="Submit").click()
    page.goto("about:blank")
    run = prefect.runs("run-cycles")[-1]
    assert "1 new factor(s) admitted in cycle 0" in run.ends()
    assert (
        "Next: Once you have finished searching, test the library with `open-holdout`" in run.ends()
    )
    assert run["name"] == "one: run cycles"
    assert float(run.artifacts()["one-progress"]) == 100

    page.goto(f"/v2/runs/flow-run/{run.id}?tab=Artifacts")
    for key, words in {
        "one-gate-funnel": "wrong_entity",
        "one-protocol-changes": "From the protocol of cycle 0",
        "one-real-against-nulls": StudyStore.open("s3://studies/one").library()[0].expression,
    }.items():
        page.get_by_text(key).click()
        # The page holds the raw Markdown too, so the rendered heading is what shows that it drew.
        expect(page.get_by_role("heading", name="one: the ")).to_be_visible()
        expect(page.get_by_role("tabpanel").first).to_contain_text(words)
        if key == "one-real-against-nulls":
            expect(page.get_by_alt_text("The real best")).to_have_js_property("naturalWidth", 680)
        page.screenshot(path=shots / f"{key}.png")
        page.go_back()

    page.get_by_text("one-report").click()
    link = page.get_by_role("link", name="Open the report").get_attribute("href")
    assert link == "http://127.0.0.1:4300/one/cycle-0.html"
    page.goto(link.replace("4300", str(stack.ports["reports"])))  # where this stack publishes it
    expect(page.get_by_role("heading", name="1 factor admitted")).to_be_visible()
    page.locator("main a[href^='#f-']").first.click()
    expect(page.get_by_role("heading", name="Ancestry")).to_be_visible()


def test_that_study_is_the_one_that_a_folder_gives(stack, folder, tmp_path):
    local = finished_study(tmp_path, folder / "data/prices.csv", overrides=ONE)
    remote = StudyStore.open("s3://studies/one")
    pd.testing.assert_frame_equal(read_ledger(remote), read_ledger(local))
    assert remote.records() == local.records()


def test_the_search_cannot_read_the_vault_and_nobody_can_delete(stack):
    search, vault = storage_as("search"), storage_as("vault")
    (sealed,), first = vault.find("vaults/one"), "studies/one/commits/00000000"
    for refused in (
        lambda: search.cat_file(sealed),
        lambda: search.ls("vaults"),
        lambda: search.call_s3("copy_object", Bucket="studies", Key="loot", CopySource=sealed),
        lambda: search.pipe_file("vaults/one/other", b""),
        lambda: search.ls("signals"),
        lambda: search.rm_file(first),
        lambda: search.call_s3("delete_bucket", Bucket="studies"),
        lambda: vault.rm_file(sealed),
        lambda: storage_as("signals").cat_file(first),
    ):
        with pytest.raises(PermissionError):
            refused()
    assert stack["search-worker"].run("ls", "/srv/data").returncode != 0


def test_prefect_and_ray_want_their_passwords(stack, prefect):
    assert httpx.post(f"{prefect.url}/api/flows/filter", trust_env=False).status_code == 401
    arguments = ["env", "-u", "PREFECT_API_URL", "RAY_AUTH_TOKEN=wrong", "evoquant", "doctor"]
    result = stack["search-worker"].run(*arguments, "--json")
    (failed,) = (one for one in json.loads(result.stdout)["checks"] if one["state"] == "fail")
    assert (result.returncode, failed["check"]) == (1, "ray")
    assert "RAY_AUTH_TOKEN" in failed["detail"]


def test_doctor_finds_the_search_sound_and_tells_the_vaults_credentials(stack):
    def findings(container):
        checks = json.loads(stack[container].run("evoquant", "doctor", "--json").stdout)["checks"]
        return {(one["check"], one["state"]) for one in checks if one["state"] != "skip"}

    sound = {(check, "ok") for check in ("store", "prefect", "versions")}
    assert findings("search-worker") == sound | {("vault", "ok"), ("ray", "ok")}
    assert findings("vault-worker") == sound | {("vault", "fail")}


def test_the_other_deployments(prefect):
    submitted = prefect.start("submit-formulas", study="long2", formulas=["-returns"])
    listed = prefect.start("list-studies")
    opened = prefect.start("open-holdout", study="one", confirm=True)
    smaller = ["search.generations=1", "search.population=12"]
    calibrated = prefect.start("calibrate", study="one", noise=1, planted=0, settings=smaller)
    assert submitted.ends("Failed").startswith("There is no study named long2.")
    assert "Traceback" not in submitted.log()
    assert listed.ends() == "2 study(ies): long, one"
    long = html.unescape(listed.artifacts()["all-studies"]).partition("#### one")[0]
    assert "The history is too short to judge an alpha model" in long
    assert "**Cycles:** 0 of 11, and one begun" in long
    assert opened.ends().startswith("1 of 1 factor(s) confirmed. Next: The holdout confirmed")
    assert calibrated.ends().startswith("False admissions")
    assert calibration_of(StudyStore.open("s3://studies/one")).false_admissions.of == 1


def test_a_scheduled_night_ingests_rolls_searches_within_its_budget_and_signals(
    stack, prefect, folder
):
    (folder / "nightly.toml").write_text(
        '[one]\ncron = "* * * * *"\ntimezone = "Asia/Shanghai"\n'
        'data = "latest.csv"\nroll = true\nbudget_minutes = 0.001\n'
    )
    assert stack["deploy"].start().process.wait() == 0
    night = wait_until(lambda: prefect.runs("nightly"), pause=1)[0]
    wait_until(lambda: night["state_type"] != "SCHEDULED", pause=0.5)
    nightly = prefect.deployment("nightly")
    path = f"deployments/{nightly['id']}/schedules/{nightly['schedules'][0]['id']}"
    prefect.call("PATCH", path, active=False)

    told = night.ends("OutOfTime")
    assert night["auto_scheduled"]
    for sentence in ("Added 130 bar(s)", "has used its 1 cycle(s)", "Created one.2", "budget is"):
        assert sentence in told
    pools = {prefect.runs(flow)[0]["work_pool_name"] for flow in ("ingest", "roll", "signals")}
    assert (night["work_pool_name"], pools) == ("evoquant-search", {"evoquant-vault"})
    child, reader = StudyStore.open("s3://studies/one.2"), storage_as("signals")
    assert (len(child.commits("generation")), exposure_count(child)) == (1, 1)
    (name,) = reader.find("signals")
    assert name == f"signals/one/{child.manifest().holdout.last}T000000.001.000004.csv"
    weights = pd.read_csv(io.BytesIO(reader.cat_file(name)))["weight"]
    assert (weights.sum(), weights.abs().sum()) == pytest.approx((0, 1), abs=1e-4)


def test_deploying_again_keeps_a_pause_and_a_schedule_from_the_ui(stack, prefect):
    url = f"deployments/{prefect.deployment('nightly')['id']}/schedules"
    own = {"schedule": {"cron": "0 0 1 1 *"}, "parameters": {"study": "long"}, "active": False}
    prefect.send("POST", url, [own])
    before = prefect.call("GET", url)
    assert stack["deploy"].start().process.wait() == 0
    assert len(before) == 2
    assert prefect.call("GET", url) == before


def test_no_trial_is_lost_or_doubled_whatever_dies(stack, prefect, orphan, noise, tmp_path):
    run = prefect.start("run-cycles", study="long")
    goes_on(run)
    assert "worker died" in orphan.ends("Crashed")

    (actor,) = actors(stack)
    actor.kill()
    goes_on(run)

    with held_up(stack):
        # One actor of the study's three has a CPU. The others are what an autoscaler would see.
        demand = "{'CPU': 1.0}: 2+ pending"
        wait_until(lambda: demand in stack["ray-head"].run("ray", "status").stdout, seconds=50)
        joiner = stack.add("ray-worker", "second-ray-worker").start()
        wait_until(lambda: joiner.processes("ray::Worker"), pause=0.2)
        stack["ray-worker"].kill()
    goes_on(run)

    stack["storage"].kill()
    wait_until(lambda: "The store does not answer" in run.log(), pause=1)
    with held_up(stack):
        wait_until(stack["storage"].start().ready, pause=0.5)
    goes_on(run)

    with held_up(stack):
        second = prefect.start("run-cycles", study="long")
        wait_until(lambda: "Waiting for the run 'long: run cycles'" in second.log(), pause=1)
        run.cancel()
        run.ends("Cancelled")
        assert StudyStore.open("s3://studies/long").completed == 0
    second.ends()

    disturbed = StudyStore.open("s3://studies/long")
    calm = finished_study(tmp_path, noise.prices, overrides=LONG)
    pd.testing.assert_frame_equal(read_ledger(disturbed), read_ledger(calm))
    assert disturbed.records() == calm.records()
    assert verify("s3://studies/long").problems == ()


@pytest.fixture(scope="module")
def two_nodes(stack):
    """Gives a function that starts whichever of the head and its two nodes is down."""

    def mend():
        if "second-ray-worker" not in stack.containers:
            stack.add("ray-worker", "second-ray-worker")
        for names in (["ray-head"], ["ray-worker", "second-ray-worker"]):
            for one in (stack[name] for name in names):
                if one.process is None or one.process.poll() is not None:
                    one.start()
            for name in names:
                wait_until(stack[name].ready, pause=0.5)

    mend()
    return mend


def test_a_night_goes_from_ingest_to_orders(stack, prefect, two_nodes, planted, folder):
    prices = lately(planted.prices)
    settings = QUICK | {"search.generations": 1}
    new_study("s3://studies/daily", bars(prices, stop=-5), settings, vault="s3://vaults/daily")
    bars(prices, -10).to_csv(folder / "data/daily.csv", index=False)
    (folder / "data/held.csv").write_text("Symbol,Quantity\nCASH,1000000\n")
    given = {"data": "daily.csv", "holdings": "held.csv", "mandate": ["orders.max_turnover=0.2"]}

    told = prefect.start("nightly", study="daily", **given).ends()

    day = f"{prices['timestamp'].max():%Y-%m-%d}"
    steps = "Added 5 bar(s)", "in cycle 0", f"Signals of {day}", f"Orders at the close of {day}"
    assert sorted(steps, key=told.index) == list(steps)
    study, reader = StudyStore.open("s3://studies/daily"), storage_as("signals")
    assert (study.completed, exposure_count(study)) == (1, 1)
    signals, orders = (
        pd.read_csv(io.BytesIO(reader.cat_file(name))).set_index("symbol")
        for (name,) in map(reader.find, ("signals/daily", "signals/_orders/daily"))
    )
    assert 190_000 < orders["value"].sum() <= 200_000
    assert ((orders["side"] == "buy") == (signals["weight"][orders.index] > 0)).all()


@pytest.fixture(scope="module")
def busy(stack, two_nodes, planted):
    """A study with an alpha model to trade, whose first cycle outlasts every test of it."""
    settings = QUICK | {"search.generations": 200}
    study = new_study("s3://studies/busy", planted.prices, settings, vault="s3://vaults/busy")
    fit(study, InProcess())
    return study


def on_both_nodes(stack, run):
    wait_until(lambda: len(actors(stack)) == 2 or run.ended(), pause=0.2)
    goes_on(run, "busy")


def files_of_signals():
    return len(storage_as("signals").find("signals/busy"))


def test_a_night_beside_run_cycles_issues_signals_and_leaves_it_the_cycle(stack, prefect, busy):
    run = prefect.start("run-cycles", study="busy")
    on_both_nodes(stack, run)
    with held_up(stack):
        told = prefect.start("nightly", study="busy").ends()
    assert told.startswith("The run 'busy: run cycles' has this study, so there is no cycle.")
    assert ("Signals of" in told, files_of_signals()) == (True, 1)
    goes_on(run, "busy")
    run.cancel()
    run.ends("Cancelled")


@pytest.fixture(scope="module")
def stuck_night(stack, prefect, busy):
    """A night in mid-search, whose actors stand still, and the signals that came before it."""
    wait_until(lambda: not actors(stack), pause=0.2)
    night = prefect.start("nightly", study="busy")
    on_both_nodes(stack, night)
    with held_up(stack):
        yield night, files_of_signals()


def test_a_night_is_skipped_while_the_last_is_still_going(prefect, stuck_night):
    night, before = stuck_night
    told = prefect.start("nightly", study="busy").ends("Skipped")
    assert told == "The run 'busy: nightly' is still going, so this night is skipped."
    assert (night["state_type"], files_of_signals()) == ("RUNNING", before)


def test_when_the_ray_head_dies_the_search_fails_and_signals_are_still_issued(stack, stuck_night):
    night, before = stuck_night
    stack["ray-head"].kill()
    told = night.ends("Failed")
    assert told.startswith("The Ray cluster at ray://ray-head:10001 has gone. Run again")
    assert ("Signals of" in told, files_of_signals()) == (True, before + 1)


def test_once_the_head_is_back_the_search_resumes(stack, prefect, two_nodes, stuck_night):
    for name in ("ray-worker", "second-ray-worker"):
        if stack[name].processes("bash -ec"):  # it would end by itself, a minute after its head
            stack[name].kill()
    two_nodes()
    done = len(StudyStore.open("s3://studies/busy").commits("generation"))
    prefect.start("run-cycles", study="busy", budget_minutes=0.001).ends("OutOfTime")
    assert len(StudyStore.open("s3://studies/busy").commits("generation")) == done + 1
    assert verify("s3://studies/busy").problems == ()


def test_no_password_reaches_a_log_or_prefects_records(stack, prefect):
    kept = [(one.folder / "log").read_text() for one in stack.containers.values()]
    kept += [str(prefect.call("POST", f"{kind}/filter")) for kind in ("deployments", "flow_runs")]
    kept += [run.log() for flow in ("run-cycles", "nightly") for run in prefect.runs(flow)]
    assert [name for name, password in PASSWORDS.items() if password in "".join(kept)] == []
