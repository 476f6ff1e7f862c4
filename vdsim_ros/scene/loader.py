"""From a name, a path or a dict to a Scene."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.formats.autoware.projection import read_projection
from vdsim_ros.formats.detection import is_world, unread_by_name
from vdsim_ros.formats.height_map import HeightMap
from vdsim_ros.formats.schema import NotNegative, Number, Raw, Schema, Seed, key_names, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.agents.amr import AmrParams
from vdsim_ros.scene.agents.reader import AgentReader
from vdsim_ros.scene.driving.courses import cones, maneuvering
from vdsim_ros.scene.expectations import MAP_WALLS, read_expectations
from vdsim_ros.scene.factory.equipment import equipment
from vdsim_ros.scene.factory.reader import read_factory
from vdsim_ros.scene.files.finder import Finder, find_scene
from vdsim_ros.scene.files.kinds import SCENE, kind_of
from vdsim_ros.scene.files.migration import migrated
from vdsim_ros.scene.files.plugins import read_controller
from vdsim_ros.scene.keys import Rate, SceneFile, Solver, is_plugin_system
from vdsim_ros.scene.model import Agent, Kit, Scene, Timing
from vdsim_ros.scene.unused_keys import note_scene_keys
from vdsim_ros.scene.vdsim.comms import read_comms
from vdsim_ros.scene.vdsim.experiments import AGENT_LISTS, as_scene
from vdsim_ros.scene.vdsim.tires import TireParams
from vdsim_ros.scene.vdsim.vehicle import Blueprint, Part, VehicleFile
from vdsim_ros.scene.world.ground import Ground, iso_8608
from vdsim_ros.scene.world.imported.world import World, bare_scene
from vdsim_ros.scene.world.maps import Map, read_map, read_occupancy_map
from vdsim_ros.scene.world.obstacles import Obstacle, ObstacleReader
from vdsim_ros.scene.world.terrain import plane_under, read_terrain

SceneSource = str | PathLike[str] | Mapping[str, Any]
_Value = TypeVar("_Value")


class Arguments(Schema):
    """What a caller may set above the scene file."""

    seed: Seed | None = None
    t_end: NotNegative | None = None
    time_scale: NotNegative | None = None
    rate: Rate | None = None
    cmd_timeout: Number | None = None
    lockstep: bool = False
    projection: Raw[str] | None = None
    # For the cars of the autoware profile.
    vehicle_info: Raw[str] | None = None
    calibration: Raw[list[str]] | None = None


_NO_ARGUMENTS = Arguments.model_construct()


def load_scene(source: SceneSource, *, strict: bool = False, **arguments: Any) -> Scene:
    """Resolves a scene. `arguments` are those of `Arguments`. Raises SceneError."""
    if not isinstance(source, str | PathLike | Mapping):
        raise SceneError(f"expected a scene's name, its path or a dict, found {source!r}")
    given = read_schema(Arguments, source_value_of(arguments), Report())
    file = None if isinstance(source, Mapping) else find_scene(source)
    read = bare_scene if file and is_world(file) else read_yaml
    document = read(file) if file else source_value_of(source)
    if not document.is_map:
        raise document.error(f"expected a scene with 'agents:', found {document.describe()}")
    if file and (kind := kind_of(document)) != SCENE:
        raise document.error(f"expected a scene with 'agents:', found a file of the kind '{kind}'")
    report, finder = Report(strict), Finder(file)
    return resolve_scene(as_scene(document, finder, report), file, finder, report, given)


def resolve_scene(
    document: SourceValue,
    file: Path | None,
    finder: Finder,
    report: Report,
    given: Arguments = _NO_ARGUMENTS,
) -> Scene:
    """The Scene that a document's keys describe. Raises SceneError."""
    document = migrated(document, report)
    keys, plugin_systems = _read_keys(document, report)
    _check_defaults(keys, finder, report)
    timing = _timing(keys, given, document, finder, report)
    road = read_map(keys.map, finder, report) if keys.map else Map()
    seed = _first(given.seed, default=keys.seed)
    world = _world(keys, finder, report)
    terrain = _terrain(keys, finder, report)
    ground = _ground(keys, road, world, terrain, seed)
    obstacles = _obstacles(keys, world, finder, report)
    if isinstance(terrain, Obstacle):
        if any(obstacle.id == terrain.id for obstacle in obstacles):
            raise document.error_at(
                "terrain", f"repeated id '{terrain.id}'; an obstacle has it too"
            )
        obstacles = (terrain, *obstacles)
    if world and not (keys.factory or any(map(document.get, AGENT_LISTS))):
        from vdsim_ros.scene.world.imported.reader import default_robot

        robot = default_robot(obstacles, ground.height)
        document = document.holding(document.value | {"agents": robot})
        keys = keys.model_copy(update={"agents": robot})
    kit = Kit(given.vehicle_info, given.calibration)

    def driven(first: Agent) -> Agent:
        if keys.maneuver:
            first = maneuvering(first, keys.maneuver, road.line, ground.mu, report)
        return replace(first, internal=False) if keys.controller else first

    agents = AgentReader(keys, 1 / timing.dt, finder, report, kit).read_all(document, driven)
    factory = None
    if keys.factory:
        factory, agents = read_factory(keys.factory, agents, finder, report)
        if not ground.is_level:
            raise keys.factory.error("needs flat ground, without grade, bank, terrain or stunt")
    if not agents and (driver := keys.maneuver or keys.controller):
        raise driver.error("needs an agent to drive")
    if keys.projection and document.get("origin"):
        raise document.error_at("origin", "cannot stand beside projection; keep one of them")
    projection = given.projection or keys.projection
    if keys.comms:
        report.no_effect(keys.run.comms, "beside the top-level comms", warn=True)
    comms = None
    if reference := keys.comms or keys.run.comms:
        comms = read_comms(finder.load(reference, "comms"), agents, report)
    note_scene_keys(document, ground, road, agents, report)
    obstacles += tuple(cone for first in agents[:1] for cone in cones(first, ground.height))
    if factory:
        parts, own = tuple(equipment(factory, ground.height)), {o.id for o in obstacles}
        if repeated := [part.id for part in parts if part.id in own]:
            raise factory.entry.error(f"repeated id '{repeated[0]}'; an obstacle has it too")
        obstacles += parts
    grid = None
    if plan := keys.occupancy_map:
        grid = finder.once(plan, lambda: read_occupancy_map(plan, finder, report), "map")
        # A world has the walls already, and better ones than its map.
        if not (world is None if keys.occupancy_walls is None else keys.occupancy_walls):
            grid = replace(grid, has_walls=False)
    else:
        report.no_effect(document.get("occupancy_walls"), "without an occupancy_map", warn=True)
    names = {key: agent.name for agent in agents for key in (str(agent.id), agent.name)}
    shapes = [*(o.id for o in obstacles), *([MAP_WALLS] if grid else [])]
    return Scene(
        id=keys.id or keys.name or (file.stem if file else "scene"),
        label=keys.label,
        agents=agents,
        timing=timing,
        ground=ground,
        driving_line=road.line,
        obstacles=obstacles,
        occupancy_map=grid,
        factory=factory,
        expect=read_expectations(keys.expect, names, shapes, has_factory=bool(factory)),
        origin=(world and not document.get("origin") and world.origin) or keys.origin.datum(),
        projection=read_projection(finder.load(projection), report) if projection else None,
        seed=seed,
        sensor_delay=keys.sensor_delay,
        mode=keys.run.mode,
        comms=comms,
        controller=read_controller(keys.controller, finder, report) if keys.controller else None,
        plugin_systems=plugin_systems,
        file=file,
        found=tuple(finder.found),
        warnings=tuple(report.warnings),
        unused=tuple(dict.fromkeys(report.unused)),
        keys=keys,
        kit=kit,
        first_count=len(agents),
        world=world,
    )


