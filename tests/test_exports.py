import importlib
import pkgutil

import pytest

import evoquant_core

PACKAGES = [
    importlib.import_module(f"evoquant_core.{found.name}")
    for found in pkgutil.iter_modules(evoquant_core.__path__)
    if found.ispkg
]
LAZY = [package for package in PACKAGES if "__getattr__" in vars(package)]


@pytest.mark.parametrize("package", LAZY, ids=lambda package: package.__name__)
def test_a_package_has_the_names_that_it_lists_and_no_other(package):
    assert all(hasattr(package, name) for name in package.__all__)
    assert not hasattr(package, "missing")


@pytest.mark.parametrize("package", LAZY, ids=lambda package: package.__name__)
def test_no_name_is_also_that_of_a_module(package):
    """Importing the module would put it in the name's place."""
    modules = {found.name for found in pkgutil.iter_modules(package.__path__)}
    assert not modules & set(package.__all__)
