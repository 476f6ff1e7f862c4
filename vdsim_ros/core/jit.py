"""The only way to numba, so that every kernel has the same arithmetic and a sound cache."""

import hashlib
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import event

from vdsim_ros.core.resources import cache_root, source_digest

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Division by zero must not branch, or no loop vectorises. fastmath stays off because it makes
# results depend on the processor and on a car's lane.
_ARITHMETIC = {"error_model": "numpy"}


def inlined(function: _Function) -> _Function:
    """A small function that kernels call inside their loops. It makes and returns no array."""
    # Counting references to its array arguments would cost more than most of these do.
    return cast(_Function, numba.njit(forceinline=True, _nrt=False, **_ARITHMETIC)(function))


def subroutine(function: _Function) -> _Function:
    """A larger function that only kernels call."""
    return cast(_Function, numba.njit(no_cpython_wrapper=True, **_ARITHMETIC)(function))


def kernel(function: _Function) -> _Function:
    """A function that Python calls. Compiled once, and cached where a folder is writable."""
    return _cached(function, nogil=False)


def long_kernel(function: _Function) -> _Function:
    """A kernel beside which other threads run. A short one would lose more by waiting for them."""
    return _cached(function, nogil=True)


class CacheMissError(Exception):
    """A kernel would have to be compiled, and could then be cached."""


class _RefuseCompiling(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._thread = threading.get_ident()

    def on_start(self, compiling: Any) -> None:
        if threading.get_ident() == self._thread and compiling.data["dispatcher"].stats.cache_path:
            raise CacheMissError

    def on_end(self, _compiling: Any) -> None:
        pass


def only_from_cache() -> Any:
    """A context in which this thread raises CacheMissError in place of compiling for the cache."""
    return event.install_listener("numba:compile", _RefuseCompiling())


def _cached(function: _Function, *, nogil: bool) -> _Function:
    folder = _cache_folder()
    users_folder = numba.config.CACHE_DIR
    # numba fixes a function's cache folder when it is decorated.
    numba.config.CACHE_DIR = folder
    try:
        return cast(_Function, numba.njit(cache=bool(folder), nogil=nogil, **_ARITHMETIC)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


@cache
def _cache_folder() -> str:
    """Named after all that a kernel can depend on, because numba watches only its own file."""
    versions = [library.__version__ for library in (numba, llvmlite, np)]
    digest = hashlib.sha256(" ".join([*versions, source_digest()]).encode())
    try:
        folder = cache_root() / digest.hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except (OSError, RuntimeError):
        return ""
    return str(folder)
