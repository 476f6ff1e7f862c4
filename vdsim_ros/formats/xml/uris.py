"""Finds the files behind `model://`, `package://`, `file://`, Fuel and relative URIs.

Nothing is fetched.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from vdsim_ros.formats.files import in_any_case
from vdsim_ros.formats.xml.elements import Element, quoted, read_xml_text, without_remarks

_PATH_VARIABLES = (
    "GAZEBO_MODEL_PATH",
    "GZ_SIM_RESOURCE_PATH",
    "IGN_GAZEBO_RESOURCE_PATH",
    "SDF_PATH",
    "GAZEBO_RESOURCE_PATH",
)
_FUEL_VARIABLES = ("GZ_FUEL_CACHE_PATH", "IGN_FUEL_CACHE_PATH")
# One server has had both names.
_FUEL_HOSTS = ("fuel.gazebosim.org", "fuel.ignitionrobotics.org")
FUEL_URL = re.compile(
    r"https?://(?P<host>[^/]+)/(?:[\d.]+/)?(?P<owner>[^/]+)/models/(?P<name>[^/]+)"
    r"(?:/(?P<version>\d+|tip))?(?:/files/(?P<rest>.*)|/)?",
    re.IGNORECASE,
)
_PACKAGE_NAME = re.compile(r"<name>\s*([\w.-]+)\s*</name>")
_LEVELS_ABOVE, _LEVELS_BELOW, _MOST_FOLDERS = 6, 5, 5000
_NO_SOURCES = ("build", "log", "node_modules", "meshes", "materials")


class UsedFile(NamedTuple):
    """A file that was read. `alias` is its path below a search folder, if a name led to it."""

    path: Path
    alias: str = ""


class Locator:
    """Resolves the URIs of one description, and lists the files that it uses."""

    def __init__(self, file: Path, search_paths: Iterable[Path] = ()) -> None:
        self.file, self.search_paths = _normal(file), tuple(search_paths)
        self.used: list[UsedFile] = []
        self._aliases: dict[Path, str] = {}
        self._xacro_packages: dict[str, Path] = {}
        self._found: dict[tuple[str, Path], Path | None] = {}

    def find(self, uri: str, naming_file: Path) -> Path | None:
        """The file or folder that a URI in this file means."""
        if (key := (uri, naming_file)) not in self._found:
            spellings = dict.fromkeys((uri, unquote(uri), uri.replace("\\", "/")))
            places = (place for text in spellings for place in self._places(text, naming_file))
            self._found[key] = self._first(places)
        return self._found[key]

    def require(self, uri: Element) -> Path:
        """What an element's URI means. Raises SceneError, which says what to do."""
        if path := self.find(uri.text, uri.file):
            return path
        raise uri.error(self.why_missing(uri.text))

    def why_missing(self, uri: str) -> str:
        scheme, _, rest = uri.partition("://")
        if fuel := FUEL_URL.fullmatch(unquote(uri)):
            model = quoted(f"{fuel['owner']}/{fuel['name']}")
            return (
                f"the Fuel model {model} is not in the local cache, and nothing is downloaded; "
                f"run `gz fuel download -u {quoted(uri)}`, or use the world's occupancy map"
            )
        if scheme in ("http", "https"):
            return f"{quoted(uri)} is not on this computer, and nothing is downloaded"
        name = rest.lstrip("/").partition("/")[0]
        if scheme not in ("model", "package"):
            return f"{quoted(uri)} was not found"
        if folder := self.package(name):
            return f"{quoted(uri)} was not found in {folder}"
        return f"the {scheme} {quoted(name)} was not found; add its parent folder to 'model_paths:'"

    def package(self, name: str) -> Path | None:
        """The folder of a package or a model, as xacro's `$(find)` gives it."""
        folders = [folder for folder in self._folders_named(name) if _is_folder(folder)]
        return next(filter(_package_name, folders), folders[0] if folders else None)

    def use(self, path: Path, beside: Path | None = None) -> Path:
        """Notes a file as read. `beside` is the file or folder from which its path counted."""
        path = _normal(path)
        if beside and path not in self._aliases and (alias := self._alias_from(beside, path)):
            self._aliases[path] = alias
        self.used.append(UsedFile(path, self._aliases.get(path, "")))
        for name, folder in self._xacro_packages.items():
            if path.is_relative_to(folder):
                self.used.append(UsedFile(path, f"{name}/{path.relative_to(folder)}"))
        return path

    def use_package(self, name: str, folder: Path) -> None:
        """Notes a package whose folder xacro has written into paths."""
        self._xacro_packages[name] = folder
        if _package_name(folder):
            self.used.append(UsedFile(folder / "package.xml", f"{name}/package.xml"))

    def _alias_from(self, beside: Path, path: Path) -> str:
        alias = self._aliases.get(beside := _normal(beside), "")
        return alias and posixpath.normpath(f"{alias}/{os.path.relpath(path, beside)}")

    def _first(self, places: Iterable[UsedFile]) -> Path | None:
        for place, alias in places:
            wanted = _normal(place)
            if path := wanted if _is_folder(wanted) else in_any_case(wanted):
                self._aliases[path] = alias and posixpath.normpath(alias)
                return path
        return None

    def _places(self, uri: str, naming_file: Path) -> Iterator[UsedFile]:
        scheme, _, rest = uri.rpartition("://")
        if fuel := FUEL_URL.fullmatch(uri):
            yield from self._fuel_places(fuel)
        elif scheme in ("", "file"):
            beside = naming_file.parent / rest
            yield UsedFile(beside, self._alias_from(naming_file, beside))
        if scheme in ("", "file", "model", "package"):
            if scheme in ("", "file") and rest.startswith("/"):
                return
            name, _, inner = rest.lstrip("/").partition("/")
            folders = self._folders_named(name) if name.strip(".") else ()
            # An empty folder of a model's name must not hide the model.
            yield from (
                UsedFile(folder / inner, f"{name}/{inner}")
                for folder in folders
                if inner or not _is_folder(folder) or any(folder.glob("*.sdf")) or _is_model(folder)
            )

    def _fuel_places(self, url: re.Match[str]) -> Iterator[UsedFile]:
        caches = [
            *self.near,
            *self.search_paths,
            *_listed(_FUEL_VARIABLES),
            *(Path.home() / program / "fuel" for program in (".gz", ".ignition")),
        ]
        hosts = _FUEL_HOSTS if url["host"] in _FUEL_HOSTS else (url["host"],)
        model, inner = f"{url['owner']}/models/{url['name']}", url["rest"] or ""
        names = dict.fromkeys((model.lower(), model.lower().replace(" ", "%20"), model))
        wanted = url["version"] if (url["version"] or "").isdecimal() else "*"
        for folder in (c / host / name for c in caches for host in hosts for name in names):
            stored = folder.glob(wanted) if _is_folder(folder) else ()
            versions = sorted((int(v.name) for v in stored if v.name.isdecimal()), reverse=True)
            for place in (f"{version}/{inner}" for version in versions):
                yield UsedFile(folder / place, f"{hosts[0]}/{model.lower()}/{place}")
        # A model that was downloaded by hand lies in a folder of its name.
        yield from self._places(f"model://{url['name']}/{inner}", self.file)

    def _folders_named(self, name: str) -> Iterator[Path]:
        """The places for a model or a package, from the nearest."""
        yield from (root / name for root in self.near)
        yield from self._own_package.get(name, ())
        for root in self.search_paths:
            yield root / name
            yield from [root] if name in (root.name, _package_name(root)) else ()
            yield root / "models" / name
        yield from (root / name for root in _listed(_PATH_VARIABLES))
        shares = [prefix / "share" for prefix in _listed(["AMENT_PREFIX_PATH"])]
        yield from (share / name for share in shares)
        yield Path.home() / ".gazebo" / "models" / name
        yield from self._workspace.get(name, ())
        yield from (m / name for s in shares if _is_folder(s) for m in sorted(s.glob("*/models")))

    @cached_property
    def _above(self) -> list[Path]:
        """The folders above the file, where it is named and where a link leads."""
        files = (self.file, Path(os.path.realpath(self.file)))
        return list(dict.fromkeys(f for file in files for f in list(file.parents)[:_LEVELS_ABOVE]))

    @cached_property
    def _packages(self) -> list[Path]:
        return list(filter(_package_name, self._above))

    @cached_property
    def near(self) -> list[Path]:
        """Up to the folder that holds the file's package, or two folders up if it is in none."""
        inside = [f for f in self._above if any(f.is_relative_to(p) for p in self._packages)]
        folders = [*inside, *(p.parent for p in self._packages)] or self._above[:3]
        return [place for folder in folders for place in (folder / "models", folder)]

    @cached_property
    def _own_package(self) -> dict[str, list[Path]]:
        return _index(self._packages)

    @cached_property
    def _workspace(self) -> dict[str, list[Path]]:
        """The other packages of the workspace, and the models at any depth in `search_paths`."""
        trees = [folder for folder in self._above if folder.name in ("src", "install")]
        return _index([*self.search_paths, *trees, *(p.parent for p in self._packages)])


