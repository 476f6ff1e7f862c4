"""Writes a resolved scene as a scene file that names no file but images, meshes and code."""

from dataclasses import asdict
from itertools import starmap
from typing import TYPE_CHECKING, Any

from vdsim_ros.core.memo import Memo
from vdsim_ros.formats.autoware.projection import projection_keys
from vdsim_ros.formats.schema import Schema
from vdsim_ros.formats.yaml_file import dump_yaml
from vdsim_ros.scene.driving.courses import CONE_PREFIX, COURSES
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.comms import RECEIVING, Channel, Comms, Listen, Sender
from vdsim_ros.scene.world.ground import Ground

if TYPE_CHECKING:
    from vdsim_ros.sensors.sensor_type import SensorType


def scene_to_dict(scene: Scene) -> dict[str, Any]:
    """Plain data that loads as an equal scene. Agents on one route share one list."""
    paths = {key: _route(route) for key, route in _written_routes(scene).items()}
    return _document(scene, [_agent(agent, paths.get(id(agent.route))) for agent in scene.agents])


def _is_course(scene: Scene) -> bool:
    """Whether the first agent's line and the cones follow from its maneuver."""
    maneuver = scene.agents[0].maneuver if scene.agents else None
    return bool(maneuver and maneuver.type in COURSES)


def _written_routes(scene: Scene) -> dict[int, Route]:
    return {id(a.route): a.route for a in scene.agents[_is_course(scene) :] if a.route}


def _document(scene: Scene, agents: list[dict[str, Any]]) -> dict[str, Any]:
    maneuver, is_course = scene.agents[0].maneuver if scene.agents else None, _is_course(scene)
    obstacles = [o for o in scene.obstacles if not (is_course and o.id.startswith(CONE_PREFIX))]
    plugin, grid = scene.controller, scene.occupancy_map
    timing = asdict(scene.timing)
    del timing["dt_ns"], timing["lockstep"]
    return _without_nulls(
        id=scene.id,
        label=scene.label,
        seed=scene.seed,
        sim=_without_nulls(dt=scene.timing.dt, **timing),
        run={"mode": scene.mode},
        origin=None if scene.projection else asdict(scene.origin),
        projection=scene.projection and projection_keys(scene.projection),
        **_ground(scene.ground),
        sensor_delay=scene.sensor_delay,
        comms=scene.comms and comms_to_dict(scene.comms),
        maneuver=maneuver and maneuver.written(),
        controller=plugin and {"path": plugin.path, "params": plugin.params},
        agents=agents,
        obstacles=[obstacle.written() for obstacle in obstacles if not obstacle.is_equipment]
        or None,
        factory=scene.factory and plain(scene.factory.keys),
        occupancy_map=grid and grid.keys,
        occupancy_walls=False if grid and not grid.has_walls else None,
        expect=[plain(expectation) for expectation in scene.expect] or None,
        map=_map(scene) or None,
        **{name: plain(keys) for name, keys in scene.plugin_systems},
    )


def scene_to_yaml(scene: Scene) -> str:
    """The text of a scene file that loads as an equal scene."""
    return dumped(scene_to_dict(scene))


def assembled_yaml(scene: Scene, memo: Memo) -> str:
    """The text of `scene_to_yaml`, for which only new agents and routes are written out."""
    rest, routes = dumped(_document(scene, [])), _written_routes(scene)
    if "&id0" in rest or not scene.agents:  # its own anchors would shift the routes' numbers
        return scene_to_yaml(scene)
    parts: list[str] = []
    first_uses: dict[int, int] = {}  # by a route's id(), its place in `parts`
    anchors: dict[int, str] = {}
    for agent in scene.agents:
        parts.append(memo(_agent_yaml, agent))
        if (key := id(agent.route)) in first_uses:
            anchor = anchors.setdefault(key, f"id{len(anchors) + 1:03d}")
            parts[first_uses[key]] = f"  path: &{anchor}\n"
            parts.append(f"  path: *{anchor}\n")
        elif key in routes:
            first_uses[key] = len(parts)
            parts += ["  path:\n", memo(_route_yaml, agent.route)]
    return rest.replace("\nagents: []\n", "".join(["\nagents:\n", *parts]), 1)


