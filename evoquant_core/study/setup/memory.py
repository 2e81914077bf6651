"""A worker's memory budget: what it holds beyond the matrices that its node shares.

`benchmarks/scaling.py` measures the real peaks that these allowances cover.
"""

import math
from typing import TypeVar

from ...arrays import LANES
from ...data import Panel
from ...errors import SettingsError
from ...notes import WarningNote
from ...protocol import Settings

_Settings = TypeVar("_Settings", bound=Settings)

_FIXED_MB = 900
"""Python and its libraries, and the rows of the built-in inputs that LightGBM learns from."""
_FIELD_MB = 3
"""Those rows of one more input."""
_MATRICES = 44
"""The market's, the laid-out fields, and those of one formula and its checks."""
_NULL_MATRICES = 7
"""The returns and labels of a null world that cannot share the real world's backtest."""
_CACHES = 2
"""One of the parts that formulas share, and one of the factors that finalists are compared with."""


def budget_mb(settings: Settings, panel: Panel) -> int:
    """The most that a worker holds under these settings."""
    return _least_mb(settings, panel) + _CACHES * settings.compute.cache_mb


def within_memory(settings: _Settings, panel: Panel) -> _Settings:
    """The same, with caches no larger than `compute.memory_mb` leaves room for."""
    if (stated := settings.compute.memory_mb) is None:
        return settings
    if stated < (least := _least_mb(settings, panel)):
        raise SettingsError(
            f"compute.memory_mb is {stated:,}, but on {len(panel.timestamps):,} bars of "
            f"{_assets(panel):,} assets a worker needs {least:,} MB. Create the study with at "
            "least that, or with fewer bars or a smaller universe."
        )
    cache_mb = min(settings.compute.cache_mb, (stated - least) // _CACHES)
    return settings.changing("compute", cache_mb=cache_mb)


def grown_to_fit(settings: _Settings, panel: Panel) -> tuple[_Settings, list[str]]:
    """For a rolled study, whose budget nobody can state again. Also a warning if it had to rise."""
    stated, least = settings.compute.memory_mb, _least_mb(settings, panel)
    if stated is None or stated >= least:
        return within_memory(settings, panel), []
    warning = WarningNote(
        f"the longer history needs {least:,} MB in each worker, so compute.memory_mb rose to that "
        f"from {stated:,}. Check that your machines have it."
    )
    return within_memory(settings.changing("compute", memory_mb=least), panel), [warning]


def _least_mb(settings: Settings, panel: Panel) -> int:
    matrix_mb = 4 * len(panel.timestamps) * math.ceil(_assets(panel) / LANES) * LANES / 2**20
    own_nulls = settings.nulls.scheme != "sign_flip" or settings.portfolio.horizon > 1
    matrices = _MATRICES + own_nulls * _NULL_MATRICES + len(settings.evidence.carriers)
    return _FIXED_MB + _FIELD_MB * len(panel.fields) + math.ceil(matrices * matrix_mb)


def _assets(panel: Panel) -> int:
    """Workers never see those that are never in the universe."""
    return int(panel.universe.any(axis=0).sum())
