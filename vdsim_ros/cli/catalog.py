"""`vdsim-ros catalog`."""

from pathlib import Path

from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.source_value import Report
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder, is_file, shipped_names

# Folder, heading, and how a scene names its files.
_FOLDERS = (
    ("scenes", "scene", "{}"),
    ("experiments", "experiment", "{}"),
    ("roads", "road", "{}"),
    ("maps", "map", "map.{}"),
    ("paths", "path", "paths/{}.yaml"),
    ("lines", "line", "{}"),
    ("comms", "comms", "{}"),
    ("sensors", "sensors", "{}"),
    ("solvers", "sim.solver", "{}"),
)


def print_catalog() -> None:
    """Lists the built-in files, and the ids of the tree that the working directory lies in."""
    for folder, heading, pattern in _FOLDERS:
        files = {name: config_dir() / folder / f"{name}.yaml" for name in shipped_names(folder)}
        rows = [(pattern.format(name), _description(file)) for name, file in files.items()]
        print_table([heading, ""], rows)
    listings = Catalog(Finder(Path.cwd() / "scene.yaml"), Report()).listings
    for kind in ("blueprint", "part"):
        paths = {name: listing.path for name, listing in listings.items() if listing.kind == kind}
        rows = [(name, _description(path)) for name, path in sorted(paths.items())]
        print_table([kind, ""], rows)
    print(f"The built-in files are in {config_dir()}")


def _description(path: Path) -> str:
    """A file's label or description, or else its opening comment."""
    if not is_file(path):
        return f"missing: {path}"
    try:
        document = read_yaml(path)
    except SceneError as error:
        return f"broken: {error}"
    origin = "" if path.is_relative_to(config_dir()) else f" ({path})"
    if label := document.get("label") or document.get("description") or document.get("name"):
        return label.text + origin
    return read_text(path).partition("\n")[0].removeprefix("# ").rstrip(".") + origin
