"""/tf and /tf_static, and those of each agent that has a tree of its own."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import BODY
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.messages.template import NO_TURN, Piece, Pieces, Template, header, row_slots, slots
from vdsim_ros.messages.topic import DEEP, Render, Topic, constant_topic
from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming
from vdsim_ros.topics.naming import WORLD_FRAME, has_description
from vdsim_ros.topics.odometry import odometry_of
from vdsim_ros.topics.stamps import on_its_time
from vdsim_ros.topics.urdf import fixed_joints

_WHEEL_FRAMES_HZ = 30.0
_TRANSFORM_TYPE = "geometry_msgs/msg/TransformStamped"
# For each of an agent's joints: the sine and the cosine of half of its angle, and its height.
_JOINT_VALUES = (3, *BODY["joint_angle"].shape)

_Fields = dict[str, Any]


class _Message(NamedTuple):
    """One of the messages that /tf carries. Agents that name an equal one share it."""

    rank: int  # in the order of sending
    rate_hz: float
    renderer: Callable[[Simulation, Sequence["AgentFrames"], _Fields], Render]
    own_row: int | None = None  # of an agent that shares it with no other
    step_ns: int = 1  # a message has one stamp, so its agents' systems must step alike


class AgentFrames:
    """One agent's transforms in one tree, as pieces of that tree's messages."""

    def __init__(self, agent: Agent, row: int, sim: Simulation, *, own_tree: bool = False) -> None:
        self.agent, self.row = agent, row
        # For each joint, its height at rest.
        self.heights = np.zeros(_JOINT_VALUES[1])
        self._frame = Agent.frame if own_tree else naming.shared_frame
        profile, root, at = agent.profile, agent.profile.root_frame, row_slots(sim.bodies, row)
        # A robot's localiser sees only the robot's own tree, so on /tf we always tie it to `map`.
        is_overview = naming.has_own_tree(agent) and not own_tree
        is_placed = is_overview or profile.publishes_localization
        is_described = has_description(agent, sim.scene)
        static, moving = [], defaultdict[_Message, list[_Fields]](list)
        if agent.has_wheel_odometry or profile.has_continuous_odometry:
            own = odometry_of(sim, row, agent)
            odom = row_slots(own.table, own.row)
            is_shared = agent.has_wheel_odometry
            links = moving[_Message(1 + is_shared, inf, _of_odometry, None if is_shared else row)]
            if is_placed:
                pose_w = (odom["odom_frame_pos_w"], odom["odom_frame_quat_w"])
                links.append(self._link("", "odom", *pose_w))
            links.append(self._link("odom", root, odom["odom_pos_o"], odom["odom_quat_o"]))
        elif profile.has_odom_frame or is_placed:
            parent = "odom" if profile.has_odom_frame else ""
            link = self._link(parent, root, at["base_pos_w"], at["base_quat_w"])
            moving[_Message(0, profile.pose_rate_hz, _of_bodies)].append(link)
            if parent and is_placed:
                static.append(self._link("", "odom", (0.0,) * 3, NO_TURN))
        # Otherwise the stack's robot_state_publisher has them.
        if is_overview or profile.prefixes_frames or is_described:
            for parent, child, offset, rpy in fixed_joints(agent):
                static.append(self._link(parent, child, offset, quaternion_from_rpy(rpy)))
        wheels = _Message(3, _WHEEL_FRAMES_HZ, _of_joints, step_ns=agent.model.step_ns)
        for link in self._wheel_links() if is_described else ():
            moving[wheels].append(link)
        if agent.model.cargo_box:
            link = self._link(root, "cargo", at["cargo_pos_b"], at["cargo_quat_b"])
            moving[_Message(4, _WHEEL_FRAMES_HZ, _of_bodies)].append(link)
        self.static = Piece(_TRANSFORM_TYPE, static)
        self.moving = {message: Piece(_TRANSFORM_TYPE, links) for message, links in moving.items()}

    def _link(self, parent: str, child: str, offset: Any, turn: Any) -> _Fields:
        """An empty `parent` is the world."""
        return {
            "header": header(self._frame(self.agent, parent) if parent else WORLD_FRAME),
            "child_frame_id": self._frame(self.agent, child),
            "transform": (offset, turn),
        }

    def _wheel_links(self) -> Iterator[_Fields]:
        """The travel, steering and spin of every wheel that the URDF describes."""
        indices = np.arange(np.prod(_JOINT_VALUES)).reshape(_JOINT_VALUES)
        sines, cosines, heights = slots(self.row * indices.size + indices)
        for k, motion, parent, child, (x, y, z), _ in self.agent.model.joints:
            self.heights[k] = z
            offset, turn = {
                "wheel": ((x, y, z), (0.0, sines[k], 0.0, cosines[k])),
                "steer": ((x, y, z), (0.0, 0.0, sines[k], cosines[k])),
                "susp": ((x, y, heights[k]), NO_TURN),
            }[motion]
            yield self._link(parent, child, offset, turn)


def own_tree_topics(sim: Simulation, row: int, agent: Agent) -> Iterator[Topic]:
    """Every agent is on /tf. An agent's own tree has it again, with no prefix to its frames."""
    if naming.has_own_tree(agent):
        yield from tree_topics(sim, [AgentFrames(agent, row, sim, own_tree=True)], agent.namespace)


def tree_topics(
    sim: Simulation, members: Sequence[AgentFrames], namespace: str = ""
) -> Iterator[Topic]:
    """The static transforms all go in one message, because a late reader gets only the last."""
    static = Pieces(member.static for member in members)
    for system in () if namespace else sim.systems.values():
        static.append(Piece(_TRANSFORM_TYPE, system.static_frames()))
    render: Render = Template(TF_TYPE, {"transforms": static}, np.zeros(0)).render
    topic = constant_topic(f"{namespace}/tf_static", TF_TYPE, render, None)
    yield replace(topic, subject=lambda: sim.scene)
    groups = defaultdict(list)
    for member in members:
        for message in member.moving:
            groups[message].append(member)
    for message in sorted(
        groups, key=lambda message: (message.rank, -message.rate_hz, message.step_ns)
    ):
        group, every = groups[message], sim.scene.timing.steps_at(message.rate_hz)
        fields = {"transforms": Pieces(member.moving[message] for member in group)}
        render = message.renderer(sim, group, fields)
        topic = Topic(f"{namespace}/tf", TF_TYPE, render, every, repeats=True, depth=DEEP)
        yield on_its_time(group[0].agent, topic)


def _of_bodies(sim: Simulation, _group: Sequence[AgentFrames], fields: _Fields) -> Render:
    return Template(TF_TYPE, fields, sim.bodies.view(np.float64)).render


def _of_odometry(sim: Simulation, group: Sequence[AgentFrames], fields: _Fields) -> Render:
    return odometry_of(sim, group[0].row, group[0].agent).render(TF_TYPE, fields)


def _of_joints(sim: Simulation, group: Sequence[AgentFrames], fields: _Fields) -> Render:
    # Spare rows after the last one in use cost nothing.
    rows = [member.row for member in group]
    positions = sim.bodies["joint_angle"][: max(rows) + 1]
    values, rests = np.zeros((len(positions), *_JOINT_VALUES)), np.zeros(positions.shape)
    rests[rows] = [member.heights for member in group]
    template = Template(TF_TYPE, fields, values.reshape(-1))

    def render(stamp_ns: int) -> bytes:
        halves = positions / 2
        values[:, 0], values[:, 1], values[:, 2] = np.sin(halves), np.cos(halves), rests + positions
        return template.render(stamp_ns)

    return render
