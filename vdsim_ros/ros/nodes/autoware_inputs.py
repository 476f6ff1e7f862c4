"""What a car of the `autoware` profile listens to, and its mode service."""

import importlib
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from vdsim_ros.agents.car.control.vehicle_interface import (
    AUTONOMOUS,
    LIGHTS_OFF,
    MANUAL,
    AutowareControl,
)
from vdsim_ros.ros.nodes.inputs import RELIABLE, dropping
from vdsim_ros.ros.nodes.polling import Input, PolledService
from vdsim_ros.ros.poses import read_map_pose
from vdsim_ros.scene.keys import Spawn
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.sim.placing import checked_spawn, spawn_of_base
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.topics.profiles.stock import AUTOWARE_INPUTS

log = logging.getLogger(__name__)


class AutowareInputs:
    """Of one car."""

    def __init__(self, node: Any, loop: LiveLoop, agent: Agent) -> None:
        self.agent = agent
        self._node, self._loop = node, loop
        # By the count of resets, since one forgets it.
        self._last_spawn: dict[int, Spawn] = {}
        kind = importlib.import_module("autoware_vehicle_msgs.srv").ControlModeCommand
        self._mode_service = PolledService(node, kind, topic_name(agent, "control_mode_request"))

    def inputs(self) -> Iterator[Input]:
        handlers: dict[str, Any] = {
            "control_cmd": partial(self._control, "control"),
            "manual_control_cmd": partial(self._control, "manual_control"),
            "gear_cmd": lambda m: self._operate(gear=m.command),
            "manual_gear_command": lambda m: self._operate(manual_gear=m.command),
            # No report has a value for NO_COMMAND.
            "turn_indicators_cmd": lambda m: self._operate(turn_indicators=m.command or LIGHTS_OFF),
            "hazard_lights_cmd": lambda m: self._operate(hazard_lights=m.command or LIGHTS_OFF),
            "engage": lambda m: self._operate(engaged=m.engage),
            "initialpose3d": self._place,
            "initialtwist": self._restart,
        }
        for leaf, (_, kind) in AUTOWARE_INPUTS.items():
            yield Input(topic_name(self.agent, leaf), (kind,), RELIABLE, handlers[leaf])

    def serve(self) -> None:
        if call := self._mode_service.take():
            mode = call.request.mode
            call.answer(success=mode in (AUTONOMOUS, MANUAL) and self._operate(mode=mode))

    def close(self) -> None:
        self._node.destroy_service(self._mode_service.service)

    def _operate(self, **changes: Any) -> bool:
        return self._loop.sim.operate(self.agent.id, "Autoware", **changes)

    def _control(self, field: str, message: Any) -> None:
        control = AutowareControl(
            message.longitudinal.acceleration, message.lateral.steering_tire_angle
        )
        is_active = (field == "control") == (self._loop.sim.cockpit(self.agent.id).mode != MANUAL)
        if self._operate(**{field: control}) and is_active:
            self._loop.failsafe.note(self.agent.id)

    def _place(self, message: Any) -> None:
        with dropping("An initial pose", self.agent):
            engine, pose = self._loop.sim.engine, read_map_pose(message.header, message.pose.pose)
            ground, height = engine.scene.ground, None
            if not (ground.terrain or ground.stunt):
                surface_z = engine.world.surface.heights(np.array([pose.pos[:2]]))[0]
                height = float(pose.pos[2] - (surface_z - ground.height))
            self._move(spawn_of_base(engine, self.agent, pose.planar), height)
            log.info("%s is put at (%.2f, %.2f, %.2f)", self.agent.name, *pose.pos)

    def _restart(self, message: Any) -> None:
        with dropping("An initial twist", self.agent):
            speed = checked_spawn(vx=message.twist.linear.x).vx
            last = self._last_spawn.get(self._loop.state_resets, self.agent.spawn)
            self._move(last.model_copy(update={"vx": speed}))

    def _move(self, spawn: Spawn, ground_height: float | None = None) -> None:
        sim = self._loop.sim
        sim.entities.move_agent(sim.engine.rows[self.agent.id], spawn, ground_height)
        self._last_spawn = {self._loop.state_resets: spawn}
        self._loop.note_change()
