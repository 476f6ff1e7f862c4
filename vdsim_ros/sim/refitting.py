"""What an agent keeps when another description takes its place in a running scene."""

from dataclasses import replace

from vdsim_ros.core.bodies import Share, Table, copy_views, views_of
from vdsim_ros.formats.source_value import Report, source_value_of
from vdsim_ros.scene.driving.courses import maneuvering
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.sensors.rig import SensorRig
from vdsim_ros.sim.fleet import Fleet


def has_same_body(agent: Agent, before: Agent) -> bool:
    """Whether the two have the same physics."""
    return (agent.model, agent.level) == (before.model, before.level)


def has_same_driver(agent: Agent, before: Agent) -> bool:
    """Whether the two are told the same, by the same kind of controller."""
    orders = ("internal", "route", "lookahead", "speed", "goals", "repeat_goals", "maneuver")
    is_same_kind = bool(agent.amr) == bool(before.amr) and agent.profile.name == before.profile.name
    return is_same_kind and all(getattr(agent, key) == getattr(before, key) for key in orders)


def with_maneuver_of(agent: Agent, before: Agent, scene: Scene) -> Agent:
    """A maneuver is a key of the scene, so no entry of `agents:` has it. Raises SceneError."""
    if not before.maneuver:
        return agent
    keys = source_value_of(before.maneuver.written(), "maneuver")
    driven = maneuvering(agent, keys, scene.driving_line, scene.ground.mu, Report())
    return replace(driven, internal=agent.internal)


def inherit(fleet: Fleet, old: Fleet, row: int, agent: Agent, before: Agent) -> None:
    """Copies all of an agent's share that still fits. Both fleets have it in this row."""
    same_body, same_driver = has_same_body(agent, before), has_same_driver(agent, before)
    for own, others in ((fleet.metrics, old.metrics), (fleet.expectations, old.expectations)):
        _copy(own.share(row), others.share(row))
    fleet.odom_frames[row] = old.odom_frames[row]
    _inherit_sensors(fleet, old, agent, before)
    if same_body:
        fleet.bodies[row], fleet.past[:, row] = old.bodies[row], old.past[:, row]
        _copy(fleet.machinery(row), old.machinery(row))
    if same_driver:
        copy_views(fleet.drivers.share(row).memory, old.drivers.share(row).memory)
        _copy(fleet.maneuvers.share(row), old.maneuvers.share(row))
    if same_body and same_driver:
        _copy(fleet.drivers.share(row), old.drivers.share(row))
    if agent.amr and before.amr:
        _inherit_odometry(fleet, old, row, same_body=same_body)
    if agent.amr and before.amr and fleet.floor and old.floor:
        robot = old.floor.robots[old.floor.indices[row]]
        if not same_driver:
            fleet.floor.set_twist(row, 0.0, 0.0)
        elif not same_body:
            fleet.floor.set_twist(row, float(robot["linear"]), float(robot["angular"]))


def _inherit_odometry(fleet: Fleet, old: Fleet, row: int, *, same_body: bool) -> None:
    of_wheels = () if same_body else ("radius", "track", "wheel_angle")
    own, others = (
        views_of(odometers.table, odometers.indices[row], but=of_wheels)
        for odometers in (fleet.sensors.odometers, old.sensors.odometers)
    )
    copy_views(own, others)


def _inherit_sensors(fleet: Fleet, old: Fleet, agent: Agent, before: Agent) -> None:
    """One that is as it was, a built-in one too, keeps its switch, its drift and its delay."""
    if agent.noise != before.noise:
        return
    changed = {sensor.name for sensor in agent.sensors if sensor not in before.sensors}
    for key in fleet.sensors.rows.keys() & old.sensors.rows.keys():
        if key[0] == agent.id and key[1] not in changed:
            copy_views(_sensor_views(fleet.sensors, key), _sensor_views(old.sensors, key))


def _sensor_views(rig: SensorRig, key: tuple[int, str]) -> list[Table]:
    (table, history, *_), row = rig.tables(), rig.rows[key]
    line = history[table["delay_line"][row] :][: table["delay_steps"][row]]
    return [*views_of(table, row, but=("body_row", "delay_line")), line]


def _copy(own: Share, others: Share) -> None:
    copy_views([*own.motion, *own.memory], [*others.motion, *others.memory])
