"""Finds the files that a scene names, and keeps a list of what won."""

import os
from collections.abc import Callable, Hashable, MutableMapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar, cast

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.detection import refuse_unread, unread_by_name
from vdsim_ros.formats.meshes.mesh import Mesh, MeshSource
from vdsim_ros.formats.source_value import SourceValue
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.files.other_programs import foreign_kind

MANIFEST = "catalog/manifest.yaml"
_MAX_TREE_DEPTH = 12
# The id prefix that may stand before a name in each folder, as in `map.figure8`.
_PREFIXES = {"maps": "map.", "paths": "path.", "scenes": "scene.", "solvers": "solver."}

ReadFiles = dict[tuple[Path, object], SourceValue]
# What `Finder.once` has made.
Made = MutableMapping[Hashable, Any]
_Part = TypeVar("_Part")


@dataclass(frozen=True)
class Found:
    """A file, and the reference that led to it."""

    reference: SourceValue
    path: Path
    # "part" or "blueprint" when the reference is a catalog id.
    catalog_kind: str = ""
    catalog_id: str = ""
    # Only the folder of the file that names it was tried.
    beside: bool = False
    # Of a mesh, with the files that it names.
    mesh: MeshSource | None = None
    # The reference names a world, which uses this file.
    is_indirect: bool = False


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
    if unread := unread_by_name(text):
        raise SceneError(unread, text)
    shipped = shipped_names("scenes") + shipped_names("experiments")
    raise SceneError(
        f"no scene '{text}': there is no file {path.absolute()}, and the shipped scenes are "
        f"{', '.join(shipped)}{suggestion(path.stem, shipped)}"
    )


def _own_folders(file: Path) -> list[Path]:
    """The folder in which a file is named and, if that is through a link, where it really is."""
    return [file.absolute().parent, Path(os.path.realpath(file)).parent]


def _tree_of(file: Path) -> Path | None:
    """The nearest folder above a file that holds a catalog."""
    starts = (Path(os.path.normpath(folder)) for folder in _own_folders(file))
    folders = (folder for start in starts for folder in [start, *start.parents][:_MAX_TREE_DEPTH])
    return next((folder for folder in folders if is_file(folder / "configs" / MANIFEST)), None)


@lru_cache(maxsize=1024)
def _is_built_in(file: Path) -> bool:
    return file.is_relative_to(config_dir())


@cache
def _read_built_in(reader: Callable[[Path], SourceValue], path: Path) -> SourceValue:
    return reader(path)


