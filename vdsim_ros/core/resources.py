"""Finds the files that ship with the package, on every install route."""

from functools import cache
from pathlib import Path

from vdsim_ros.core.errors import RunError

PACKAGE_DIR = Path(__file__).resolve().parent.parent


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
