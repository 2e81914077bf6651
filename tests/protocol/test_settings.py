import pydantic
import pytest

from evoquant_core.errors import SettingsError
from evoquant_core.protocol import PRESETS, configure, read_overrides, sha256


def test_set_beats_the_file_which_beats_the_preset(tmp_path):
    config = tmp_path / "study.toml"
    config.write_text("seed = 3\n[portfolio]\ncost_bps = 1\nsmoothing = 9\n")
    pairs = ["portfolio.cost_bps = 2.5", "operators.windows=[4, 8]"]
    settings = configure("crypto-hourly", read_overrides(config, pairs))
    assert (settings.seed, settings.operators.windows) == (3, (4, 8))
    rules = settings.portfolio
    assert (rules.cost_bps, rules.smoothing, rules.delay) == (2.5, 9, 1)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("search.populaton=5", "nearest is 'search.population'"),
        ("delay=1", "nearest is 'portfolio.delay'"),
        ("search.population=many", "search.population = 'many' is not valid"),
        ("portfolio.delay=-1", "greater than or equal to 0"),
        ("portfolio.cost_bps=nan", "not valid"),
        ("portfolio.weights=equal", "'score' or 'rank'"),
        ("portfolio.beta_window=1", "a beta takes 2 bars or more"),
        ("nulls.max=1", r"at least count \(2\)"),
        ("task.train_share=0.9", "less than 1"),
        ("seed", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_with_its_cause(pair, message):
    with pytest.raises(SettingsError, match=message):
        configure("equity-daily", read_overrides(None, [pair]))


def test_a_bad_file_is_named(tmp_path):
    with pytest.raises(SettingsError, match="Cannot read"):
        read_overrides(tmp_path / "absent.toml", [])
    (tmp_path / "bad.toml").write_text("seed = ")
    with pytest.raises(SettingsError, match="not valid TOML"):
        read_overrides(tmp_path / "bad.toml", [])


@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_tries_its_budget_of_formulas_in_3_to_50_worlds(preset):
    settings = configure(preset, {})
    budget = 300 if preset == "seads-monthly" else 2000
    assert settings.search.population * settings.search.generations == budget
    assert (settings.nulls.count, settings.most_nulls) == (2, 49)


def test_a_protocol_is_frozen_and_named_by_its_content(admitting):
    protocol = admitting.protocol(0)
    assert protocol.digest() == admitting.protocol_hash(0) == sha256(protocol.canonical())
    assert protocol.model_copy(update={"seed": 1}).digest() != protocol.digest()
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        protocol.search.population = 1