class Finder:
    """Resolves references for one scene, reading each file once."""

    def __init__(
        self, scene_file: Path | None, files: ReadFiles | None = None, made: Made | None = None
    ) -> None:
        """`files` and `made` are what the scenes of one campaign have read and made so far."""
        self._tree_of, self._own_folders = cache(_tree_of), cache(_own_folders)
        self.root = self._tree_of(scene_file) if scene_file else None
        self._scene_file = scene_file
        self.found: list[Found] = []
        self._files = {} if files is None else files
        self._made = {} if made is None else made

    def once(self, entry: SourceValue, make: Callable[[], _Part], *options: Hashable) -> _Part:
        """A costly part of a scene, which the runs of a campaign share unless they vary `entry`."""
        slot, first = (id(entry), self._scene_file, *options), len(self.found)
        # The entry is kept, so that no other can get its id.
        kept = self._made.get(slot) or (make(), self.found[first:], entry)
        self._made[slot], self.found[first:] = kept, kept[1]
        return cast("_Part", kept[0])

    def read(self, path: Path, reader: Callable[[Path], SourceValue] = read_yaml) -> SourceValue:
        if (path, reader) not in self._files:
            read = partial(_read_built_in, reader) if _is_built_in(path) else reader
            self._files[path, reader] = read(path)
        return self._files[path, reader]

    def root_of(self, file: Path | None) -> Path | None:
        """The tree that a user's file lies in. A built-in file lies in none."""
        return self._tree_of(file) if file and not _is_built_in(file) else None

    def candidates(self, reference: SourceValue, *folders: str) -> list[Path]:
        """Every place for a file, in order. A bare name also means `<folder>/<name>.yaml`."""
        text = os.path.expanduser(reference.text)  # noqa: PTH111
        bare = () if text.lower().endswith((".yaml", ".yml")) else filter(None, folders)
        names = [*(f"{f}/{text.removeprefix(_PREFIXES.get(f, ''))}.yaml" for f in bare), text]
        places = (
            base / (name.removeprefix("configs/") if base == config_dir() else name)
            for base in self._bases(reference.file)
            for name in names
        )
        return [place for place in dict.fromkeys(places) if place != reference.file]

    def is_beside(self, reference: SourceValue, *folders: str) -> bool:
        """Whether a name is that of `<folder>/<name>.yaml` beside the user's file that gives it."""
        file = reference.file
        bases = self._own_folders(file) if file and not _is_built_in(file) else []
        return any(is_file(b / f / f"{reference.text}.yaml") for b in bases for f in folders)

    def exists(self, reference: SourceValue, *folders: str) -> bool:
        return any(map(is_file, self.candidates(reference, *folders)))

    def is_missing_yaml(self, reference: SourceValue) -> bool:
        return reference.text.endswith((".yaml", ".yml")) and not self.exists(reference)

    def _bases(self, naming_file: Path | None) -> list[Path]:
        """A file's own surroundings come first, so that it means the same from anywhere."""
        roots = filter(None, (self.root_of(naming_file), self.root))
        trees = [base for root in roots for base in (root, root / "configs")]
        if naming_file is None:
            # A name that was typed, or given in Python, counts from where the user is.
            beside_scene = [self._scene_file.parent] if self._scene_file else []
            return [Path.cwd(), *beside_scene, *trees, config_dir()]
        if _is_built_in(naming_file):
            return [naming_file.parent, *trees, config_dir(), Path.cwd()]
        return [*self._own_folders(naming_file), *trees, Path.cwd(), config_dir()]

    def find(self, reference: SourceValue, *folders: str) -> Path:
        if not reference.is_scalar or not reference.text:
            raise reference.error(f"expected a name or a file, found {reference.describe()}")
        places = self.candidates(reference, *folders)
        if place := next(filter(is_file, places), None):
            return self._accepted(Found(reference, place))
        if unread := unread_by_name(reference.text):
            raise reference.error(f"'{reference.text}' {unread}")
        shipped = [name for folder in folders if folder for name in shipped_names(folder)]
        hint = suggestion(Path(reference.text).stem, shipped)
        tried = "".join(f"\n  {place}" for place in places)
        raise reference.error(f"'{reference.text}' was not found{hint or '.'} Tried:{tried}")

    def note_mesh(self, mesh: Mesh) -> None:
        """Notes that the latest file that was found holds this mesh."""
        self.found[-1] = replace(self.found[-1], mesh=mesh.source)

    def _accepted(self, found: Found) -> Path:
        try:
            refuse_unread(found.path)
        except SceneError as error:
            raise found.reference.error(f"{found.path} {error.problem}") from None
        self.found.append(found)
        return found.path

    def find_beside(self, reference: SourceValue) -> Path:
        """A file whose path counts from the folder of the file that names it, and no other."""
        if not (reference.is_scalar and reference.text and reference.file):
            raise reference.error(f"expected a file, found {reference.describe()}")
        if not is_file(place := reference.file.parent / reference.text):
            raise reference.error(f"'{reference.text}' was not found. Tried:\n  {place}")
        return self._accepted(Found(reference, place, beside=True))

    def hardpoints(self, reference: SourceValue) -> SourceValue:
        """A file of hardpoints is also looked for by its stem, among the catalog's."""
        if not reference.is_scalar or self.exists(reference) or unread_by_name(reference.text):
            return reference
        stem = PurePosixPath(reference.text).stem
        return reference.holding(f"parts/susp_kinematics/kin/{stem}.yaml")

    def load(self, reference: SourceValue, *folders: str) -> SourceValue:
        """An inline map as it stands, or the map in the file that the reference names."""
        if reference.is_map:
            return reference
        document = self.read(self.find(reference, *folders))
        if not document.is_map:
            raise document.error(f"expected a map of keys, found {document.describe()}")
        return document.without_remarks().as_foreign() if foreign_kind(document) else document
