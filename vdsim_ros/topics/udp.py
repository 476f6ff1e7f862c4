"""The hidden topics by which the sim node tells the UDP bridges what the fleet topic does not."""

import json
import struct
from collections.abc import Iterator
from typing import TYPE_CHECKING

from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.messages.template import Template, header, serialise, slots
from vdsim_ros.messages.topic import DEEP, Topic, constant_topic
from vdsim_ros.messages.types import SAMPLE_TYPE, STRING_TYPE
from vdsim_ros.scene.model import Scene
from vdsim_ros.scene.vdsim.comms import sensor_channels
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.topics.stamps import on_its_time
from vdsim_ros.wire.endpoint import SampleSource

if TYPE_CHECKING:
    from vdsim_ros.sim.simulation import Simulation

# Latched, and sent again when agents come or go. `read_routes` reads it.
ROUTES_TOPIC = "/vdsim/_udp_routes"
_SAMPLE_WIDTH = 6
# CDR's own header, the stamp, an empty frame with its padding, and the numbers.
_SAMPLE = struct.Struct(f"<4xiI8x{_SAMPLE_WIDTH}d")


def sample_topic(channel: int) -> str:
    """Named after the channel's number, so that a bridge can subscribe before the agent exists."""
    return f"/vdsim/_udp_samples/channel{channel}"


def read_sample(data: bytes) -> tuple[float, list[float]]:
    """The time and the numbers of a serialised SensorSample."""
    seconds, nanoseconds, *numbers = _SAMPLE.unpack_from(data)
    return (seconds * NS_PER_S + nanoseconds) / NS_PER_S, numbers


def udp_topics(sim: "Simulation") -> Iterator[Topic]:
    """The routes, and the samples of each channel whose sensor exists now."""
    scene = sim.scene
    yield constant_topic(ROUTES_TOPIC, STRING_TYPE, lambda _: _routes(scene), scene.agents)
    for channel, (agent, sensor) in sensor_channels(scene).items():
        row = sim.sensors.rows[agent.id, sensor.name]
        fields = {"header": header(""), "channels": slots(range(_SAMPLE_WIDTH))}
        render = Template(SAMPLE_TYPE, fields, sim.sensors.table["sample"][row]).render
        topic = Topic(sample_topic(channel), SAMPLE_TYPE, render, sensor_row=row, depth=DEEP)
        yield on_its_time(agent, topic)


def _routes(scene: Scene) -> bytes:
    commands = {a.id: None if a.internal else topic_name(a, "cmd") for a in scene.agents}
    sources = {k: SampleSource.of(*pair) for k, pair in sensor_channels(scene).items()}
    return serialise(STRING_TYPE, {"data": json.dumps([commands, sources])})


def read_routes(text: str) -> tuple[dict[int, str | None], dict[int, SampleSource]]:
    """Each agent's command topic by its id, None if it is internal; and each channel's sensor."""
    commands, sources = json.loads(text)
    return (
        {int(agent_id): topic for agent_id, topic in commands.items()},
        {int(channel): SampleSource(*source) for channel, source in sources.items()},
    )
