"""Finds the files that a scene names, and keeps a list of what won."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.entry import Entry
from vdsim_ros.scene.yaml_file import read_yaml

MANIFEST = "catalog/manifest.yaml"
_MAX_TREE_DEPTH = 12
# The id prefix that may stand before a name in each folder, as in `map.figure8`.
_PREFIXES = {"maps": "map.", "paths": "path.", "scenes": "scene.", "solvers": "solver."}

ReadFiles = dict[tuple[Path, object], Entry]


@dataclass(frozen=True)
class Found:
    """A file, and the reference that led to it."""

    reference: Entry
    path: Path
    # "part" or "blueprint" when the reference is a catalog id.
    catalog_kind: str = ""
    catalog_id: str = ""
    # Only the folder of the file that names it was tried.
    beside: bool = False


def shipped_names(folder: str) -> list[str]:
    """The built-in files of one folder, by name."""
    return sorted(path.stem for path in (config_dir() / folder).glob("*.yaml"))


def is_file(path: Path) -> bool:
    """False too for a name that no file can have."""
    return os.path.isfile(path)  # noqa: PTH113


def find_scene(name: str | os.PathLike[str]) -> Path:
    """A scene's file, from its path or the name of a shipped one."""
    text = os.fspath(name)
    path = Path(os.path.expanduser(text))  # noqa: PTH111
    if is_file(path):
        return path.absolute()
    if is_file(path / "scene.yaml") and text not in shipped_names("scenes"):
        return (path / "scene.yaml").absolute()
    for folder in ("scenes", "experiments"):
        if (stem := text.removeprefix(_PREFIXES["scenes"])) in shipped_names(folder):
            return config_dir() / folder / f"{stem}.yaml"
    shipped = shipped_names("scenes") + shipped_names("experiments")
    raise SceneError(
        f"no scene '{text}': there is no file {path.absolute()}, and the shipped scenes are "
        f"{', '.join(shipped)}{suggestion(path.stem, shipped)}"
    )


def tree_root(start: Path) -> Path | None:
    """The nearest folder at or above `start` that holds a catalog."""
    start = Path(os.path.normpath(start))
    folders = [start, *start.parents][:_MAX_TREE_DEPTH]
    return next((folder for folder in folders if is_file(folder / "configs" / MANIFEST)), None)


class Finder:
    """Resolves references for one scene, reading each file once."""

    def __init__(self, scene_file: Path | None, files: ReadFiles | None = None) -> None:
        """`files` are those that the scenes of one campaign have read so far."""
        self.root = tree_root(scene_file.parent) if scene_file else None
        self._scene_file = scene_file
        self.found: list[Found] = []
        self._files = {} if files is None else files

    def read(self, path: Path, reader: Callable[[Path], Entry] = read_yaml) -> Entry:
        if (path, reader) not in self._files:
            self._files[path, reader] = reader(path)
        return self._files[path, reader]

    def candidates(self, reference: Entry, folder: str = "") -> list[Path]:
        """Every place for a file, in order. A bare name also means `<folder>/<name>.yaml`."""
        text = os.path.expanduser(reference.text)  # noqa: PTH111
        names = [text]
        if folder and not text.lower().endswith((".yaml", ".yml")):
            names.insert(0, f"{folder}/{text.removeprefix(_PREFIXES.get(folder, ''))}.yaml")
        bases = [Path.cwd()]
        if naming_file := reference.file or self._scene_file:
            bases.append(naming_file.parent)
        # A map or a part of another tree names its files from that tree's root.
        foreign = reference.file and not reference.file.is_relative_to(config_dir())
        for root in (self.root, tree_root(bases[1]) if foreign else None):
            bases += [root, root / "configs"] if root else []
        places = [base / name for base in bases for name in names]
        places += [config_dir() / name.removeprefix("configs/") for name in names]
        return list(dict.fromkeys(places))

    def find(self, reference: Entry, folder: str = "") -> Path:
        if not reference.is_scalar or not reference.text:
            raise reference.error(f"expected a name or a file, found {reference.describe()}")
        places = self.candidates(reference, folder)
        for place in places:
            if is_file(place):
                self.found.append(Found(reference, place))
                return place
        hint = suggestion(Path(reference.text).stem, shipped_names(folder)) if folder else ""
        tried = "".join(f"\n  {place}" for place in places)
        raise reference.error(f"'{reference.text}' was not found{hint or '.'} Tried:{tried}")

    def find_beside(self, reference: Entry) -> Path:
        """A file whose path counts from the folder of the file that names it, and no other."""
        if not (reference.is_scalar and reference.text and reference.file):
            raise reference.error(f"expected a file, found {reference.describe()}")
        if not is_file(place := reference.file.parent / reference.text):
            raise reference.error(f"'{reference.text}' was not found. Tried:\n  {place}")
        self.found.append(Found(reference, place, beside=True))
        return place

    def hardpoints(self, reference: Entry) -> Entry:
        """A file of hardpoints is also looked for by its stem, among the catalog's."""
        if not reference.is_scalar or any(map(is_file, self.candidates(reference))):
            return reference
        name = f"parts/susp_kinematics/kin/{PurePosixPath(reference.text).stem}.yaml"
        return replace(reference, value=name, text=name)

    def load(self, reference: Entry, folder: str = "") -> Entry:
        """An inline map as it stands, or the map in the file that the reference names."""
        if reference.is_map:
            return reference
        document = self.read(self.find(reference, folder))
        if not document.is_map:
            raise document.error(f"expected a map of keys, found {document.describe()}")
        return document
