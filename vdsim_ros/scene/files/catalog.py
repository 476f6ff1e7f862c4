"""Part and blueprint ids: of the naming file's tree, of the scene's, and the built-in ones."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.detection import unread_by_name
from vdsim_ros.formats.schema import Schema, Text, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.files.finder import MANIFEST, Finder, Found, is_file

Kind = Literal["part", "blueprint"]
_BLUEPRINT_FOLDERS = ("blueprints", "vehicles")
_SHORT_NAMES = {
    "sedan": "vehicle.sedan_comfort",
    "sports": "vehicle.sports_aggressive",
    "race_car": "vehicle.race_gt",
}


class ManifestEntry(Schema):
    """One file of a manifest."""

    id: Text = key(..., "", "The id that scenes name, unique in its tree. The file states it too.")
    path: Text = key(..., "", "Its file, from `configs/`; in a package, from the package's folder.")


class Manifest(Schema):
    """The ids of a tree, in `configs/catalog/manifest.yaml`, or of one of its packages."""

    catalog_id: Text = key("", "", "Descriptive; has no effect.")
    catalog_version: Text = key("", "", "Descriptive; has no effect.")
    id: Text = key("", "", "Descriptive; has no effect.")
    version: Text = key("", "", "Descriptive; has no effect.")
    label: Text = key("", "", "Descriptive; has no effect.")
    parts: tuple[ManifestEntry, ...] = key((), "", "The parts.")
    blueprints: tuple[ManifestEntry, ...] = key((), "", "The blueprints.")
    packages: tuple[ManifestEntry, ...] = key(
        (), "", "More manifests, beside `catalog/packages/*/manifest.yaml`."
    )


@dataclass(frozen=True)
class Listing:
    """One `line` of a manifest, or without one, a file that its place in a tree names."""

    kind: Kind
    path: Path
    line: SourceValue | None = None


class Catalog:
    """Finds parts by id. It opens manifests at first need, and a part only when it is used."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder = finder
        self._report = report
        self._own_tree = cache(self._read_tree)
        self._trees = cache(self._find_trees)

    @property
    def listings(self) -> dict[str, Listing]:
        """The ids of the scene's tree, and the built-in ones."""
        root = self._finder.root
        return self._tree(config_dir()) | (self._tree(root / "configs") if root else {})

    def load(
        self,
        reference: SourceValue,
        kind: Kind,
        prefix: str,
        level: str = "",
        near: Path | None = None,
    ) -> SourceValue:
        """The map behind an id, a short name, a file name or an inline map.

        `prefix` is what a short name lacks: `sport_grip` is `tire.sport_grip`. `level` chooses
        among the sedans, and `near` is the file of the blueprint that a part is for.
        """
        if reference.is_map:
            return reference
        if not reference.is_scalar:
            raise reference.error(f"expected an id, a file or a map, found {reference.describe()}")
        text, trees = reference.text, self._trees(reference.file, near)
        ids = [text, f"{prefix}.{text}"]
        if kind == "blueprint" and text in _SHORT_NAMES:
            is_linked = text == "sedan" and level in ("L3", "L4")
            ids.append("vehicle.sedan_l3" if is_linked else _SHORT_NAMES[text])
        folders = _BLUEPRINT_FOLDERS if kind == "blueprint" else (f"parts/{prefix}",)
        for configs, tree in zip(trees, map(self._tree, trees), strict=True):
            if names := [name for name in ids if name in tree and tree[name].kind == kind]:
                if configs == config_dir() and self._finder.is_beside(reference, *folders):
                    break
                name, *others = sorted(names, key=lambda name: tree[name].line is None)
                for other in (o for o in others if reference.file and tree[o].line is None):
                    problem = f"means the manifest's {name}; write {other} for {tree[other].path}"
                    self._report.warn(reference, problem)
                return self._open(name, tree[name], reference)
        is_path = "/" in text or text.lower().endswith((".yaml", ".yml")) or unread_by_name(text)
        if is_path or self._finder.exists(reference, *folders):
            return self._finder.load(reference, *folders)
        known = {
            name: listing
            for tree in reversed(trees)
            for name, listing in self._tree(tree).items()
            if listing.kind == kind
        }
        if listing := self._with_own_id(reference, ids, known.values()):
            return self._open(text, listing, reference)
        alike = sorted(name for name in known if name.startswith(f"{prefix}.")) or sorted(known)
        hint = suggestion(text, known) or f"; the catalog has {', '.join(alike)}"
        raise reference.error(f"unknown {kind} '{text}'{hint}")

    def _find_trees(self, naming_file: Path | None, near: Path | None) -> list[Path]:
        """The trees' `configs/` folders, in the order in which they are asked."""
        finder, here = self._finder, Path.cwd() / "scene.yaml"
        roots = (finder.root_of(naming_file), finder.root, finder.root_of(near))
        before = [root / "configs" for root in roots if root]
        after = [root / "configs"] if (root := finder.root_of(here)) else []
        return [*before, config_dir(), *after]

    def _with_own_id(
        self, reference: SourceValue, ids: list[str], listings: Iterable[Listing]
    ) -> Listing | None:
        """Finds a file by the id in it. That comes last, since a forgotten copy has the id too."""
        fitting = []
        for listing in (listing for listing in listings if listing.line is None):
            with suppress(SceneError):
                if (own := self._finder.read(listing.path).get("id")) and own.text in ids:
                    fitting.append(listing)
        if len(fitting) > 1:
            both = f"{fitting[0].path} and {fitting[1].path}"
            raise reference.error(f"{both} both have this id; list one in {MANIFEST}")
        return fitting[0] if fitting else None

    def listed_in(self, manifest: Path) -> dict[str, Listing]:
        """The ids that one manifest lists. A package's paths count from its folder."""
        listings: dict[str, Listing] = {}
        base = manifest.parent.parent if manifest.match(MANIFEST) else manifest.parent
        self._read_manifest(manifest, base, listings)
        return listings

    def open(self, name: str, listing: Listing) -> SourceValue:
        """The map in a listing's file. Raises SceneError."""
        if listing.line and not is_file(listing.path):
            raise listing.line.error(f"the file of '{name}' is missing: {listing.path}")
        document = self._finder.read(listing.path)
        written = document.items().get("id")
        if listing.line and (written is None or written.text != name):
            found = written.describe() if written else "none"
            raise (written or document).error(f"expected the manifest's id '{name}', found {found}")
        return document

    def _open(self, name: str, listing: Listing, reference: SourceValue) -> SourceValue:
        listed_as = name if listing.line else ""
        self._finder.found.append(Found(reference, listing.path, listing.kind, listed_as))
        return self.open(name, listing)

    def _tree(self, configs: Path) -> dict[str, Listing]:
        return _built_in_tree(configs) if configs == config_dir() else self._own_tree(configs)

    def _read_tree(self, configs: Path) -> dict[str, Listing]:
        listings: dict[str, Listing] = {}
        main = configs / MANIFEST
        packages = self._read_manifest(main, configs, listings)
        packages += sorted(configs.glob("catalog/packages/*/manifest.yaml"))
        seen = {main.resolve()}
        # The list grows as packages name further ones.
        for package in packages:
            if is_file(package) and package.resolve() not in seen:
                seen.add(package.resolve())
                packages += self._read_manifest(package, package.parent, listings)
        if configs == config_dir():
            return listings
        listed = {listing.path for listing in listings.values()}
        unlisted = {name: file for name, file in _files_of(configs) if file.path not in listed}
        return unlisted | listings

    def _read_manifest(self, path: Path, base: Path, listings: dict[str, Listing]) -> list[Path]:
        """Adds a manifest's ids, and returns the packages that it names."""
        document = self._finder.read(path)
        manifest = read_schema(Manifest, document, self._report)
        for kind in get_args(Kind):
            for index, listed in enumerate(getattr(manifest, f"{kind}s")):
                line = document.value[f"{kind}s"].value[index]
                if (earlier := listings.get(listed.id)) and earlier.line:
                    first = earlier.line.place
                    raise line.error(f"repeated id '{listed.id}'; it also stands at {first}")
                listings[listed.id] = Listing(kind, base / listed.path, line)
        return [base / package.path for package in manifest.packages]


@cache
def _built_in_tree(configs: Path) -> dict[str, Listing]:
    """It never changes, and every spawn and every run of a campaign asks for it."""
    return Catalog(Finder(None), Report())._read_tree(configs)


def _files_of(configs: Path) -> Iterator[tuple[str, Listing]]:
    """`vehicles/van.yaml` is `vehicle.van`, and `parts/tire/ice.yaml` is `tire.ice`."""
    for folder in reversed(_BLUEPRINT_FOLDERS):
        for path in _yaml_files(configs / folder, "*"):
            yield f"vehicle.{path.stem}", Listing("blueprint", path)
    for path in _yaml_files(configs / "parts", "*/*"):
        yield f"{path.parent.name}.{path.stem}", Listing("part", path)


def _yaml_files(folder: Path, pattern: str) -> list[Path]:
    return [path for end in (".yml", ".yaml") for path in sorted(folder.glob(pattern + end))]
