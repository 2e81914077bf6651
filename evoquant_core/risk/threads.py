"""Keeps linear algebra on one thread, so that a worker and its driver round alike."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    import_module("scipy.linalg")  # It brings a library of its own, which must be loaded by now.
    return ThreadpoolController()


@contextmanager
def one_thread() -> Iterator[None]:
    """Also a decorator. The order of a sum of products depends on the number of threads."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield
