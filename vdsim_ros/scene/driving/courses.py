"""What a maneuver makes of its agent: its start, its line and its cones."""

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from math import atan2, atanh, cos, pi, sin, tan
from typing import TYPE_CHECKING, Any

from vdsim_ros.core.state import GRAVITY
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.driving.lane_change import Outline, cone_places, smoothest_line
from vdsim_ros.scene.driving.maneuvers import FROM_REST, read_maneuver
from vdsim_ros.scene.driving.paths import Route
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.world.obstacles import Obstacle, plain_obstacle

if TYPE_CHECKING:
    from vdsim_ros.agents.car.model import Car

# These lay their own line, from the spawn.
COURSES = ("skidpad", "double_lane_change")
CONE_PREFIX = "course cone "
_CIRCLE_POINTS = 1440
_MOST_GRIP_USED = 0.95
_CONE_DIAMETER_M, _CONE_HEIGHT_M = 0.2, 0.5
_ORANGE = (1.0, 0.45, 0.0)
_SPAWN_KEYS = ("spawn.x", "spawn.y", "spawn.yaw", "x0", "y0", "yaw0")


def maneuvering(
    agent: Agent[Any], entry: SourceValue, line: Route | None, mu: float, report: Report
) -> Agent:
    """The agent, set up for its maneuver. `line` is the map's, and `mu` the road's friction."""
    if not agent.model.takes_maneuvers:
        raise entry.error(f"is for a car, and the first agent, {agent.name}, is {agent.model.noun}")
    own_speed = agent.spawn.vx if agent.speed is None else agent.speed
    maneuver = read_maneuver(entry, "path" if agent.route else "constant_speed", own_speed, report)
    if entry.get("v") or maneuver.type in FROM_REST:
        for key in ("speed", "spawn.vx", "vx0"):
            report.no_effect(agent.entry.at(key), "beside the maneuver's own speed")
    start = {"vx": 0.0 if maneuver.type in FROM_REST else maneuver.v}
    route, spawn = agent.route, agent.spawn
    if maneuver.type == "skidpad":
        route = _circle(spawn.x, spawn.y, spawn.yaw, maneuver.radius)
        start = _cornering(agent, maneuver.v, maneuver.radius, mu)
    elif maneuver.type == "double_lane_change":
        points = _placed(smoothest_line(Outline.of(agent.model.params)), spawn)
        route = Route(tuple((x, y, 0.0) for x, y in points), closed=False)
    elif maneuver.type == "path" and not (route or line):
        report.warn(entry, "there is no path and no map with a line, so the car goes straight")
    elif maneuver.type == "path" and not any(map(agent.entry.at, _SPAWN_KEYS)):
        (x, y, _), (next_x, next_y, _) = (route or line).points[:2]  # type: ignore[union-attr]
        start |= {"x": x, "y": y, "yaw": atan2(next_y - y, next_x - x)}
    agent = replace(agent, internal=True, maneuver=maneuver, route=route, speed=None)
    origin = spawn.model_copy(update={"vx": 0.0}) if maneuver.type in COURSES else None
    return replace(agent, spawn=spawn.model_copy(update=start), course_origin=origin)


def _cornering(agent: "Agent[Car]", speed: float, radius: float, mu: float) -> dict[str, float]:
    """A spawn near the steady turn. A car that began straight would overshoot the circle."""
    car, tire = agent.model.params, agent.model.tires[-1]
    load = car.mass * GRAVITY * car.cg_to_front / car.wheelbase / 2
    grip = mu * tire.traction_mu
    slip = 0.0
    if grip and agent.model.level != "K":
        used = min(speed**2 / (radius * GRAVITY * grip), _MOST_GRIP_USED)
        slip = min(atanh(used) * tire.traction_mu * load / tire.slip_stiffness(load)[1], 0.3)
    drift = min(car.cg_to_rear / radius, 0.5) - slip
    turning = {"vy": speed * tan(drift), "yaw_rate": min(speed / radius, 100.0)}
    return {"vx": speed, "yaw": agent.spawn.yaw - drift, **turning}


def cones(agent: Agent, ground_height: float) -> list[Obstacle]:
    """The cones of a double lane change; no other maneuver has any."""
    if not (agent.maneuver and agent.maneuver.type == "double_lane_change"):
        return []
    places = cone_places(agent.model.params.body_width)
    centres = _placed(((x, y + side * _CONE_DIAMETER_M / 2) for x, y, side in places), agent.spawn)
    size = (_CONE_DIAMETER_M, _CONE_DIAMETER_M, _CONE_HEIGHT_M)
    z = ground_height + _CONE_HEIGHT_M / 2
    plain = [
        plain_obstacle(
            f"{CONE_PREFIX}{k + 1}", "cylinder", size, (x, y, z), (0.0, 0.0, 0.0), _ORANGE
        )
        for k, (x, y) in enumerate(centres)
    ]
    return [replace(cone, is_marker=True) for cone in plain]


def _placed(points: Iterable[tuple[float, float]], spawn: Spawn) -> list[tuple[float, float]]:
    c, s = cos(spawn.yaw), sin(spawn.yaw)
    return [(spawn.x + c * x - s * y, spawn.y + s * x + c * y) for x, y in points]


@lru_cache(maxsize=16)
def _circle(x: float, y: float, yaw: float, radius: float) -> Route:
    """A circle that turns to the left. The runs of a campaign share one."""
    angles = (2 * pi * k / _CIRCLE_POINTS for k in range(_CIRCLE_POINTS))
    points = ((radius * sin(angle), radius * (1 - cos(angle))) for angle in angles)
    start = Spawn.model_construct(x=x, y=y, yaw=yaw)
    return Route(tuple((*point, 0.0) for point in _placed(points, start)))