def _read_keys(
    document: SourceValue, report: Report
) -> tuple[SceneFile, tuple[tuple[str, Schema], ...]]:
    """The scene's own keys, and the name and keys of each plug-in's system."""
    plugins = sorted(filter(is_plugin_system, document.value))
    ours = {name: entry for name, entry in document.value.items() if name not in plugins}
    keys = read_schema(SceneFile, document.holding(ours), report)
    plugin_systems = tuple(
        (name, read_schema(SYSTEMS[name].keys or Schema, entry, report))
        for name in plugins
        if (entry := document.get(name))
    )
    lists = [key for key in AGENT_LISTS if (entry := document.get(key)) and entry.value]
    # VDSim's world files may keep the `fleet` from which their `vehicles` were made.
    if len(lists) > 1 and "agents" in lists:
        problem = f"cannot stand beside '{lists[0]}:'; list all agents under one of them"
        raise document.error_at(lists[1], problem)
    return keys, plugin_systems


def _world(keys: SceneFile, finder: Finder, report: Report) -> World | None:
    if not (entry := keys.world):
        return None
    from vdsim_ros.scene.world.imported.reader import read_world

    paths = keys.model_paths
    read = partial(read_world, entry, paths, finder, report)
    return finder.once(entry, read, "world", repr(paths and paths.plain()))


def _obstacles(
    keys: SceneFile, world: World | None, finder: Finder, report: Report
) -> tuple[Obstacle, ...]:
    """Those of the world, and then the scene's own."""
    models = world.obstacles if world else ()
    if not (listed := keys.obstacles):
        return models
    own = finder.once(listed, lambda: ObstacleReader(finder, report).read_all(listed))
    if repeated := {model.id for model in models}.intersection(obstacle.id for obstacle in own):
        raise listed.error(f"repeated id '{min(repeated)}'; a model of the world has it too")
    return models + own