def _index(roots: Iterable[Path]) -> dict[str, list[Path]]:
    """By name, the packages and models below these folders."""
    index: dict[str, list[Path]] = {}
    for root in dict.fromkeys(roots):
        for path, folders, files in islice(os.walk(root), _MOST_FOLDERS):
            folder = Path(path)
            is_last = len(folder.parts) - len(root.parts) >= _LEVELS_BELOW
            wanted = (f for f in folders if f not in _NO_SOURCES and not f.startswith("."))
            folders[:] = [] if is_last else sorted(wanted)
            if "package.xml" in files:
                index.setdefault(_package_name(folder), []).append(folder)
            if "model.config" in files:
                index.setdefault(folder.name, []).append(folder)
    return index


def _package_name(folder: Path) -> str:
    """A source folder need not have its package's name."""
    if not os.access(manifest := folder / "package.xml", os.R_OK) or not manifest.is_file():
        return ""
    name = _PACKAGE_NAME.search(without_remarks(read_xml_text(manifest)))
    return name[1] if name else ""


def _listed(variables: Iterable[str]) -> list[Path]:
    entries = (entry for name in variables for entry in os.environ.get(name, "").split(os.pathsep))
    return [Path(entry) for entry in entries if entry]


def _is_model(folder: Path) -> bool:
    return os.path.isfile(folder / "model.config")  # noqa: PTH113


def _is_folder(path: Path) -> bool:
    """False too for a name that no folder can have."""
    return os.path.isdir(path)  # noqa: PTH112


def _normal(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100
