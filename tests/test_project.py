"""The project's own promises: its docs, its examples and its packaging."""

import doctest
import importlib
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from collections import Counter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import evoquant

ROOT = Path(__file__).parents[1]


def test_the_reference_pages_are_current():
    for name, text in runpy.run_path(ROOT / "docs/generate.py")["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize(
    ("page", "command"),
    [
        ("benchmarks.md", "alpha_rates.py results/alpha_rates.jsonl"),
        ("benchmarks.md", "past_worlds.py results/past_worlds.jsonl"),
        ("benchmarks.md", "calibration.py results/calibration.jsonl unread"),
        ("results.md", "reserved.py"),
        ("speed.md", "cycle.py results/cycle.jsonl unread"),
    ],
)
def test_the_published_tables_are_those_of_the_kept_outcomes(page, command, tmp_path):
    shutil.copytree(ROOT / "benchmarks/results", tmp_path / "results")
    script, *words = command.split()
    report = [sys.executable, ROOT / "benchmarks" / script, *words, "--report"]
    printed = subprocess.check_output(report, cwd=tmp_path, encoding="utf-8")
    tables = re.findall(r"(?:^\|.*\n)+", printed, re.MULTILINE)
    published = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert tables
    assert [table for table in tables if table not in published] == []


@pytest.mark.parametrize(
    "name",
    [
        "validation.splits",
        "expr.nodes",
        "notes",
        "stats.estimates",
        "stats.returns",
        "stats.selection",
    ],
)
def test_docstring_examples(name):
    results = doctest.testmod(importlib.import_module(f"evoquant_core.{name}"))
    assert results.attempted > results.failed == 0


def test_the_wheel_lists_every_package():
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    found = {
        ".".join([name, *path.parent.relative_to(ROOT / folder).parts])
        for name, folder in setup["package-dir"].items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert found == set(setup["packages"])


def test_whatever_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wanted = (
        project["project"]["dependencies"] + project["project"]["optional-dependencies"]["yahoo"]
    )
    declared = {canonicalize_name(Requirement(text).name) for text in wanted}
    own = project["tool"]["setuptools"]["package-dir"]
    graph = grimp.build_graph(*own, include_external_packages=True, cache_dir=None)
    imported = {name.split(".")[0] for name in graph.modules} - {*own, *sys.stdlib_module_names}
    providers = packages_distributions()
    assert "llvmlite" in imported
    assert [x for x in imported if declared.isdisjoint(map(canonicalize_name, providers[x]))] == []


def test_no_class_name_has_two_meanings():
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"][
        "package-dir"
    ]
    texts = (path.read_text() for name in folders.values() for path in (ROOT / name).rglob("*.py"))
    names = Counter(
        name for text in texts for name in re.findall(r"^class (\w+)", text, re.MULTILINE)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_the_public_names():
    assert all(getattr(evoquant, name) for name in evoquant.__all__)
    assert {"load", "score", "Panel", "EvoQuantError"} <= set(dir(evoquant))
