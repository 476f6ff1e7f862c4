"""Writes a dotted override into a scene's keys."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from math import inf

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.limits import MAX_DEPTH
from vdsim_ros.formats.source_value import SourceValue, is_remark
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.keys import SceneFile, VehicleKeys
from vdsim_ros.scene.vdsim.experiments import AGENT_LISTS
from vdsim_ros.scene.vdsim.vehicle import TIRE_SLOTS

_MOST_OVERRIDES = 1_000
_Path = tuple[str, ...]
# The keys of experiments and maneuver tables, and where they lie in a scene.
_ALIASES: dict[str, _Path] = {
    "duration": ("sim", "t_end"),
    "dt": ("sim", "dt"),
    "mu": ("environment", "mu"),
    "grade": ("environment", "grade"),
    "bank": ("environment", "bank"),
    "road": ("map", "road"),
    "initial_vx": ("maneuver", "v"),
    **{key: ("maneuver", key) for key in ("controls", "interpolation", "mu_profile")},
}
_OF_THE_FIRST_AGENT = ("vehicle", "level", "kinematics", "overrides", *TIRE_SLOTS)
# The keys that an override removes, since they would win over it or clash with it.
_CONFLICTS: dict[_Path, list[_Path]] = {
    ("environment", "mu"): [("maneuver", "mu_profile")],
    ("map", "road", "surface", "mu"): [("mu",), ("environment", "mu"), ("maneuver", "mu_profile")],
    ("sim", "dt"): [("sim", "rate"), ("rate",)],
    ("sim", "rate"): [("sim", "dt"), ("rate",)],
    ("rate",): [("sim", "dt"), ("sim", "rate")],
}
# To go inside one of these, its name becomes the file's keys, or this key of a map.
_FOLDERS = {"map": "maps", "path": "paths", "sensors": "sensors", "noise": "sensors"}
_FOLDERS |= {"solver": "solvers", "occupancy_map": "", "ref": "roads"}
_TYPE_KEYS, _WHOLE_MAPS = {"type", "path", "shape", "ref", "source"}, ("blueprint", "model")
_SHORT_FOR = {"controller": "path", "maneuver": "type"}


def in_order(*layers: dict[str, SourceValue]) -> list[tuple[str, SourceValue]]:
    """The overrides in the order to apply them: later layers win, but wholes precede parts."""
    meant = (pair for layer in layers for pair in layer.items() if not _is_users_own(*pair))
    flat = (pair for key, value in meant for pair in _flat(key, value))
    if len(pairs := list(islice(flat, _MOST_OVERRIDES + 1))) > _MOST_OVERRIDES:
        raise pairs[-1][1].error(f"a run has at most {_MOST_OVERRIDES:,} overrides")
    paths = {key: _unaliased(tuple(key.split("."))) for key, _ in pairs}
    wholes = {path[:end] for path in paths.values() for end in range(min(len(path), MAX_DEPTH))}

    def depth(pair: tuple[str, SourceValue]) -> float:
        return len(own) if (own := paths[pair[0]]) in wholes else inf

    return sorted(pairs, key=depth)


def _is_users_own(key: str, value: SourceValue) -> bool:
    first = key.partition(".")[0]
    is_known = first in {*SceneFile.model_fields, *_ALIASES, *_OF_THE_FIRST_AGENT}
    return is_remark(key) or (value.holds_anchor and not is_known)


def _flat(key: str, value: SourceValue) -> Iterator[tuple[str, SourceValue]]:
    """A map changes only the keys that it has, unless it says what it is."""
    is_whole = not value.is_map or value.value.keys() & _TYPE_KEYS or key.endswith(_WHOLE_MAPS)
    if is_whole or not value.items():
        yield key, value
    else:
        for name, child in value.items().items():
            yield from _flat(f"{key}.{name}", child)


def _unaliased(path: _Path) -> _Path:
    return (*_ALIASES.get(path[0], path[:1]), *path[1:])


def overridden(scene: SourceValue, key: str, value: SourceValue, finder: Finder) -> SourceValue:
    """A copy of the scene with one override written in. Raises SceneError."""
    path = tuple(key.split("."))
    if not all(path):
        raise value.unknown(f"expected a dotted key such as vehicle.mass, found '{key}'")
    listed = next((name for name in AGENT_LISTS if scene.get(name)), "agents")
    if path[0] in _OF_THE_FIRST_AGENT or (path[0] in AGENT_LISTS and len(path) > 2):
        if not (agents := scene.value[listed].elements() if scene.get(listed) else []):
            raise value.unknown("the scene has no agent")
        is_named = path[0] in AGENT_LISTS
        index, rest = (_agent(agents, path[1], value), path[2:]) if is_named else (0, path)
        value = finder.hardpoints(value) if rest[0] == "kinematics" else value
        agents[index] = _put(agents[index], _in_agent(rest, listed, value), value, finder)
        return scene.holding(scene.value | {listed: scene.value[listed].holding(agents)})
    path = _unaliased(path)
    if path == ("map", "road", "surface") and not value.is_map:
        value = value.holding({"ref": value})
    elif path == ("map", "road", "mu"):
        path = ("map", "road", "surface", "mu")
    for conflict in _CONFLICTS.get(path, ()):
        if scene.at(".".join(conflict)):
            scene = _put(scene, conflict, SourceValue(None), finder)
    return _put(scene, path, value, finder)


def _agent(agents: list[SourceValue], label: str, value: SourceValue) -> int:
    indices: dict[str, int] = {}
    for index, agent in enumerate(agents):
        number = written.text if (written := agent.get("id")) else str(index)
        name = written.text if (written := agent.get("name")) else f"agent{number}"
        indices[name] = indices[number] = index
    if label not in indices:
        hint = suggestion(label, indices) or f"; the scene has {', '.join(indices)}"
        raise value.unknown(f"no agent is called '{label}'{hint}")
    return indices[label]


def _in_agent(path: _Path, listed: str, value: SourceValue) -> _Path:
    """The path within an agent's entry, in the spelling of the list that holds the agent."""
    first, rest = path[0], path[1:]
    holder = ("vehicle",) if listed == "agents" else ()
    parts = () if listed == "vehicles" else (*holder, "parts")
    if first == "vehicle" and not rest:
        return ("vehicle",) if listed == "vehicles" else (*holder, "blueprint")
    if first == "vehicle" and rest[0] in VehicleKeys.model_fields:
        first, rest = rest[0], rest[1:]
    elif first == "vehicle" or (first in TIRE_SLOTS and rest):
        first, rest = "overrides", rest if first == "vehicle" else path
    if first == "overrides" and rest:
        return (*holder, "overrides", ".".join(rest))
    if first in TIRE_SLOTS:
        return (*parts, first)
    if first == "kinematics":
        if rest not in (("front",), ("rear",)):
            raise value.unknown("expected kinematics.front or kinematics.rear")
        return (*parts, f"{rest[0]}_{'susp' if listed == 'vehicles' else 'chassis'}")
    if first == "spawn" and len(rest) == 1 and not holder:
        return (f"{rest[0]}0",)
    return (*holder, first, *rest) if first in VehicleKeys.model_fields else path


