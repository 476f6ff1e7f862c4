"""/tf and /tf_static, and those of each agent that has a tree of its own."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Table
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.messages.template import NO_TURN, Template, header, row_slots, slots
from vdsim_ros.messages.topic import DEEP, Render, Topic, constant_topic
from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming
from vdsim_ros.topics.naming import WORLD_FRAME, has_description, root_leaf
from vdsim_ros.topics.odometry import odometry_of
from vdsim_ros.topics.stamps import on_its_time
from vdsim_ros.topics.urdf import MOVING_LINKS, fixed_joints, moving_joints
from vdsim_ros.world.geometry.agent_shape import wheel_radius

_WHEEL_FRAMES_HZ = 30.0

_Agents = Mapping[int, Agent]  # by row
_Transform = dict[str, Any]


def transform_topics(sim: Simulation) -> Iterator[Topic]:
    """Every agent is on /tf. An agent's own tree has it again, with no prefix to its frames."""
    agents = sim.rows
    yield from _Tree(sim, "", agents).topics()
    for row, agent in agents.items():
        if naming.has_own_tree(agent):
            yield from _Tree(sim, agent.namespace, {row: agent}).topics()


def _has_true_pose(agent: Agent) -> bool:
    """Whether its transform is the truth, rather than odometry under a moving odom frame."""
    return not (agent.amr or agent.profile.has_continuous_odometry)


