"""The commands that a car obeyed in the last step, as topics for a bag."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from vdsim_ros.agents.car.control import drivers
from vdsim_ros.core.bodies import Bodies
from vdsim_ros.messages.template import Template, header, row_slots, serialise, stamped
from vdsim_ros.messages.topic import Render, Topic
from vdsim_ros.messages.twist import twist_topic
from vdsim_ros.messages.types import ACKERMANN_TYPE, VEHICLE_COMMAND_TYPE
from vdsim_ros.scene.model import Agent

if TYPE_CHECKING:
    from vdsim_ros.sim.simulation import Simulation

_ACCEL_TYPE = "geometry_msgs/msg/AccelStamped"
_MOST_GEAR, _MOST_FLOAT32 = 2**31 - 1, float(np.finfo(np.float32).max)
# By the field of an AckermannDrive, that of the drivers' table.
_ACKERMANN_FIELDS = {
    "speed": "speed",
    "steering_angle": "steer",
    "acceleration": "max_accel",
    "steering_angle_velocity": "max_steer_rate",
}


def applied_commands(sim: "Simulation", row: int, agent: Agent) -> Iterator[Topic]:
    """Its pedals and steering, and the command from which its driver has made them."""
    frame, driver = agent.frame("base_link"), sim.system("drivers").table[row]

    def is_in(*modes: int) -> Callable[[], bool]:
        return lambda: float(driver["mode"]) in modes

    def ackermann(stamp_ns: int) -> bytes:
        drive = {
            field: min(max(driver[source], -_MOST_FLOAT32), _MOST_FLOAT32)
            for field, source in _ACKERMANN_FIELDS.items()
        }
        return serialise(ACKERMANN_TYPE, {"header": stamped(frame, stamp_ns), "drive": drive})

    def accel(stamp_ns: int) -> bytes:
        forward = {"linear": {"x": driver["accel"]}}
        return serialise(_ACCEL_TYPE, {"header": stamped(frame, stamp_ns), "accel": forward})

    yield Topic("cmd", VEHICLE_COMMAND_TYPE, _pedals(sim.bodies, row, frame))
    if not agent.internal:
        yield twist_topic(
            frame, lambda: (driver["speed"], driver["yaw_rate"]), is_in(drivers.TWIST)
        )
        yield Topic("cmd_ackermann", ACKERMANN_TYPE, ackermann, when=is_in(drivers.SPEED))
        yield Topic("cmd_accel", _ACCEL_TYPE, accel, when=is_in(drivers.ACCEL, drivers.LEVEL_ACCEL))


def _pedals(bodies: Bodies, row: int, frame: str) -> Render:
    body, at = bodies[row], row_slots(bodies, row)
    fields = {name: at[f"{name}_in"] for name in ("steer", "throttle", "brake")}
    fields["header"] = header(frame)

    # A template patches only floats.
    @lru_cache(maxsize=16)
    def template(gear: float, handbrake: float) -> Template:
        levers = {"gear": int(np.clip(gear, -1, _MOST_GEAR)), "handbrake": bool(handbrake)}
        return Template(VEHICLE_COMMAND_TYPE, fields | levers, bodies.view(np.float64))

    return lambda stamp_ns: template(body["gear_in"], body["handbrake_in"]).render(stamp_ns)
