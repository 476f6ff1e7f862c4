"""A repeatable vehicle simulator for ROS 2 with real tire dynamics and no GPU."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

# The generated `msg` package may be installed in another folder than these sources.
__path__ = pkgutil.extend_path(__path__, __name__)

if TYPE_CHECKING:
    from vdsim_ros.agents.agent_model import AgentModel
    from vdsim_ros.agents.body_system import BodySystem
    from vdsim_ros.agents.car.control.vehicle_interface import AutowareControl
    from vdsim_ros.core.commands import (
        AccelCommand,
        AutowareGear,
        Command,
        SpeedCommand,
        TwistCommand,
    )
    from vdsim_ros.core.errors import RunError, SceneError
    from vdsim_ros.core.state import State
    from vdsim_ros.core.system import Phase, System
    from vdsim_ros.formats.schema import Schema, key
    from vdsim_ros.messages.diagnostics import Status
    from vdsim_ros.messages.sensor_topic import SensorTopic
    from vdsim_ros.messages.template import serialise
    from vdsim_ros.messages.topic import Input, Service, Topic
    from vdsim_ros.results.recorder import Recorder
    from vdsim_ros.scene.agents.shapes import Box, Wheel
    from vdsim_ros.sensors.context import SensorContext
    from vdsim_ros.sensors.sensor_type import RangeParams, RayPattern, SensorType
    from vdsim_ros.sensors.signal_sensor import Quantity, SignalSensor
    from vdsim_ros.sim.expectations import Verdict
    from vdsim_ros.sim.simulation import Simulation
    from vdsim_ros.topics.profiles.base import Profile, StockSensor
    from vdsim_ros.wire.codec import Codec, CommandPacket

__all__ = [
    "AccelCommand",
    "AgentModel",
    "AutowareControl",
    "AutowareGear",
    "BodySystem",
    "Box",
    "Codec",
    "Command",
    "CommandPacket",
    "Input",
    "Phase",
    "Profile",
    "Quantity",
    "RangeParams",
    "RayPattern",
    "Recorder",
    "RunError",
    "SceneError",
    "Schema",
    "SensorContext",
    "SensorTopic",
    "SensorType",
    "Service",
    "SignalSensor",
    "Simulation",
    "SpeedCommand",
    "State",
    "Status",
    "StockSensor",
    "System",
    "Topic",
    "TwistCommand",
    "Verdict",
    "Wheel",
    "key",
    "serialise",
]

# Imported on first use, so that a node which only wants our messages needs no numba.
_HOMES = {
    "Wheel": "scene.agents.shapes",
    "Box": "scene.agents.shapes",
    "BodySystem": "agents.body_system",
    "AgentModel": "agents.agent_model",
    "AutowareControl": "agents.car.control.vehicle_interface",
    "Recorder": "results.recorder",
    "RunError": "core.errors",
    "SceneError": "core.errors",
    "Simulation": "sim.simulation",
    "State": "core.state",
    "Phase": "core.system",
    "System": "core.system",
    "Verdict": "sim.expectations",
    "Input": "messages.topic",
    "Service": "messages.topic",
    "Topic": "messages.topic",
    "Status": "messages.diagnostics",
    "serialise": "messages.template",
    "Profile": "topics.profiles.base",
    "StockSensor": "topics.profiles.base",
    "key": "formats.schema",
    "Schema": "formats.schema",
    "Codec": "wire.codec",
    "CommandPacket": "wire.codec",
    "SensorType": "sensors.sensor_type",
    "RangeParams": "sensors.sensor_type",
    "RayPattern": "sensors.sensor_type",
    "SensorContext": "sensors.context",
    "SensorTopic": "messages.sensor_topic",
    "SignalSensor": "sensors.signal_sensor",
    "Quantity": "sensors.signal_sensor",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = importlib.import_module(f"{__name__}.{_HOMES.get(name, 'core.commands')}")
    globals()[name] = getattr(home, name)
    return globals()[name]