class _Tree:
    def __init__(self, sim: Simulation, namespace: str, agents: _Agents) -> None:
        self._sim, self._namespace, self._agents = sim, namespace, agents
        self._frame = naming.frame_name if namespace else naming.shared_frame

    def topics(self) -> Iterator[Topic]:
        steps_at = self._sim.scene.timing.steps_at
        yield constant_topic(
            f"{self._namespace}/tf_static", TF_TYPE, self._static(), self._sim.scene
        )
        cars, amrs = self._those(lambda a: not a.amr), self._those(lambda a: a.amr)
        odometry_cars = self._those(lambda a: not (a.amr or _has_true_pose(a)))
        by_rate: dict[float, dict[int, Agent]] = {}
        for row, car in self._those(_has_true_pose).items():
            if car.profile.has_odom_frame or self._is_placed(car):
                by_rate.setdefault(car.profile.pose_rate_hz, {})[row] = car
        slowly = steps_at(_WHEEL_FRAMES_HZ)
        parts: list[tuple[_Agents, Callable[[_Agents], Render | None], int]] = [
            *((by_rate[hz], self._true_poses, steps_at(hz)) for hz in sorted(by_rate)[::-1]),
            *(({row: agent}, self._odometry_poses, 1) for row, agent in odometry_cars.items()),
            (amrs, self._odometry_poses, 1),
            (cars, self._wheels, slowly),
            (amrs, self._wheels, slowly),
            (self._those(lambda a: a.amr and a.amr.cargo), self._cargo, slowly),
        ]
        for agents, part, every in parts:
            if agents and (render := part(agents)):
                topic = Topic(
                    f"{self._namespace}/tf", TF_TYPE, render, every, repeats=True, depth=DEEP
                )
                yield on_its_time(next(iter(agents.values())), topic)

    def _those(self, fits: Callable[[Agent], object]) -> _Agents:
        return {row: agent for row, agent in self._agents.items() if fits(agent)}

    def _is_placed(self, agent: Agent) -> bool:
        """Whether we tie it to `map`. A robot's localiser sees only the robot's own tree."""
        is_overview = naming.has_own_tree(agent) and not self._namespace
        return is_overview or agent.profile.publishes_localization

    def _link(self, agent: Agent, parent: str, child: str, offset: Any, turn: Any) -> _Transform:
        """An empty `parent` is the world."""
        return {
            "header": header(self._frame(agent, parent) if parent else WORLD_FRAME),
            "child_frame_id": self._frame(agent, child),
            "transform": (offset, turn),
        }

    def _static(self) -> Render:
        """The whole set in one message, because a late reader gets only the last."""
        links = []
        for agent in self._agents.values():
            if _has_true_pose(agent) and agent.profile.has_odom_frame and self._is_placed(agent):
                links.append(self._link(agent, "", "odom", (0.0,) * 3, NO_TURN))
            is_overview = naming.has_own_tree(agent) and not self._namespace
            is_prefixed = is_overview or agent.profile.prefixes_frames
            # Otherwise the stack's robot_state_publisher has them.
            if is_prefixed or has_description(agent, self._sim.scene):
                links += [
                    self._link(agent, parent, child, offset, quaternion_from_rpy(rpy))
                    for parent, child, offset, rpy in fixed_joints(agent)
                ]
        for system in () if self._namespace else self._sim.systems.values():
            links += system.static_frames()
        return _render(links, np.zeros(0))

    def _true_poses(self, cars: _Agents) -> Render:
        bodies, links = self._sim.bodies, []
        for row, agent in cars.items():
            at, parent = row_slots(bodies, row), "odom" if agent.profile.has_odom_frame else ""
            links.append(
                self._link(agent, parent, root_leaf(agent), at["base_pos_w"], at["base_quat_w"])
            )
        return _render(links, bodies)

    def _odometry_poses(self, agents: _Agents) -> Render:
        """The odometry of agents of one table, under odom frames that put them where they are."""
        links = []
        for row, agent in agents.items():
            own = odometry_of(self._sim, row, agent)
            at = row_slots(own.table, own.row)
            if self._is_placed(agent):
                pose_w = (at["odom_frame_pos_w"], at["odom_frame_quat_w"])
                links.append(self._link(agent, "", "odom", *pose_w))
            pose_o = (at["odom_pos_o"], at["odom_quat_o"])
            links.append(self._link(agent, "odom", root_leaf(agent), *pose_o))
        return own.render(TF_TYPE, {"transforms": links})

    def _cargo(self, amrs: _Agents) -> Render:
        bodies, links = self._sim.bodies, []
        for row, agent in amrs.items():
            at = row_slots(bodies, row)
            pose_b = (at["cargo_pos_b"], at["cargo_quat_b"])
            links.append(self._link(agent, root_leaf(agent), "cargo", *pose_b))
        return _render(links, bodies)

    def _wheels(self, agents: _Agents) -> Render | None:
        """The travel, steering and spin of every wheel that a URDF describes, if there is any."""
        scene, bodies = self._sim.scene, self._sim.bodies
        # For each joint: the sine and the cosine of half of its angle, and a sliding one's height.
        values = np.zeros((3, len(bodies), len(MOVING_LINKS)))
        sines, cosines, heights = slots(np.arange(values.size).reshape(values.shape))
        radii, links = np.zeros((len(bodies), 1)), []
        for row, agent in agents.items():
            radii[row] = wheel_radius(agent)
            joints = moving_joints(agent) if has_description(agent, scene) else []
            for k, (parent, child, (x, y, z)) in enumerate(joints):
                sine, cosine = sines[row, k], cosines[row, k]
                offset, turn = {
                    "wheel": ((x, y, z), (0.0, sine, 0.0, cosine)),
                    "steer": ((x, y, z), (0.0, 0.0, sine, cosine)),
                    "susp": ((x, y, heights[row, k]), NO_TURN),
                }[child.partition("_")[0]]
                links.append(self._link(agent, parent, child, offset, turn))
        of_values = _render(links, values.reshape(-1))

        def render(stamp_ns: int) -> bytes:
            positions = bodies["joint_angle"]
            values[:] = np.sin(positions / 2), np.cos(positions / 2), radii + positions
            return of_values(stamp_ns)

        return render if links else None


def _render(links: list[_Transform], source: Table) -> Callable[[int], bytes]:
    return Template(TF_TYPE, {"transforms": links}, source.view(np.float64)).render
