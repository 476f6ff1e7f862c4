"""Each run as a scene, and as a scene file that stands alone."""

import hashlib
from collections import ChainMap
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any

from vdsim_ros.batch.analysis.metrics import OF_MANEUVERS
from vdsim_ros.batch.definition.campaign import Campaign, Metrics
from vdsim_ros.batch.definition.expansion import Overrides, Run
from vdsim_ros.batch.definition.overrides import in_order, overridden
from vdsim_ros.batch.definition.scene_text import SceneTexts, keys_without_routes
from vdsim_ros.batch.execution.user_code import fresh_imports
from vdsim_ros.core.errors import SceneError, UnknownKeyError, suggestion
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.detection import unread_by_name
from vdsim_ros.formats.meshes.assets import copy_paths
from vdsim_ros.formats.meshes.mesh import Mesh, MeshSource
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.user_text import file_stem
from vdsim_ros.results.earlier_run import inputs_of
from vdsim_ros.scene.expectations import FACTORY_METRICS
from vdsim_ros.scene.files.finder import Finder, ReadFiles, is_file, shipped_names
from vdsim_ros.scene.files.plugin_source import check_source
from vdsim_ros.scene.loader import resolve_scene
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.vdsim.experiments import as_scene
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.sim.plugins import controller_maker, imported
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.naming import check_names

_FOLDERS = ("experiments", "scenes", "maneuvers")
MOST_STEPS = 2_000_000
_RUNS_REMEMBERED = 16


@dataclass(frozen=True)
class Resolved:
    """A run that is ready to go. `files` are those that its scene's `text` names, by that name."""

    run: Run
    scene: Scene
    metrics: Metrics
    text: str
    files: dict[str, Path]
    # A hash of all that its results depend on.
    fingerprint: str


class Resolver:
    """Reads each file once. Raises SceneError for a base that does not load."""

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self._files: ReadFiles = {}
        self._copy_name = cache(_copy_name)
        self._mesh_copies = cache(_mesh_copies)
        # A map for each of the last runs, so that what a run varies is not kept for long.
        self._memo: ChainMap[Hashable, Any] = ChainMap()
        self._texts = SceneTexts()
        self._found: set[Path] = set()
        self.warnings = dict.fromkeys(campaign.warnings)
        self._bases = [self._base(block.base) for block in campaign.blocks]

    @property
    def inputs(self) -> set[Path]:
        """The files that the campaign reads, once it is checked."""
        metrics = (plugin.file for plugin in self.campaign.metrics.values() if plugin)
        read = (file for file, _ in self._files)
        return {*self._found, *read, *filter(None, (self.campaign.file, *metrics))}

    def _base(self, reference: SourceValue) -> tuple[SourceValue, Path | None]:
        """A base's keys as a scene's, and the file from which its references are looked up."""
        home = self.campaign.file or Path.cwd() / "campaign.yaml"
        finder, report = Finder(home, self._files), Report(strict_file=self.campaign.file)
        document = reference if reference.is_map else finder.read(_find(reference, finder))
        if document.file and not document.file.is_relative_to(config_dir()):
            home = document.file.absolute()
        keys = as_scene(document, Finder(home, self._files), report, always=reference.is_map)
        self.warnings |= dict.fromkeys(report.warnings)
        return keys, home

    def scene(self, run: Run) -> Scene:
        """The run's base with its overrides. Raises SceneError."""
        (keys, home), block = self._bases[run.block], self.campaign.blocks[run.block]
        overrides = in_order(self.campaign.fixed, block.fixed, run.varied)
        self._memo = ChainMap({}, *self._memo.maps[:_RUNS_REMEMBERED])
        finder = Finder(home, self._files, self._memo)
        for key, value in overrides:
            keys = overridden(keys, key, value, finder)
        scene = resolve_scene(keys, home, finder, Report(strict_file=self.campaign.file))
        # The id is not the campaign file's name, which must not change a run.
        scene = replace(scene, id=scene.keys.id or scene.keys.name or block.label)
        steps = scene.timing.steps_to_reach(scene.timing.t_end)
        if not 0 < steps <= MOST_STEPS:
            problem = f"has {steps:,} steps, of at most {MOST_STEPS:,}" if steps else "has no end"
            raise block.base.error(f"{problem}; give the campaign a 'duration'")
        if self.campaign.bag:
            check_names(scene)
        # The road keeps its own seed, so that runs differ only in what they vary.
        if run.seed is None or "seed" in dict(overrides):
            return scene
        return replace(scene, seed=run.seed)

    def resolve(self, run: Run) -> Resolved:
        """The run's scene, its metrics and its scene file. Raises SceneError."""
        campaign, scene = self.campaign, self.scene(run)
        metrics, maneuver = campaign.metrics, scene.agents[0].maneuver if scene.agents else None
        if campaign.has_default_metrics and maneuver:
            metrics = metrics | dict.fromkeys(OF_MANEUVERS.get(maneuver.type, ()))
        if campaign.has_default_metrics and scene.factory:
            metrics = dict.fromkeys(FACTORY_METRICS)
        judged = (t.metric for t in campaign.thresholds if fnmatchcase(run.id, t.runs))
        metrics = metrics | {name: None for name in judged if name not in metrics}
        keys = keys_without_routes(scene)
        files: dict[str, Path] = {}
        meshes = {str(m.source.file): m.source for m in _meshes(scene) if m.source}
        for part in (part for part in _parts(keys) if "file" in part):
            copies = self._mesh_copies(meshes[part["file"]])
            files, part["file"] = files | copies, next(iter(copies))
        for holder, key in _places_of_files(keys):
            name, colon, function = holder[key], "", ""
            if key == "path":
                name, colon, function = name.rpartition(":")
            if not function or name.endswith(".py"):
                files[self._copy_name(name)] = Path(name)
                holder[key] = self._copy_name(name) + colon + function
        text = self._texts.of(keys)
        code = {
            name: plugin and (plugin.module, plugin.name, plugin.source)
            for name, plugin in sorted(metrics.items())
        }
        fingerprint = hashlib.sha256(repr((text, code, campaign.bag)).encode()).hexdigest()
        return Resolved(run, scene, metrics, text, files, fingerprint)

    def check(self, *, runs_code: bool = True) -> None:
        """Tries every key and every value that is no number. Raises SceneError for a bad one.

        A number out of its range is left to fail its own run. Without `runs_code`, the user's
        Python is only read.
        """
        for plugin in filter(None, self.campaign.metrics.values()):
            with fresh_imports():
                (imported if runs_code else check_source)(plugin)
        untried: dict[int, SceneError] = {}
        tried: set[tuple[int, str, int]] = set()
        for run in self.campaign.runs():
            names = {k: v for k, v in run.varied.items() if type(v.value) not in (int, float)}
            cases = {(run.block, k, id(v) * (k in names)) for k, v in run.varied.items()}
            if (cases := cases | {(run.block, "", 0)}) <= tried:
                continue
            try:
                self._try(run, runs_code=runs_code)
                tried |= cases
                untried.pop(run.block, None)
            except SceneError as error:
                if not _is_about_a_number(error, run, names):
                    raise
                # A later run shows whether its keys are right.
                if (run.block, "", 0) not in tried:
                    untried.setdefault(run.block, error)
        if untried:
            raise next(iter(untried.values()))

    def _try(self, run: Run, *, runs_code: bool) -> None:
        scene = self.scene(run)
        self._found.update(inputs_of(scene))
        self.warnings |= dict.fromkeys([*scene.warnings, *check_physics(scene)])
        if scene.factory:
            # Only a simulation knows what the arms reach.
            Simulation(replace(scene, controller=None))
        if scene.controller:
            with fresh_imports():
                (controller_maker if runs_code else check_source)(scene.controller)


