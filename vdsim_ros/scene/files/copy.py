"""Copies a scene, with every file that it uses, into a folder for editing."""

import json
import os
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import yaml

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.resources import config_dir, schema_file
from vdsim_ros.formats.detection import is_world
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.json_schema import json_schema
from vdsim_ros.formats.meshes.assets import copy_paths
from vdsim_ros.scene.files.export import dumped
from vdsim_ros.scene.files.finder import MANIFEST, Finder, Found
from vdsim_ros.scene.keys import SceneFile
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.world.imported.world import bare_scene

_WORLD = Path("configs", "world")
_SCHEMA_LINE = f"# yaml-language-server: $schema={schema_file().name}\n"
_HEADER = """\
# Check this scene with `vdsim-ros check scene.yaml`; run it with `vdsim-ros up scene:=scene.yaml`.
# The files that it uses are under configs/, and win over the built-in ones of the same name.
"""
_MANIFEST_HEADER = (
    "# The ids of this tree, with paths from configs/. Other ids are the built-in ones.\n"
)


def copy_scene(scene: Scene, folder: Path) -> list[Path]:
    """Writes `scene.yaml` and a `configs/` tree, comments intact. Returns the files written."""
    if scene.file is None:
        raise SceneError("only a scene file can be copied")
    finder = Finder(scene.file)
    places = {scene.file: Path("scene.yaml")}
    assets: dict[Path, Path] = {}
    is_bare = is_world(scene.file)
    scene = replace(scene, found=tuple(found for found in scene.found if not found.is_indirect))
    if world := scene.world:
        assets = {_WORLD / place: path for place, path in world.copy_paths().items()}
        named = next(f.path for f in scene.found if f.path.samefile(world.file))
        places[named] = next(iter(assets))
    for found in scene.found:
        if found.path not in places and found.mesh and found.mesh.assets:
            folder_of_mesh = Path("configs/files", f"{found.path.stem}_{len(places)}")
            own = {folder_of_mesh / place: path for place, path in copy_paths(found.mesh).items()}
            places[found.path], assets = next(iter(own)), assets | own
        elif found.path not in places:
            places[found.path] = _place(found, finder.root, set(places.values()))
    # Two trees may give one id to two files. The scene's own, or the built-in one, keeps it.
    own_last = sorted(scene.found, key=lambda f: finder.root_of(f.path) in (finder.root, None))
    by_id = {found.catalog_id: found for found in own_last if found.catalog_id}
    renames = _renames(scene, places, by_id)
    # Only a file that names others is rewritten; images, height maps and tires go byte for byte.
    texts = {
        place: _renamed(read_text(path), renames[path])
        for path, place in places.items()
        if renames[path] or (path == scene.file and not is_bare)
    }
    if is_bare and scene.file:
        texts[Path("scene.yaml")] = _bare_text(scene, places[scene.file])
    own_text = texts[Path("scene.yaml")].removeprefix(_SCHEMA_LINE).removeprefix(_HEADER)
    texts[Path("scene.yaml")] = _SCHEMA_LINE + _HEADER + own_text
    texts[Path("configs", MANIFEST)] = _manifest(by_id, places)
    texts[Path(schema_file().name)] = json_schema(SceneFile)
    contents = {place: path.read_bytes() for path, place in places.items()}
    contents |= {place: path.read_bytes() for place, path in assets.items()}
    contents |= {place: text.encode() for place, text in texts.items()}
    for place, content in contents.items():
        (folder / place).parent.mkdir(parents=True, exist_ok=True)
        (folder / place).write_bytes(content)
    return [folder / place for place in contents]


def _bare_text(scene: Scene, world: Path) -> str:
    """The scene that a bare world stands for, with its default robot written out."""
    keys = bare_scene(world).plain()
    return dumped(keys | {"agents": scene.keys.agents and scene.keys.agents.plain()})


def _renames(
    scene: Scene, places: dict[Path, Path], by_id: dict[str, Found]
) -> dict[Path, dict[tuple[int, int], str]]:
    """By file and span, the new text of each reference that would miss its file in the copy."""
    renames: dict[Path, dict[tuple[int, int], str]] = defaultdict(dict)
    for found in scene.found:
        place, naming_file = places[found.path], found.reference.file
        is_listed = found.catalog_id and by_id[found.catalog_id].path == found.path
        is_whole_value = found.reference.span != (0, 0)
        if naming_file and is_whole_value and not is_listed and not _still_found(found, place):
            if found.beside:
                place = Path(os.path.relpath(place, places[naming_file].parent))
            name = json.dumps(place.as_posix(), ensure_ascii=False)
            renames[naming_file][found.reference.span] = name
    # The copy of a world has its models beside it.
    for folder in paths.elements() if scene.world and (paths := scene.keys.model_paths) else ():
        if folder.file:
            renames[folder.file][folder.span] = json.dumps(_WORLD.as_posix())
    if (plugin := scene.controller) and plugin.file and (written := plugin.entry).file:
        name = f"{places[plugin.file].as_posix()}:{plugin.name}"
        if ".py:" in written.text and name != written.text:
            renames[written.file][written.span] = json.dumps(name, ensure_ascii=False)
    return renames


def _place(found: Found, root: Path | None, taken: set[Path]) -> Path:
    """A file keeps its place in a tree; any other goes to configs/files/."""
    path, name = found.path, Path(found.reference.text)
    if path.suffix == ".py":
        # Beside the scene, where a module's name finds it too.
        return Path(name.name) if name.is_absolute() or ".." in name.parts else name
    trees = [config_dir(), *([root / "configs"] if root else [])]
    inside = [path.relative_to(tree) for tree in trees if path.is_relative_to(tree)]
    is_inside = inside and ".." not in inside[0].parts
    place = Path("configs", inside[0] if is_inside else f"files/{path.name}")
    number = 1
    while place in taken:
        number += 1
        place = place.with_stem(f"{path.stem}_{number}")
    return place


def _still_found(found: Found, place: Path) -> bool:
    """Whether the reference, as written, leads to this place in the new tree."""
    inside = place.relative_to("configs")
    spellings = {place.as_posix(), inside.as_posix()}
    if len(inside.parts) == 2 and inside.parent.name != "files":
        spellings |= {inside.stem, f"{inside.parent.name.removesuffix('s')}.{inside.stem}"}
    return found.reference.text in spellings and not found.beside


def _renamed(text: str, renames: dict[tuple[int, int], str]) -> str:
    for (start, end), name in sorted(renames.items(), reverse=True):
        text = text[:start] + name + text[end:]
    return text


def _manifest(listed: dict[str, Found], places: dict[Path, Path]) -> str:
    sections = {
        f"{kind}s": [
            {"id": name, "path": places[item.path].relative_to("configs").as_posix()}
            for name, item in sorted(listed.items())
            if item.catalog_kind == kind
        ]
        for kind in ("blueprint", "part")
    }
    return _MANIFEST_HEADER + yaml.safe_dump(sections, default_flow_style=None, allow_unicode=True)
