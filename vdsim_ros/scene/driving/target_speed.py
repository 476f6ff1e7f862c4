"""Checks the speeds at which a car's internal driver aims."""

from vdsim_ros.formats.source_value import Report
from vdsim_ros.scene.driving.paths import Point, Route
from vdsim_ros.scene.model import Agent

_FORWARDS = "a path is driven forwards; expected a speed of at least 0"


def check_target_speed(agent: Agent, report: Report) -> None:
    """Raises SceneError for a path that is to be driven backwards."""
    if agent.maneuver:
        return
    if not agent.internal:
        if speed := agent.entry.get("speed"):
            report.warn(speed, "has no effect without 'control: internal'")
        return
    if agent.route and agent.speed is None:
        _check_path(agent, agent.route, report)
        if not agent.route.uses_own_speed:
            return
    own = agent.spawn.vx if agent.speed is None else agent.speed
    if agent.route and own < 0:
        raise (agent.entry.get("speed") or agent.entry).error(f"{_FORWARDS}, found {own:g}")
    if own == 0:
        report.warn(agent.entry, "the target speed is 0, so it will stand; set 'speed'")


def _check_path(agent: Agent, route: Route, report: Report) -> None:
    path = agent.entry.get("path") or agent.entry
    if (least := route.slowest[2]) < 0:
        cure = "cut that part out, or give the path 'zero_speed: own' if it means no speed"
        raise path.error(f"{_FORWARDS}, found a vx of {least:g} at {_place(route.slowest)}; {cure}")
    if route.has_blank_speeds and agent.spawn.vx:
        own = f"the spawn's {agent.spawn.vx:g} m/s"
        report.warn(path, f"every vx is 0, so the car drives at {own}; set 'speed', or drop vx")
    if (end := route.dead_end) and any(vx for *_, vx in route.points[route.points.index(end) :]):
        report.warn(path, f"vx stays 0 beyond {_place(end)}, so the car stops there for good")


def _place(point: Point) -> str:
    return f"({point[0]:.2f}, {point[1]:.2f})"