def _put(target: SourceValue, path: _Path, value: SourceValue, finder: Finder) -> SourceValue:
    if not path:
        return value
    key, rest = path[0], path[1:]
    if target.is_list:
        elements = target.elements()
        index = _element(elements, key, value)
        elements[index] = _put(elements[index], rest, value, finder)
        return target.holding(elements)
    if not target.is_map:
        raise value.unknown(f"cannot go inside '{target.key}', which is {target.describe()}")
    # What is made on the way stands where the override does, so that errors point there.
    child = target.get(key) or value.holding({})
    if rest and child.is_scalar and key in _FOLDERS:
        child = finder.load(child, _FOLDERS[key])
    elif rest and child.is_scalar and key in _SHORT_FOR:
        child = replace(child, value={_SHORT_FOR[key]: child})
    # The key goes last, so that it wins over another spelling of the same key.
    others = {name: entry for name, entry in target.value.items() if name != key}
    return target.holding(others | {key: _put(child, rest, value, finder)})


def _element(elements: list[SourceValue], label: str, value: SourceValue) -> int:
    """The index of a list's entry, by its id, its name or its place."""
    indices = {str(index): index for index in range(len(elements))}
    for key in ("type", "name", "id"):
        # The first of several equal entries wins.
        for index in reversed(range(len(elements))):
            if written := elements[index].get(key):
                indices[written.text] = index
    if label not in indices:
        raise value.unknown(f"the list has no entry '{label}'{suggestion(label, indices)}")
    return indices[label]
