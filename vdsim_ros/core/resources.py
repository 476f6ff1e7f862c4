"""Finds the files that ship with the package, on every install route."""

import hashlib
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


def config_dir() -> Path:
    """The built-in catalog, scenes and other files."""
    return share_dir() / "config"


def schema_file() -> Path:
    """The JSON Schema of scene files."""
    return config_dir() / "scene.schema.json"


@cache
def source_digest() -> str:
    """Of the names and contents of all the package's sources that can change a result."""
    digest = hashlib.sha256()
    for source in sorted(PACKAGE_DIR.rglob("*.py")):
        name = source.relative_to(PACKAGE_DIR)
        # The generated messages lie among the sources only on some install routes.
        if name.parts[0] not in (*FRONT_ENDS, "msg"):
            digest.update(name.as_posix().encode() + hashlib.sha256(source.read_bytes()).digest())
    return digest.hexdigest()
