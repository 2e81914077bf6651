"""A worker's memory budget, as a user states it."""

import pytest

import evoquant
from evoquant_core.errors import SettingsError
from evoquant_core.study.records.snapshot import development_panel
from evoquant_core.study.setup.memory import budget_mb, grown_to_fit
from support import new_study

LEAST = 900 + 3 * 5 + 2
"""Five fields, and 44 matrices of 320 bars by 32 columns, which take 1.7 MB."""


@pytest.mark.parametrize(
    ("stated", "cache"), [(None, 512), (LEAST, 0), (LEAST + 101, 50), (100_000, 512)]
)
def test_the_caches_take_what_the_budget_leaves(noise, tmp_path, stated, cache):
    study = new_study(tmp_path / "study", noise.prices, {"compute.memory_mb": stated})
    assert study.protocol(0).compute.cache_mb == cache
    assert budget_mb(study.protocol(0), development_panel(study)) == LEAST + 2 * cache


def test_a_roll_raises_a_budget_that_its_longer_history_outgrows(noise, tmp_path):
    study = new_study(tmp_path / "study", noise.prices, {"compute.memory_mb": LEAST})
    longer = evoquant.load(noise.prices)
    settings, (warning,) = grown_to_fit(study.protocol(0), longer)
    assert (settings.compute.memory_mb, settings.compute.cache_mb) == (LEAST + 1, 0)
    assert f"rose to that from {LEAST}" in warning


def test_data_that_cannot_fit_is_refused_with_what_it_needs(noise, tmp_path):
    told = f"memory_mb is {LEAST - 1}, but on 320 bars of 29 assets a worker needs {LEAST} MB"
    with pytest.raises(SettingsError, match=told):
        new_study(tmp_path / "study", noise.prices, {"compute.memory_mb": LEAST - 1})
    assert not (tmp_path / "study" / "commits").exists()