def _check_defaults(keys: SceneFile, finder: Finder, report: Report) -> None:
    """Checks the top-level `vehicle` and `tire`, unread if every agent names its own."""
    for entry, schemas in (
        (keys.vehicle, (Blueprint, VehicleFile, AmrParams)),
        (keys.tire, (Part, TireParams)),
    ):
        if entry and entry.is_map:
            report.known(entry, key_names(*schemas))
        elif entry and unread_by_name(entry.text):
            finder.find(entry)
        elif entry and finder.is_missing_yaml(entry):
            stem = Path(entry.text).stem
            report.warn(entry, f"'{entry.text}' was not found, so this is the catalog's '{stem}'")


def _first(*choices: _Value | None, default: _Value) -> _Value:
    return next((choice for choice in choices if choice is not None), default)


def _timing(
    keys: SceneFile, given: Arguments, document: SourceValue, finder: Finder, report: Report
) -> Timing:
    sim = keys.sim
    solver_keys = finder.load(sim.solver, "solvers") if sim.solver else SourceValue({})
    solver = read_schema(Solver, solver_keys, report)
    for block in (solver_keys, document.get("sim") or solver_keys):
        report.no_effect(block.get("l5_spatial_suspension"), "here: L5 always has its suspension")
    # The tolerance lets a dt of 0.003333 stand beside a rate of 300.
    rate = sim.rate or keys.rate
    if sim.dt and rate and abs(sim.dt * rate - 1) > 1e-3:
        other = "sim.rate" if sim.rate else "the top-level rate"
        problem = f"{sim.dt:g} s disagrees with {other} of {rate:g} Hz; keep one of them"
        raise document.error_at("sim.dt", problem)
    dt = 1 / given.rate if given.rate else sim.dt or 1 / (rate or 200.0)
    timing = Timing(
        dt_ns=round(dt * NS_PER_S),
        integrator=_first(sim.integrator, solver.integrator, default="rk4"),
        max_substep_dt=_first(sim.max_substep_dt, solver.max_substep_dt, default=1e-3),
        max_substeps=_first(sim.max_substeps, solver.max_substeps, default=10),
        t_end=_first(given.t_end, sim.t_end, default=0.0),
        time_scale=_first(given.time_scale, sim.time_scale, keys.time_scale, default=1.0),
        cmd_timeout=_first(given.cmd_timeout, sim.cmd_timeout, default=keys.cmd_timeout),
        control_rate=sim.control_rate,
        lockstep=given.lockstep,
    )
    if wanted := sim.control_rate:
        reached = 1 / (timing.steps_at(wanted) * timing.dt)
        if abs(reached / wanted - 1) > 1e-3:
            problem = f"{wanted:g} Hz is no whole number of steps; using {reached:g} Hz"
            report.warn(document.value["sim"].value["control_rate"], problem)
    if timing.substeps < timing.substeps_wanted:
        report.warn(
            document.get("sim") or document.get("rate") or document,
            f"a step of {timing.dt:g} s needs {timing.substeps_wanted} substeps, and "
            f"sim.max_substeps allows {timing.substeps} of {timing.dt / timing.substeps:g} s",
        )
    return timing


def _terrain(keys: SceneFile, finder: Finder, report: Report) -> HeightMap | Obstacle | None:
    if not (entry := keys.terrain) or entry.value == "" or (keys.stunt and keys.stunt.ground):
        return None
    return finder.once(entry, partial(read_terrain, entry, finder, report), "terrain")


def _ground(
    keys: SceneFile, road: Map, world: World | None, given: HeightMap | Obstacle | None, seed: int
) -> Ground:
    environment = keys.environment
    mu = _first(environment.mu, keys.mu, road.mu, world.mu if world else None, default=1.0)
    height = keys.ground_height
    if "ground_height" not in keys.model_fields_set:
        if isinstance(given, Obstacle):
            height = plane_under((given,))
        elif world:
            height = world.ground_height or 0.0
    stunt = keys.stunt if keys.stunt and keys.stunt.ground else None
    terrain = given if isinstance(given, HeightMap) else None
    by_class = keys.iso_class >= 0
    return Ground(
        mu=mu,
        mu_right=keys.mu_right if keys.mu_right >= 0 else mu,
        mu_boundary=keys.mu_boundary,
        friction_patches=road.friction_patches + keys.friction_patches,
        height=0.0 if stunt or terrain else height,
        grade=_first(environment.grade, keys.grade, default=0.0),
        bank=_first(environment.bank, keys.bank, default=0.0),
        stunt=stunt,
        terrain=terrain,
        rough_amp=0.0 if by_class else keys.rough_amp,
        rough_wl=keys.rough_wl,
        rough_seed=_first(keys.rough_seed, default=seed),
        psd=iso_8608(keys.iso_class) if by_class else None if keys.rough_amp else road.psd,
    )
