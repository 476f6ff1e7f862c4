"""The commands that each step obeyed, for a bag.

They are read where they act, so their source does not matter. The simulator listens to none of
these topics, so playing a bag beside it moves nothing.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from vdsim_ros.agents.car.control import drivers
from vdsim_ros.core.bodies import Record
from vdsim_ros.messages.template import Template, header, row_slots, serialise, slots, stamped
from vdsim_ros.messages.topic import DEEP, Render, Topic
from vdsim_ros.messages.types import ACKERMANN_TYPE, TWIST_TYPES, VEHICLE_COMMAND_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming
from vdsim_ros.topics.per_agent import PerAgentTopics

_ACCEL_TYPE = "geometry_msgs/msg/AccelStamped"
_MOST_GEAR, _MOST_FLOAT32 = 2**31 - 1, float(np.finfo(np.float32).max)


class AppliedCommands:
    """A message has the command of the step that ends at its stamp."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self.topics = PerAgentTopics(sim, self._topics_of).now
        self._has_stepped = False
        # By agent id. A navigator sets the next step's twist at the end of this one.
        self._twists_last: dict[int, tuple[float, float]] = {}
        self._twists_next: dict[int, tuple[float, float]] = {}

    def note(self, *, stepped: bool) -> None:
        """Before the topics are asked for their messages."""
        sim = self._sim
        self._has_stepped, self._twists_last = stepped, self._twists_next
        robots = sim.systems.get("robots")
        rows = robots.navigation.navigators if robots else ()
        self._twists_next = {sim.rows[row].id: self._held_twist(row) for row in rows}

    def _topics_of(self, row: int, agent: Agent) -> Iterator[Topic]:
        return self._of_amr(row, agent) if agent.amr else self._of_car(row, agent)

    def _of_amr(self, row: int, agent: Agent) -> Iterator[Topic]:
        def twist() -> tuple[float, float]:
            if agent.internal:
                return self._twists_last.get(agent.id, (0.0, 0.0))
            return self._held_twist(row)

        render = _twist(agent, twist)
        yield _topic(agent, "cmd_vel", TWIST_TYPES["stamped"], render, lambda: self._has_stepped)

    def _held_twist(self, row: int) -> tuple[float, float]:
        mujoco = self._sim.system("mujoco")
        robot = mujoco.robots[mujoco.indices[row]]
        return float(robot["linear"]), float(robot["angular"])

    def _of_car(self, row: int, agent: Agent) -> Iterator[Topic]:
        """Its pedals and steering, and the command from which its driver has made them."""
        pedals = self._pedals(row, agent)
        yield _topic(agent, "cmd", VEHICLE_COMMAND_TYPE, pedals, lambda: self._has_stepped)
        if agent.internal:
            return
        driver = self._sim.system("drivers").table[row]

        def is_in(*modes: int) -> Callable[[], bool]:
            return lambda: self._has_stepped and float(driver["mode"]) in modes

        twist = _twist(agent, lambda: (driver["speed"], driver["yaw_rate"]))
        yield _topic(agent, "cmd_vel", TWIST_TYPES["stamped"], twist, is_in(drivers.TWIST))
        speed, accel = _ackermann(agent, driver), _accel(agent, driver)
        yield _topic(agent, "cmd_ackermann", ACKERMANN_TYPE, speed, is_in(drivers.SPEED))
        yield _topic(
            agent, "cmd_accel", _ACCEL_TYPE, accel, is_in(drivers.ACCEL, drivers.LEVEL_ACCEL)
        )

    def _pedals(self, row: int, agent: Agent) -> Render:
        bodies = self._sim.bodies
        body, at = bodies[row], row_slots(bodies, row)
        fields = {name: at[f"{name}_in"] for name in ("steer", "throttle", "brake")}
        fields["header"] = header(naming.frame_name(agent, "base_link"))

        # A template patches only floats.
        @lru_cache(maxsize=16)
        def template(gear: float, handbrake: float) -> Template:
            levers = {"gear": int(np.clip(gear, -1, _MOST_GEAR)), "handbrake": bool(handbrake)}
            return Template(VEHICLE_COMMAND_TYPE, fields | levers, bodies.view(np.float64))

        return lambda stamp_ns: template(body["gear_in"], body["handbrake_in"]).render(stamp_ns)


def _topic(agent: Agent, leaf: str, kind: str, render: Render, when: Callable[[], bool]) -> Topic:
    return Topic(f"/{agent.name}/applied/{leaf}", kind, render, when=when, depth=DEEP // 4)


def _twist(agent: Agent, twist: Callable[[], tuple[float, float]]) -> Render:
    values, (linear, angular) = np.zeros(2), slots([0, 1])
    fields = {
        "header": header(naming.frame_name(agent, "base_link")),
        "twist": ({"x": linear}, {"z": angular}),
    }
    template = Template(TWIST_TYPES["stamped"], fields, values)

    def render(stamp_ns: int) -> bytes:
        values[:] = twist()
        return template.render(stamp_ns)

    return render


def _ackermann(agent: Agent, driver: Record) -> Render:
    frame = naming.frame_name(agent, "base_link")
    sources = {
        "speed": "speed",
        "steering_angle": "steer",
        "acceleration": "max_accel",
        "steering_angle_velocity": "max_steer_rate",
    }

    def render(stamp_ns: int) -> bytes:
        drive = {
            field: min(max(driver[source], -_MOST_FLOAT32), _MOST_FLOAT32)
            for field, source in sources.items()
        }
        return serialise(ACKERMANN_TYPE, {"header": stamped(frame, stamp_ns), "drive": drive})

    return render


def _accel(agent: Agent, driver: Record) -> Render:
    frame = naming.frame_name(agent, "base_link")

    def render(stamp_ns: int) -> bytes:
        accel = {"linear": {"x": driver["accel"]}}
        return serialise(_ACCEL_TYPE, {"header": stamped(frame, stamp_ns), "accel": accel})

    return render
