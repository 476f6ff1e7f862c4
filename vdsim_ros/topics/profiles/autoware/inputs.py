"""What a car of the `autoware` profile listens to, and its mode service."""

import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

from vdsim_ros.agents.car.control.vehicle_interface import (
    AUTONOMOUS,
    LIGHTS_OFF,
    MANUAL,
    AutowareControl,
)
from vdsim_ros.messages.topic import Input, Service
from vdsim_ros.messages.types import POSE_TYPE, TWIST_TYPES
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.topics.poses import read_map_pose
from vdsim_ros.topics.profiles.autoware.profile import CONTROL_TYPE

log = logging.getLogger(__name__)

_VEHICLE = "autoware_vehicle_msgs"


class AutowareInputs:
    """Hands Autoware's commands to one car."""

    def __init__(self, loop: LiveLoop, agent: Agent) -> None:
        self._loop, self._agent = loop, agent
        # By the count of resets, since one forgets it.
        self._last_spawn: dict[int, Spawn] = {}

    def inputs(self) -> Iterator[Input | Service]:
        yield Input("control_cmd", (CONTROL_TYPE,), partial(self._control, "control"))
        yield Input("manual_control_cmd", (CONTROL_TYPE,), partial(self._control, "manual_control"))
        # No report of a light has a value for NO_COMMAND, which is 0.
        for leaf, kind, field, if_zero in (
            ("gear_cmd", "GearCommand", "gear", 0),
            ("manual_gear_command", "GearCommand", "manual_gear", 0),
            ("turn_indicators_cmd", "TurnIndicatorsCommand", "turn_indicators", LIGHTS_OFF),
            ("hazard_lights_cmd", "HazardLightsCommand", "hazard_lights", LIGHTS_OFF),
        ):
            yield Input(leaf, (f"{_VEHICLE}/msg/{kind}",), partial(self._switch, field, if_zero))
        yield Input("engage", (f"{_VEHICLE}/msg/Engage",), lambda m: self._set(engaged=m.engage))
        yield Input("initialpose3d", (POSE_TYPE,), self._place)
        yield Input("initialtwist", (TWIST_TYPES["stamped"],), self._restart)
        yield Service("control_mode_request", f"{_VEHICLE}/srv/ControlModeCommand", self._set_mode)

    def _set(self, **changes: Any) -> bool:
        return self._loop.sim.operate(self._agent.id, "Autoware", **changes)

    def _switch(self, field: str, if_zero: int, message: Any) -> None:
        self._set(**{field: message.command or if_zero})

    def _set_mode(self, request: Any) -> dict[str, Any]:
        return {"success": request.mode in (AUTONOMOUS, MANUAL) and self._set(mode=request.mode)}

    def _control(self, field: str, message: Any) -> None:
        control = AutowareControl(
            message.longitudinal.acceleration, message.lateral.steering_tire_angle
        )
        is_active = (field == "control") == (self._loop.sim.cockpit(self._agent.id).mode != MANUAL)
        if self._set(**{field: control}) and is_active:
            self._loop.failsafe.note(self._agent.id)

    def _place(self, message: Any) -> None:
        pose = read_map_pose(message.header, message.pose.pose)
        self._note_move(self._loop.sim.place_agent(self._agent.id, pose.planar, z=pose.pos[2]))
        log.info("%s is put at (%.2f, %.2f, %.2f)", self._agent.name, *pose.pos)

    def _restart(self, message: Any) -> None:
        last = self._last_spawn.get(self._loop.state_resets, self._agent.spawn)
        spawn = last.model_copy(update={"vx": message.twist.linear.x})
        self._loop.sim.move_agent(self._agent.id, **dict(spawn))
        self._note_move(spawn)

    def _note_move(self, spawn: Spawn) -> None:
        self._last_spawn = {self._loop.state_resets: spawn}
        self._loop.note_change()
