"""What an admin writes: the compose file, schedules, places and the webhook. No server runs."""

import json

import pytest
import yaml

from evoquant_core.errors import EvoQuantError, SettingsError
from evoquant_core.protocol import Protocol, Settings
from evoquant_tasks import webhook
from evoquant_tasks.environment import PRIVATE, environment
from evoquant_tasks.ray_cluster import joined_cluster
from evoquant_tasks.services import ClusterOptions
from evoquant_tasks.site import Site
from orchestration.containers import compose_config, image_environment, new_passwords
from orchestration.hook_server import SECRET, receiving
from support import ROOT, new_study

NIGHT = '[one]\ncron = "30 2 * * 2-6"\ntimezone = "Asia/Shanghai"\n'


@pytest.fixture(scope="module")
def services():
    return json.loads(compose_config(new_passwords()).stdout)["services"]


@pytest.mark.parametrize("name", new_passwords())
def test_no_password_has_a_default(name):
    result = compose_config(new_passwords() | {name: ""})
    assert result.returncode != 0
    assert f"{name} is missing a value" in result.stderr


def test_ports_are_on_loopback_and_lasting_services_are_checked(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 3
    assert all("healthcheck" in one or one["restart"] == "no" for one in services.values())
    assert not {"container_name", "ports"} & services["ray-worker"].keys(), "so it can be scaled"


def test_the_image_switches_off_what_would_call_home(services):
    assert image_environment(services, "ray-head").items() >= PRIVATE.items()


def test_the_kuberay_manifest_names_the_pinned_ray():
    spec = yaml.safe_load((ROOT / "infra/kuberay.yaml").read_text())["spec"]
    assert f"ray=={spec['rayVersion']}" in (ROOT / "requirements.txt").read_text().split()


@pytest.fixture
def schedules(tmp_path):
    def read(text):
        with environment(PRIVATE | {"PREFECT_HOME": str(tmp_path)}):
            from evoquant_deployments.schedules import read_schedules

        (tmp_path / "nightly.toml").write_text(text)
        return read_schedules(tmp_path / "nightly.toml")

    return read


def test_the_example_schedule_reads(schedules):
    lines = (ROOT / "infra/nightly.toml").read_text().splitlines()[2:]
    (one,) = schedules("\n".join(line.removeprefix("# ") for line in lines))
    assert (one.schedule.cron, one.schedule.timezone) == ("30 2 * * 2-6", "America/New_York")
    assert one.parameters.items() >= {"study": "sp500", "roll": True}.items()


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (NIGHT.replace("Shanghai", "Shangai"), "'Asia/Shangai' is no timezone"),
        (NIGHT.replace("30 2", "61 2"), "is no cron"),
        (NIGHT.partition("timezone")[0], "it has no timezone"),
        (NIGHT + "budget = 5", "The nearest is 'budget_minutes'"),
        (NIGHT + "workers = -1", "workers: Input should be greater"),
        (NIGHT + "capital = 1e6", "capital is for orders, which take holdings too"),
        (NIGHT + 'holdings = "h.csv"\nmandate = ["orders.lots=1"]', "The nearest is 'orders.lot'"),
        (NIGHT + 'encoding = "gkb"', 'The field "encoding" takes a name such as gbk'),
        (NIGHT + 'joins = ["a.csv,lga=1d"]', "The nearest is 'lag'"),
        (NIGHT.replace("[one]", "[one.2]"), r'as \["name.2"\]'),
        (NIGHT.replace("[one]", ""), "give each study a table"),
    ],
)
def test_a_faulty_schedule_is_refused_with_its_cause(schedules, text, said):
    with pytest.raises(SettingsError, match=said):
        schedules(text)


@pytest.fixture
def checked(schedules, noise, tmp_path):
    """The warnings for a file of schedules, where there is one study and one file of prices."""
    new_study(tmp_path / "studies/sp500", noise.prices)
    (tmp_path / "latest.csv").touch()

    def check(name, keys=""):
        read = schedules(NIGHT.replace("[one]", f"[{name}]") + keys)
        from evoquant_deployments.schedules import check_names

        return check_names("nightly.toml", read, Site(f"{tmp_path}/studies", data=str(tmp_path)))

    return check


def test_a_mistyped_study_or_book_is_refused_at_the_start(checked):
    assert checked("sp500", 'data = "latest.csv"\nbook = "Alpha_Model"') == []
    with pytest.raises(
        SettingsError, match=r"\[sp50\]: there is no such study, but there is sp500"
    ):
        checked("sp50")
    with pytest.raises(SettingsError, match=r"no book 'alpha'\. Choose from alpha_model, "):
        checked("sp500", 'book = "alpha"')


def test_a_study_or_a_file_that_may_yet_come_gets_a_warning(checked):
    study, file = checked("crypto", 'data = "lates.csv"')
    assert study.startswith("Warning: nightly.toml, [crypto]: There is no such study yet.")
    assert "The data folder has no lates.csv. The nearest is latest.csv." in file


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (lambda site: site.file("../secrets.csv"), "outside the data folder"),
        (lambda site: site.file("/elsewhere/prices.csv"), "outside the data folder"),
        (lambda site: site.open("../other"), "A study's name is"),
        (lambda site: site.require(data="a.csv", universe="", sectors="b.csv"), 'a.csv.*"sectors"'),
        (lambda site: site.open("absent"), "no study named absent"),
        (lambda site: Site("studies").check(), "--studies must be an absolute path"),
        (lambda site: Site("s3://a", "s3://a/vaults").check(), "must lie outside"),
    ],
)
def test_forms_stay_within_the_sites_places(tmp_path, mistake, said):
    with pytest.raises(EvoQuantError, match=said):
        mistake(Site(f"{tmp_path}/studies", data=f"{tmp_path}/data"))


@pytest.mark.parametrize("address", ["auto", "http://127.0.0.1:1", "127.0.0.1:port"])
def test_a_ray_address_has_a_host_and_a_port(address):
    with pytest.raises(EvoQuantError, match="ray://HOST:PORT or"), joined_cluster(address):
        pass


def test_a_cluster_is_asked_for_no_more_than_the_studys_cap():
    protocol = Protocol.model_construct(compute=Settings(compute={"max_workers": 8}).compute)
    assert [ClusterOptions.of(protocol, n, "ray://head:1").workers for n in (None, 3, 50)] == [
        8,
        3,
        8,
    ]


@pytest.mark.parametrize(("failures", "warned"), [(2, False), (3, True)])
def test_a_webhook_is_tried_three_times_and_never_logged(monkeypatch, caplog, failures, warned):
    monkeypatch.setattr(webhook, "_PAUSES", (0, 0, 0))
    caplog.set_level("DEBUG")
    with receiving(*[503] * failures) as (url, bodies):
        monkeypatch.setenv(webhook.VARIABLE, url)
        webhook.notify("failure", "one", "<!channel>", run="7")
    body = {"event": "failure", "study": "one", "text": "one: &lt;!channel&gt;", "run": "7"}
    assert bodies == [body] * 3
    assert ("status 503" in caplog.text, SECRET in caplog.text) == (warned, False)
