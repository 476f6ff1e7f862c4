"""Part and blueprint ids: those of the scene's own tree first, then the built-in ones."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.entry import Entry, Report
from vdsim_ros.scene.finder import MANIFEST, Finder, Found, is_file
from vdsim_ros.scene.form import Form, Raw, Text, read_form

Kind = Literal["part", "blueprint"]
_SHORT_NAMES = {
    "sedan": "vehicle.sedan_comfort",
    "sports": "vehicle.sports_aggressive",
    "race_car": "vehicle.race_gt",
}


class _Listed(Form):
    id: Text
    path: Text


_List = Annotated[Entry | None, Raw(list[_Listed])]


class _Manifest(Form):
    catalog_id: Text = ""
    catalog_version: Text = ""
    id: Text = ""
    version: Text = ""
    label: Text = ""
    parts: _List = None
    blueprints: _List = None
    packages: _List = None


@dataclass(frozen=True)
class Listing:
    """One line of a manifest."""

    kind: Kind
    path: Path
    line: Entry


class Catalog:
    """Opens manifests when an id is first asked for, and a part only when it is used."""

    def __init__(self, finder: Finder, report: Report) -> None:
        self._finder = finder
        self._report = report

    @cached_property
    def listings(self) -> dict[str, Listing]:
        root = self._finder.root
        return self._read_tree(config_dir()) | (self._read_tree(root / "configs") if root else {})

    def load(self, reference: Entry, kind: Kind, prefix: str) -> Entry:
        """The map behind an id, a short name, a file name or an inline map.

        `prefix` is what a short name lacks: `sport_grip` is `tire.sport_grip`.
        """
        if reference.is_map:
            return reference
        if not reference.is_scalar:
            raise reference.error(f"expected an id, a file or a map, found {reference.describe()}")
        text = reference.text
        ids = [text, f"{prefix}.{text}"]
        if kind == "blueprint" and text in _SHORT_NAMES:
            ids.append(_SHORT_NAMES[text])
        known = [name for name, listing in self.listings.items() if listing.kind == kind]
        if name := next((name for name in ids if name in known), None):
            return self._open(name, reference)
        if "/" in text or text.lower().endswith((".yaml", ".yml")):
            return self._finder.load(reference)
        alike = sorted(name for name in known if name.startswith(f"{prefix}.")) or sorted(known)
        hint = suggestion(text, known) or f"; the catalog has {', '.join(alike)}"
        raise reference.error(f"unknown {kind} '{text}'{hint}")

    def _open(self, name: str, reference: Entry) -> Entry:
        listing = self.listings[name]
        if not is_file(listing.path):
            raise listing.line.error(f"the file of '{name}' is missing: {listing.path}")
        document = self._finder.read(listing.path)
        written = document.items().get("id")
        if written is None or written.text != name:
            found = written.describe() if written else "none"
            raise (written or document).error(f"expected the manifest's id '{name}', found {found}")
        self._finder.found.append(Found(reference, listing.path, listing.kind, name))
        return document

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
        return listings

    def _read_manifest(self, path: Path, base: Path, listings: dict[str, Listing]) -> list[Path]:
        """Adds a manifest's ids, and returns the packages that it names."""
        manifest = read_form(_Manifest, self._finder.read(path), self._report)
        sections: dict[Kind, Entry | None] = {
            "part": manifest.parts,
            "blueprint": manifest.blueprints,
        }
        for kind, section in sections.items():
            for line, listed in self._lines(section):
                if earlier := listings.get(listed.id):
                    first = f"{earlier.line.file}:{earlier.line.line}"
                    raise line.error(f"repeated id '{listed.id}'; it also stands at {first}")
                listings[listed.id] = Listing(kind, base / listed.path, line)
        return [base / listed.path for _, listed in self._lines(manifest.packages)]

    def _lines(self, section: Entry | None) -> list[tuple[Entry, _Listed]]:
        lines = section.elements() if section else []
        return [(line, read_form(_Listed, line, self._report)) for line in lines]