def _is_about_a_number(error: SceneError, run: Run, names: Overrides) -> bool:
    is_at_a_name = any(error.key.startswith(v.key) and v.file for v in names.values())
    return len(names) < len(run.varied) and not (is_at_a_name or isinstance(error, UnknownKeyError))


def _find(reference: SourceValue, finder: Finder) -> Path:
    if not reference.is_scalar:
        raise reference.error(f"expected a name, a file or a map, found {reference.describe()}")
    if found := next(filter(is_file, finder.candidates(reference, *_FOLDERS)), None):
        return found
    if unread := unread_by_name(reference.text):
        raise reference.error(f"'{reference.text}' {unread}")
    names = [name for folder in _FOLDERS for name in shipped_names(folder)]
    hint = suggestion(reference.text, names) or f"; the shipped ones are {', '.join(names)}"
    raise reference.error(f"no experiment, scene, maneuver table or file '{reference.text}'{hint}")


def _places_of_files(keys: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    if terrain := keys.get("terrain"):
        yield (keys, "terrain") if isinstance(terrain, str) else (terrain, "file")
    if "occupancy_map" in keys:
        keys["occupancy_map"] = dict(keys["occupancy_map"])
        yield keys["occupancy_map"], "image"
    if "controller" in keys:
        yield keys["controller"], "path"
    for parts, key in (("orders", "label"), ("cameras", "model")):
        yield from ((part, key) for part in keys.get("factory", {}).get(parts, ()) if key in part)
    for part in _parts(keys):
        textures = part.get("texture", {})
        is_one = isinstance(textures, str)
        yield from [(part, "texture")] if is_one else ((textures, face) for face in textures)


def _parts(keys: dict[str, Any]) -> Iterator[dict[str, Any]]:
    return (part for entry in keys.get("obstacles", ()) for part in entry.get("parts", [entry]))


def _meshes(scene: Scene) -> Iterator[Mesh]:
    return (part.mesh for obstacle in scene.obstacles for part in obstacle.parts if part.mesh)


def _mesh_copies(source: MeshSource) -> dict[str, Path]:
    """A mesh's files, itself first, in a folder that is named after all their contents."""
    places = copy_paths(source)
    digest = hashlib.sha256(" ".join(_copy_name(str(path)) for path in places.values()).encode())
    folder = f"files/{file_stem(source.file.stem)}_{digest.hexdigest()[:12]}"
    return {f"{folder}/{place.as_posix()}": path for place, path in places.items()}


def _copy_name(path: str) -> str:
    file = Path(path)
    digest = hashlib.sha256(file.read_bytes()).hexdigest()[:12]
    return f"files/{file_stem(file.stem)}_{digest}{file.suffix}"
