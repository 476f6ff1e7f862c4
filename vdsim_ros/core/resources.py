"""Finds the files that ship with the package, on every install route, and its cache."""

import hashlib
import os
from functools import cache
from pathlib import Path

from vdsim_ros.core.errors import RunError

PACKAGE_DIR = Path(__file__).resolve().parent.parent
# The top layers, which hold no kernel and which nothing that computes a result can import.
FRONT_ENDS = ("cli", "ros", "view")


@cache
def share_dir() -> Path:
    """The folder that holds config/ and examples/: the checkout, or the prefix's share folder."""
    if (PACKAGE_DIR.parent / "package.xml").is_file():
        return PACKAGE_DIR.parent
    for prefix in PACKAGE_DIR.parents:
        if (prefix / "share/vdsim_ros/config").is_dir():
            return prefix / "share/vdsim_ros"
    raise RunError(f"no share/vdsim_ros above {PACKAGE_DIR}; install vdsim_ros again")


@cache
def config_dir() -> Path:
    """The built-in catalog, scenes and other files."""
    return share_dir() / "config"


def schema_file() -> Path:
    """The JSON Schema of scene files."""
    return config_dir() / "scene.schema.json"


@cache
def source_digest() -> str:
    """A hash of the names and contents of all the package's sources that can change a result."""
    digest = hashlib.sha256()
    for source in sorted(PACKAGE_DIR.rglob("*.py")):
        name = source.relative_to(PACKAGE_DIR)
        # The generated messages lie among the sources only on some install routes.
        if name.parts[0] not in (*FRONT_ENDS, "msg"):
            digest.update(name.as_posix().encode() + hashlib.sha256(source.read_bytes()).digest())
    return digest.hexdigest()


def cache_root() -> Path:
    """The folder for files that can be made again. Raises RuntimeError without a home folder."""
    caches = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    return Path(caches or Path.home() / ".cache", "vdsim_ros")


def cached_file(name: str, text: str) -> Path | None:
    """A file for another program, named after its text. None where nothing can be written."""
    content = text.encode()
    try:
        file = cache_root() / f"{hashlib.sha256(content).hexdigest()[:12]}_{name}"
        # One that is there may hold what the user has since saved from that program.
        if not file.exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            unfinished = file.with_suffix(f".{os.getpid()}")
            unfinished.write_bytes(content)
            unfinished.replace(file)
    except (OSError, RuntimeError):
        return None
    return file
