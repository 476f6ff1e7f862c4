"""Keeps arrays that are slow to compute in the cache folder, by a hash of what they come from."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vdsim_ros.core.resources import cache_root, source_digest

Arrays = dict[str, NDArray[Any]]
# Beyond this, the files that have lain unused for longest go.
_MOST_BYTES = 2 * 2**30


def cached_arrays(kind: str, content: bytes, make: Callable[[], Arrays]) -> Arrays:
    """What `make` returns, or has returned for this content. A cache that fails only costs time."""
    digest = hashlib.sha256(source_digest().encode())
    digest.update(content)
    try:
        file = cache_root() / "arrays" / f"{kind}_{digest.hexdigest()[:32]}.npz"
    except RuntimeError:
        return make()
    # The archive has a checksum for each array, so a damaged one raises some error or other.
    with suppress(Exception), file.open("rb") as stream, np.load(stream) as archive:
        arrays = dict(archive)
        with suppress(OSError):
            os.utime(file)
        return arrays
    arrays = make()
    with suppress(OSError):
        _store(file, arrays)
    return arrays


def _store(file: Path, arrays: dict[str, Any]) -> None:
    """Each process writes under a name of its own, so a reader finds a whole file or none."""
    file.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(".partial", dir=file.parent)
    try:
        with os.fdopen(handle, "wb") as stream:
            np.savez(stream, **arrays)
        Path(name).replace(file)
    finally:
        Path(name).unlink(missing_ok=True)
    total = 0
    for other in sorted(file.parent.iterdir(), key=lambda path: -path.stat().st_mtime):
        if (total := total + other.stat().st_size) > _MOST_BYTES:
            other.unlink()
