"""The messages that carry states and raw samples. The bridges read them back the same way."""

from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import FIELD_INDEX, STATE_WIDTH
from vdsim_ros.scene.amr import STEP_NS
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.topics.template import Template, header, slots

STATE_TYPE = "vdsim_ros/msg/VehicleState"
FLEET_TYPE = "vdsim_ros/msg/FleetState"
SAMPLE_TYPE = "vdsim_ros/msg/SensorSample"
SAMPLE_WIDTH = 6


def state_fields(agent: Agent, first: int) -> dict[str, Any]:
    """A VehicleState whose flat row starts at this element of the source."""
    row = slots(first + np.arange(STATE_WIDTH))
    numbers = {name.lower(): row[index] for name, index in FIELD_INDEX.items()}
    return {"header": header(WORLD_FRAME), "vehicle_id": agent.id, **numbers}


def fleet_template(scene: Scene, rows: Floats) -> Template:
    """Over a table whose rows each start with an agent's state."""
    states = [state_fields(agent, k * rows.shape[1]) for k, agent in enumerate(scene.agents)]
    names = [agent.name for agent in scene.agents]
    fields = {"header": header(WORLD_FRAME), "names": names, "states": states}
    grains = [1, *(STEP_NS if agent.amr else 1 for agent in scene.agents)]
    return Template(FLEET_TYPE, fields, rows.reshape(-1), grains)


def sample_template(source: Floats) -> Template:
    """Over an array that starts with a sample's channels."""
    fields = {"header": header(""), "channels": slots(np.arange(SAMPLE_WIDTH))}
    return Template(SAMPLE_TYPE, fields, source)
