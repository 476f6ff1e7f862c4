"""The `native` profile: everything that the sim node publishes, diagnostics aside."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from vdsim_ros.core.bodies import BODY
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming, transforms
from vdsim_ros.topics.measurements import JOINT_STATE_TYPE, sensor_message
from vdsim_ros.topics.naming import frame_name, topic_name
from vdsim_ros.topics.ray_messages import ray_message
from vdsim_ros.topics.states import (
    FLEET_TYPE,
    SAMPLE_TYPE,
    STATE_TYPE,
    fleet_template,
    sample_template,
    state_fields,
)
from vdsim_ros.topics.template import STAMP, Template, header, row_slots, serialise
from vdsim_ros.topics.topic import STRING_TYPE, Render, Topic
from vdsim_ros.topics.urdf import joint_names, robot_description
from vdsim_ros.topics.world_topics import constant_topic, world_topics

# Every node with use_sim_time pays for each tick of the clock.
_MAX_CLOCK_HZ = 200.0
_WHEEL_FRAMES_HZ = 30.0
# Holds the steps of a loop that catches up, for readers that must miss none.
_DEEP = 100
_LARGE_DEPTH = 10
_ODOMETRY_TYPE = "nav_msgs/msg/Odometry"


def native_topics(sim: Simulation) -> list[Topic]:
    """In sending order: the clock and TF cover a stamp before any other message carries it."""
    scene, steps_at = sim.scene, sim.scene.timing.steps_at
    clock = Template("rosgraph_msgs/msg/Clock", {"clock": STAMP}, np.zeros(0))
    fleet = fleet_template(scene, sim.bodies.view(np.float64).reshape(len(sim.bodies), -1))
    tf = transforms.TF_TYPE
    topics = [
        Topic(
            "/clock", "rosgraph_msgs/msg/Clock", clock.render, steps_at(_MAX_CLOCK_HZ), repeats=True
        ),
        constant_topic("/tf_static", tf, transforms.static_transforms(scene)),
    ]
    cars = {row: agent for row, agent in enumerate(scene.agents) if not agent.amr}
    amrs = {row: agent for row, agent in enumerate(scene.agents) if agent.amr}
    slowly = steps_at(_WHEEL_FRAMES_HZ)
    for group, render, every in (
        (cars, transforms.base_transforms(cars, sim.bodies), 1),
        (amrs, sim.robots and transforms.robot_transforms(amrs, sim.robots.floor.robots), 1),
        (cars, transforms.wheel_transforms(scene, cars, sim.bodies), slowly),
        (amrs, transforms.wheel_transforms(scene, amrs, sim.bodies), slowly),
        (amrs, transforms.cargo_transforms(amrs, sim.bodies), slowly),
    ):
        if group and render:
            topic = Topic("/tf", tf, render, every, repeats=True, depth=_DEEP)
            topics.append(_on_its_time(next(iter(group.values())), topic))
    topics.append(Topic(naming.FLEET_TOPIC, FLEET_TYPE, fleet.render, repeats=True, depth=_DEEP))
    for row, agent in enumerate(scene.agents):
        if naming.has_own_topics(agent, scene):
            topics += [_on_its_time(agent, topic) for topic in _agent_topics(sim, row, agent)]
    return [*topics, *_sample_topics(sim), *world_topics(sim)]


def _on_its_time(agent: Agent, topic: Topic) -> Topic:
    """An AMR's messages carry the time of MuJoCo's last step."""
    if agent.amr and (render := topic.render):
        return replace(topic, render=lambda stamp_ns: render(agent.sample_time_ns(stamp_ns)))
    return topic


def _odometry(sim: Simulation, row: int, agent: Agent) -> Template:
    """A car's is the truth, and an AMR's comes from its wheels."""
    robots = sim.robots if agent.amr else None
    table, index = (robots.floor.robots, robots.floor.indices[row]) if robots else (sim.bodies, row)
    at = row_slots(table, index)
    if robots:
        pose = (at["odom_pos_o"], at["odom_quat_o"])
        twist = ((at["odom_speed"], 0.0, 0.0), (0.0, 0.0, at["odom_yaw_rate"]))
    else:
        pose, twist = (at["base_pos_w"], at["base_quat_w"]), (at["base_vel_b"], at["ang_vel_b"])
    fields = {
        "header": header(frame_name(agent, "odom")),
        "child_frame_id": frame_name(agent, "base_link"),
        "pose": {"pose": pose},
        "twist": {"twist": twist},
    }
    return Template(_ODOMETRY_TYPE, fields, table.view(np.float64))


def _agent_topics(sim: Simulation, row: int, agent: Agent) -> Iterator[Topic]:
    at = row_slots(sim.bodies, row)
    names = joint_names(agent)
    count = len(names)
    joints = {
        "header": header(""),
        "name": names,
        "position": at["joint_angle"][:count],
        "velocity": at["joint_rate"][:count],
    }
    state, source = state_fields(agent, row * BODY.itemsize // 8), sim.bodies.view(np.float64)
    for leaf, kind, template in (
        ("state", STATE_TYPE, Template(STATE_TYPE, state, source)),
        ("odom", _ODOMETRY_TYPE, _odometry(sim, row, agent)),
        ("joint_states", JOINT_STATE_TYPE, Template(JOINT_STATE_TYPE, joints, source)),
    ):
        yield Topic(topic_name(agent, leaf), kind, template.render, repeats=True, depth=_DEEP // 4)
    if agent.amr and sim.robots:
        # Imported here, since it brings the autonomy with it.
        from vdsim_ros.topics.robot_topics import robot_topics

        yield from robot_topics(sim.robots, row, agent, sim.scene.timing)
    if naming.has_description(agent, sim.scene):
        yield constant_topic(
            topic_name(agent, "robot_description"),
            STRING_TYPE,
            lambda _: serialise(STRING_TYPE, {"data": robot_description(agent)}),
        )
    for sensor in agent.sensors:
        for leaf in naming.sensor_leaves(sensor):
            sensor_row = sim.sensors.rows[agent.id, sensor.name]
            render: Render
            if sensor.optics:
                latest = partial(sim.ray_sensors.exposure, sensor_row)
                kind, render = ray_message(agent, sensor, leaf, latest)
            else:
                sample = sim.sensors.table["sample"][sensor_row]
                kind, render = sensor_message(agent, sensor, leaf, sample, sim.scene.origin)
            yield Topic(
                topic_name(agent, f"{sensor.name}/{leaf}"),
                kind,
                render,
                sensor_row=sensor_row,
                depth=_LARGE_DEPTH if sensor.optics else _DEEP // 4,
            )


def _sample_topics(sim: Simulation) -> Iterator[Topic]:
    agents = {agent.id: agent for agent in sim.scene.agents}
    senders = sim.scene.comms.senders if sim.scene.comms else ()
    for agent_id, name in dict.fromkeys((s.agent_id, s.sensor) for s in senders if s.sensor):
        row = sim.sensors.rows[agent_id, name]
        render = sample_template(sim.sensors.table["sample"][row]).render
        hidden = naming.sample_topic(agents[agent_id], name)
        topic = Topic(hidden, SAMPLE_TYPE, render, sensor_row=row, depth=_DEEP)
        yield _on_its_time(agents[agent_id], topic)