def _agent_yaml(agent: Agent) -> str:
    return dumped({"agents": [_agent(agent, None)]}).removeprefix("agents:\n")


def _route_yaml(route: Route) -> str:
    return dumped({"agents": [{"path": _route(route)}]}).removeprefix("agents:\n- path:\n")


def dumped(data: dict[str, Any]) -> str:
    """A scene's keys as YAML."""
    return dump_yaml(data, default_flow_style=None, allow_unicode=True)


def comms_to_dict(comms: Comms) -> dict[str, Any]:
    """The channels that run, as a comms file."""
    return {"channels": [*map(_sender, comms.senders), *starmap(_listener, comms.listeners)]}


def _without_nulls(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value is not None}


def plain(keys: Schema) -> dict[str, Any]:
    """The keys as a resolved scene holds them."""
    return keys.model_dump(mode="json", exclude_none=True, by_alias=True)


def _route(route: Route) -> dict[str, Any]:
    return route.written() | {"zero_speed": "stop"}


def _ground(ground: Ground) -> dict[str, Any]:
    return {key: value for key, value in vars(ground).items() if key not in ("psd", "height")} | {
        "ground_height": ground.height or None,
        "friction_patches": [plain(patch) for patch in ground.friction_patches] or None,
        "stunt": ground.stunt and plain(ground.stunt),
        "terrain": ground.terrain and ground.terrain.written(),
    }


def _map(scene: Scene) -> dict[str, Any]:
    psd = scene.ground.psd
    return _without_nulls(
        road=psd and {"surface": {"ref": {"psd": plain(psd)}}},
        driving_line=scene.driving_line and scene.driving_line.written(),
    )


def _agent(agent: Agent, path: dict[str, Any] | None) -> dict[str, Any]:
    """A model's keys take the places of the None here, since the text's order must stay."""
    entry: dict[str, Any] = {
        "id": agent.id,
        "name": agent.name,
        "level": None,
        "control": "internal" if agent.internal else "external",
        "collisions": None if agent.is_solid else "report",
        "spawn": plain(agent.course_origin or agent.spawn),
        "speed": agent.speed,
        "ros": agent.ros and agent.ros.written(),
        "vehicle": None,
        "goals": [_without_nulls(**asdict(goal)) for goal in agent.goals] or None,
        "repeat_goals": agent.repeat_goals or None,
        **agent.model.written_back(agent),
    }
    entry["vehicle"] |= {
        "sensors": [*map(_sensor, agent.sensors)],
        "noise": plain(agent.noise),
    }
    return _without_nulls(**entry, path=path)


def _sensor(sensor: "SensorType") -> dict[str, Any]:
    idle = sensor.idle_params()
    return {
        "id": sensor.name,
        "type": sensor.type,
        "mount": {"pos": list(sensor.pos), "rpy": list(sensor.rpy)},
        "rate": sensor.rate,
        **(sensor.noise.model_dump(exclude={"lag_tau_s"}) if sensor.noise else {}),
        "params": {key: value for key, value in plain(sensor.params).items() if key not in idle},
    }


def _sender(sender: Sender) -> dict[str, Any]:
    return _without_nulls(
        source=str(sender.resolved),
        template=sender.template,
        to=[{"ip": ip, "port": port} for ip, port in sender.destinations],
        origin=sender.origin and asdict(sender.origin),
        version=sender.version,
        params=sender.params and plain(sender.params),
    )


def _listener(listen: Listen, channel: Channel) -> dict[str, Any]:
    params = channel.params and plain(channel.params)
    return _without_nulls(
        template=channel.template + RECEIVING, listen=plain(listen), params=params
    )
