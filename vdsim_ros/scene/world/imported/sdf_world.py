"""An SDF world as obstacles and a ground, with a list of what it leaves out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.math.geodesy import Datum
from vdsim_ros.formats.sdf.model import Model
from vdsim_ros.formats.sdf.poses import ORIGIN
from vdsim_ros.formats.sdf.reader import SdfReader
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.user_text import printable
from vdsim_ros.formats.xml.elements import quoted
from vdsim_ros.formats.xml.uris import Locator
from vdsim_ros.scene.world.imported.floors import Floor, under_terrain, without_planes, without_slab
from vdsim_ros.scene.world.imported.sdf_models import as_obstacle, is_fixed, is_robot
from vdsim_ros.scene.world.imported.sdf_parts import PartMaker
from vdsim_ros.scene.world.imported.world import World, WorldEntry, briefly
from vdsim_ros.scene.world.obstacles import Obstacle

_MOST_WARNINGS, _MOST_MISSING = 10, 8
# A world that was saved from a running Gazebo may hold models that fell or were flung away.
_LOST_M = 1000.0
_STANDARD_GRAVITY = (0.0, 0.0, -9.8)


def read_sdf_world(file: Path, keys: WorldEntry, paths: list[Path], report: Report) -> World:
    """Raises SceneError."""
    locator = Locator(file, paths)
    args = {name: _text(arg) for name, arg in keys.args.items().items()} if keys.args else {}
    patterns = keys.leave_out.elements() if keys.leave_out else []
    reader = SdfReader(locator, args, [_text(pattern) for pattern in patterns], skips_missing=True)
    try:
        world = _as_world(reader.read(file))
    finally:
        # This comes before any other error, which a missing model may have caused.
        if reader.missing and not keys.skip_missing:
            raise _missing_error(reader, locator) from None
    if names := _missing_names(reader):
        report.warnings.append(f"{file}: not found, and left out: {briefly(names, _MOST_MISSING)}")
    warnings, planes = reader.warnings, list[Floor]()
    maker = PartMaker(locator, warnings.append, scans_visuals=keys.lidar_sees == "visual")
    notes = _ignored(world)
    obstacles = []
    for model in _bodies(without_planes(world, ORIGIN, planes).models):
        if reader.is_left_out(model.name):
            continue
        if is_robot(model):
            notes["robots, left out"].append(model.name)
        elif obstacle := _obstacle(model, maker, is_static=keys.static):
            obstacles.append(obstacle)
            if not (obstacle.mass or keys.static or is_fixed(model)):
                notes["not static, but kept still"].append(model.name)
            if any(joint.type != "fixed" for m, _ in model.walk() for joint in m.joints):
                notes["joints welded in"].append(model.name)
    for pattern in (p for p in patterns if p.text not in reader.matched):
        report.warn(pattern, f"the world has no model {pattern.describe()}")
    obstacles, floor = without_slab(obstacles, max(planes, key=lambda p: p.height, default=None))
    if floor and (lost := [o.id for o in obstacles if _is_lost(o, floor)]):
        notes["far from the ground, left out"] = lost
        obstacles = [o for o in obstacles if not _is_lost(o, floor)]
    floor = floor or under_terrain(obstacles)
    report.warnings += _first_few(warnings)
    ground = f"{printable(floor.name)}, at z = {floor.height:.4g} m" if floor else "the scene's own"
    return World(
        file=file,
        obstacles=tuple(_with_unique_ids(obstacles)),
        ground_height=floor.height if floor else None,
        mu=floor.mu if floor else None,
        origin=_origin(world),
        used=tuple(dict.fromkeys(locator.used)),
        facts={"ground": ground, "lidars see": f"the {keys.lidar_sees} geometry"}
        | {what: printable(briefly(names)) for what, names in notes.items()},
    )


def _missing_names(reader: SdfReader) -> list[str]:
    names = (uri.text.rstrip("/").rpartition("/")[2] for uri in reader.missing)
    return list(dict.fromkeys(map(quoted, names)))


def _missing_error(reader: SdfReader, locator: Locator) -> SceneError:
    """A world may lack dozens of models, so one error tells of them all."""
    first, others = reader.missing[0], _missing_names(reader)[1:]
    also = f". Also missing: {briefly(others, _MOST_MISSING)}" if others else ""
    cure = "'world: {file: FILE, skip_missing: true}' goes on without what is missing"
    return first.error(f"{locator.why_missing(first.text)}{also}. {cure}")


def _obstacle(model: Model, maker: PartMaker, *, is_static: bool) -> Obstacle | None:
    try:
        return as_obstacle(model, maker, is_static=is_static)
    except SceneError as error:
        cure = f"'leave_out' can drop the model {quoted(model.name)}"
        raise SceneError(f"{error.problem}; {cure}", error.place, key=error.key) from None


def _is_lost(obstacle: Obstacle, floor: Floor) -> bool:
    return all(
        abs(obstacle.pose_of(part)[0][2] - floor.height) > _LOST_M + max(part.size)
        for part in obstacle.parts
    )


def _text(entry: SourceValue) -> str:
    if not entry.is_scalar:
        raise entry.error(f"expected text or a number, found {entry.describe()}")
    return entry.text


def _as_world(model: Model) -> Model:
    if model.element.tag != "model":
        return model
    if is_robot(model):
        problem = "is a robot and no world; this version does not read robots from SDF"
        raise SceneError(problem, str(model.element.file))
    return Model("", model.element, models=(model,))


def _bodies(models: Iterable[Model]) -> Iterator[Model]:
    """The models that move as one. A model that only groups others gives each of those."""
    for model in models:
        if model.is_static or model.links or model.joints or len(model.models) < 2:
            yield model
            continue
        yield from _bodies(
            replace(inner, name=f"{model.name}::{inner.name}", pose=model.pose.then(inner.pose))
            for inner in model.models
        )


def _with_unique_ids(obstacles: list[Obstacle]) -> Iterator[Obstacle]:
    """Gazebo too numbers a model whose name is taken."""
    taken, seen = {obstacle.id for obstacle in obstacles}, set()
    numbers: dict[str, Iterator[int]] = defaultdict(count)
    for obstacle in obstacles:
        name = obstacle.id
        if name in seen:
            name = next(new for k in numbers[name] if (new := f"{obstacle.id}_{k}") not in taken)
        taken.add(name)
        seen.add(name)
        yield replace(obstacle, id=name)


def _ignored(world: Model) -> dict[str, list[str]]:
    """By their kind, the names of the things that have no effect here."""
    notes: dict[str, list[str]] = defaultdict(list)
    for model, _ in world.walk():
        for plugin in model.plugins:
            name = plugin.name.rpartition("::")[2] or plugin.attributes.get("filename", "")
            notes["ignored plug-ins"].append(name)
        for other in (*model.others, *(e for k in model.links for e in k.element.all("light"))):
            kind = {"robot": "URDF robot", "experimental:params": "experimental:param"}
            notes[f"ignored {kind.get(other.tag, other.tag)}s"].append(other.name or model.name)
        for link in model.links:
            for sensor in link.sensors:
                notes["ignored sensors"].append(sensor.name)
            for shape in (
                e for item in link.element.all("collision") for e in item.all("geometry")
            ):
                if shape.find("image"):
                    notes["ignored image geometry in"].append(model.name)
    gravity = world.element.vector_at("physics/gravity", _STANDARD_GRAVITY)
    x, y, z = world.element.vector_at("gravity", gravity)
    if abs(x) + abs(y) + abs(z - _STANDARD_GRAVITY[2]) > 0.1:
        notes["ignored gravity"].append(f"{x:g} {y:g} {z:g}")
    if heading := world.element.number_at("spherical_coordinates/heading_deg", 0.0):
        notes["ignored heading"].append(f"{heading:g} deg")
    return notes


def _origin(world: Model) -> Datum | None:
    if not (place := world.element.find("spherical_coordinates")):
        return None
    lat, lon, alt = (
        place.number_at(n, 0.0) for n in ("latitude_deg", "longitude_deg", "elevation")
    )
    if not (abs(lat) <= 90 and abs(lon) <= 360 and abs(alt) < 1e7):
        raise place.error(f"there is no place at latitude {lat:g}, longitude {lon:g}, {alt:g} m")
    return Datum(lat, lon, alt)


def _first_few(warnings: list[str]) -> list[str]:
    unique = list(dict.fromkeys(warnings))
    rest = len(unique) - _MOST_WARNINGS
    return unique[:_MOST_WARNINGS] + [f"the world has {rest} more warnings"] * (rest > 0)
