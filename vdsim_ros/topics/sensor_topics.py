"""Connects the topics that an agent's sensors declare to their samples."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.messages.sensor_topic import SensorSource
from vdsim_ros.messages.topic import DEEP, Topic
from vdsim_ros.scene.model import Agent
from vdsim_ros.sensors.sensor_type import SensorType
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics import naming

# A lazy sensor's messages may be large, and come seldom.
_LAZY_DEPTH = 10


def sensor_topics(sim: Simulation, agent: Agent) -> Iterator[Topic]:
    """Each goes out when its sensor takes a sample."""
    wheels = [f"wheel_{wheel.name}_joint" for wheel in agent.model.wheels]
    for sensor in agent.sensors:
        row = sim.sensors.rows[agent.id, sensor.name]
        latest, channels = partial(_latest, sim, sensor, row), sim.sensors.table["sample"][row]
        depth = DEEP // 4 if sensor.quantities else _LAZY_DEPTH
        for leaf, topic in naming.sensor_topics(agent, sensor).items():
            own_frame = agent.frame(sensor.name + topic.frame)
            frame = naming.WORLD_FRAME if topic.in_world else own_frame
            source = SensorSource(frame, latest, sim.scene.georeference, channels, wheels)
            name = naming.topic_name(agent, leaf)
            render, when = topic.renderer(source), topic.condition(source)
            yield Topic(name, topic.type, render, sensor_row=row, when=when, depth=depth)


def _latest(sim: Simulation, sensor: SensorType, row: int, stamp_ns: int) -> Callable[[], Any]:
    if not sensor.quantities:
        return sim.ray_sensors.latest(row).read
    channels = sim.sensors.table["sample"][row].tolist()
    return partial(sensor.sample, stamp_ns / NS_PER_S, channels, sim.scene.georeference)
