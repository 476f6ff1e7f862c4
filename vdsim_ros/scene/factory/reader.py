"""Reads `factory:` with the files that it names, and says which robots work for it."""

from collections.abc import Callable
from dataclasses import replace
from itertools import count
from pathlib import Path

from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.files import read_bytes
from vdsim_ros.formats.images import read_texture
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.factory.arms import spelt_out
from vdsim_ros.scene.factory.checks import check_layout
from vdsim_ros.scene.factory.keys import Factory, FactoryKeys
from vdsim_ros.scene.factory.line import line_keys
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent

_MOST_PER_LIST = 200
_MOST_MODEL_BYTES = 512 * 2**20
_MOST_LABEL_PIXELS = 1024 * 1024


def own_color_model() -> Path:
    """The colour model of a camera that names none."""
    return config_dir() / "models/colors.onnx"


def read_factory(
    written: SourceValue, agents: tuple[Agent, ...], finder: Finder, report: Report
) -> tuple[Factory, tuple[Agent, ...]]:
    """The factory, and the agents with as many robots as it asks for. Raises SceneError."""
    entry = _with_files_in_place(written, finder, report)
    keys = read_schema(FactoryKeys, entry, report)
    paths = {orders.label for orders in keys.orders if orders.label}
    labels = {path: read_texture(Path(path), _MOST_LABEL_PIXELS) for path in paths}
    models: dict[str, bytes] = {}
    for path in filter(None, dict.fromkeys(camera.model for camera in keys.cameras)):
        models[path] = read_bytes(Path(path), _MOST_MODEL_BYTES - sum(map(len, models.values())))
    agents = _with_robot_count(agents, keys, entry)
    # From here on its robots are all among the agents.
    keys = keys.model_copy(update={"robots": None})
    robots = [agent for agent in agents if keys.docks and agent.takes_jobs]
    factory = Factory(keys, tuple(robot.name for robot in robots), labels, models, entry)
    check_layout(factory, agents, report)
    return factory, agents


def _with_files_in_place(entry: SourceValue, finder: Finder, report: Report) -> SourceValue:
    """Models and lines are written in, and other files get their whole paths."""
    catalog = Catalog(finder, report)

    def path_of(reference: SourceValue) -> SourceValue:
        path = str(finder.find(reference).resolve())
        return replace(reference, value=path, text=path)

    changes: dict[str, dict[str, Callable[[SourceValue], SourceValue]]] = {
        "arms": {"model": lambda model: catalog.load(model, "part", "arm"), "program": spelt_out},
        "orders": {"label": path_of},
        "cameras": {"model": path_of},
        "products": {},
    }
    keys = entry.items()
    for listed in (value for value in keys.values() if value.is_list):
        listed.elements(_MOST_PER_LIST)
    for name, change in changes.items():
        if name not in keys:
            continue
        parts = []
        for part in keys[name].elements():
            own = {k: change[k](v) if k in change else v for k, v in part.items().items()}
            if name == "products" and "color" in own and own["color"].text.isalpha():
                own.setdefault("seen_as", replace(own["color"], text=own["color"].text.lower()))
            parts.append(part.holding(own))
        keys[name] = keys[name].holding(parts)
    if (line := keys.get("line")) and not line.is_map:
        keys["line"] = finder.read(finder.find(line, "lines"), line_keys)
    return entry.holding(keys)


def _with_robot_count(
    agents: tuple[Agent, ...], keys: FactoryKeys, entry: SourceValue
) -> tuple[Agent, ...]:
    """Leaves the last robots out, or adds copies of the last, until there are `keys.robots`."""
    listed = [agent for agent in agents if agent.takes_jobs]
    if keys.robots is None:
        return agents
    if (lacking := keys.robots - len(listed)) <= 0:
        spare = {agent.id for agent in listed[keys.robots :]}
        return tuple(agent for agent in agents if agent.id not in spare)
    if not listed:
        raise entry.error_at("robots", "needs an AMR with 'control: internal' and no goals to copy")
    if lacking > len(keys.parking):
        room = f"'parking' has room for {len(keys.parking)} more"
        raise entry.error_at("robots", f"the scene lists {len(listed)}, and {room}")
    names, first_id = {agent.name for agent in agents}, max(agent.id for agent in agents) + 1
    free_names = (name for k in count(len(listed) + 1) if (name := f"amr{k}") not in names)
    copies = [
        replace(listed[-1], id=k, name=next(free_names), spawn=Spawn(x=x, y=y, yaw=yaw), ros=None)
        for k, (x, y, yaw) in enumerate(keys.parking[:lacking], first_id)
    ]
    return (*agents, *copies)
