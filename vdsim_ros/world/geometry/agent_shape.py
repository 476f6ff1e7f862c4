"""An agent as sensors, contacts and rviz know it: boxes and wheels, measured from base_link."""
# ruff: noqa: D103

from typing import Any

from vdsim_ros.core.state import Vector
from vdsim_ros.scene.agents.shapes import CARGO_COLOR as CARGO_COLOR
from vdsim_ros.scene.agents.shapes import TIRE_COLOR as TIRE_COLOR
from vdsim_ros.scene.agents.shapes import Color as Color
from vdsim_ros.scene.model import Agent


def paint(agent: Agent) -> Color:
    return agent.color


def body_boxes(agent: Agent) -> list[Any]:
    return [box._replace(color=box.color or paint(agent)) for box in agent.model.boxes]


def wheel_centres(agent: Agent) -> dict[str, Vector]:
    return {wheel.name: wheel.centre for wheel in agent.model.wheels}


def wheel_radius(agent: Agent) -> float:
    return agent.model.wheels[0].radius


def tire_width(agent: Agent) -> float:
    return agent.model.wheels[0].width
