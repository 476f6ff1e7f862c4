"""Finds the files that ship with the package, on every install route."""

import hashlib
from functools import cache
from pathlib import Path

from vdsim_ros.core.errors import RunError

PACKAGE_DIR = Path(__file__).resolve().parent.parent
KERNEL_FOLDERS = ("control", "core", "factory", "plant", "sensors", "sim", "world")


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
def source_digest(*folders: str) -> str:
    """Of the Python sources in these folders of the package."""
    digest = hashlib.sha256()
    for name in folders:
        for source in sorted((PACKAGE_DIR / name).glob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()
