"""The sim node's parameters and services, as calls that raise RunError."""

import time
from importlib import import_module
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import Vector
from vdsim_ros.ros.packages import missing_for_services
from vdsim_ros.scene.files.export import dumped
from vdsim_ros.view.ros_client import RosClient

_SERVICES = {
    "step_simulation": "StepSimulation",
    "reset_simulation": "ResetSimulation",
    "set_entity_state": "SetEntityState",
    "spawn_entity": "SpawnEntity",
    "delete_entity": "DeleteEntity",
    "replace_entity": "SpawnEntity",
    "reset_with_edits": "SpawnEntity",
}
_OK, _NOT_FOUND = 1, 2
_POLL_S = 1.0


class SimClient:
    """The parameters work without simulation_interfaces; the services need it."""

    def __init__(self, ros: RosClient) -> None:
        self._ros, self._missing = ros, missing_for_services()
        # All clients are made now, so that they are discovered by the time that they are needed.
        self._get = ros.node.create_client(GetParameters, "/sim/get_parameters")
        self._set = ros.node.create_client(SetParameters, "/sim/set_parameters")
        self._clients = {}
        for name, kind in () if self._missing else _SERVICES.items():
            service = getattr(import_module("simulation_interfaces.srv"), kind)
            self._clients[name] = ros.node.create_client(service, f"/sim/{name}")
        # The future answers to a poll and to the steps that are being taken.
        self._polling: Any = None
        self._stepping: Any = None
        self._polled: list[str] = []
        self._next_poll, self._steps_waiting = 0.0, 0

    def get(self, name: str) -> Any:
        answer = self._ros.call(self._get, GetParameters.Request(names=[name]))
        return parameter_value_to_python(answer.values[0])

    def poll(self, names: list[str]) -> dict[str, Any]:
        """Never waits. Called often, it returns these parameters about once a second."""
        values = {}
        if self._polling and self._polling.done():
            answers = map(parameter_value_to_python, self._polling.result().values)
            values, self._polling = dict(zip(self._polled, answers, strict=False)), None
        if names and time.monotonic() > self._next_poll and self._get.service_is_ready():
            self._cancel_poll()
            self._polled = names
            self._polling = self._get.call_async(GetParameters.Request(names=names))
        return {name: value for name, value in values.items() if name in names}

    def _cancel_poll(self) -> None:
        if self._polling:
            self._get.remove_pending_request(self._polling)
        self._polling, self._next_poll = None, time.monotonic() + _POLL_S

    def set(self, name: str, value: bool | float) -> None:
        self._cancel_poll()
        parameter = Parameter(name, value=value).to_parameter_msg()
        [result] = self._ros.call(self._set, SetParameters.Request(parameters=[parameter])).results
        if not result.successful:
            raise RunError(f"{name}: {result.reason}")

    def pause(self, paused: bool) -> None:
        """Pauses or plays. Either way, the steps that are left are not taken."""
        self._cancel_steps()
        self.set("paused", paused)

    def step(self, count: int) -> None:
        """Adds steps to those that are left. It does not wait, so that they can be watched."""
        if self._missing:
            raise RunError(self._missing)
        if not self._stepping:
            self.pause(paused=True)
        self._steps_waiting += count
        self.send_steps()

    def send_steps(self) -> None:
        """One request at a time, since the simulation would go on with the next after a pause."""
        if self._stepping and self._stepping.done():
            self._steps_waiting *= self._stepping.result().result.result == _OK
            self._stepping = None
        if self._stepping and not self._client("step_simulation").service_is_ready():
            self._cancel_steps()
        if self._steps_waiting and not self._stepping:
            client = self._client("step_simulation")
            self._stepping = client.call_async(client.srv_type.Request(steps=self._steps_waiting))
            self._steps_waiting = 0

    def _cancel_steps(self) -> None:
        if self._stepping:
            self._client("step_simulation").remove_pending_request(self._stepping)
        self._stepping, self._steps_waiting = None, 0

    def reset(self, edits: dict[str, dict[str, Any]]) -> None:
        """`edits` has, by list and name, the keys of what differs from the scene, or None."""
        if edits:
            self.call("reset_with_edits", resource_string=dumped(edits))
        else:
            self.call("reset_simulation")
        self._cancel_steps()

    def place(self, name: str, pos: Vector, rpy: Vector) -> None:
        """Moves an obstacle's centre, or an agent's base_link."""
        state = self._client("set_entity_state").srv_type.Request().state
        point, turn = state.pose.position, state.pose.orientation
        point.x, point.y, point.z = map(float, pos)
        turn.x, turn.y, turn.z, turn.w = quaternion_from_rpy(rpy)
        self.call("set_entity_state", entity=name, state=state)

    def call(self, service: str, *, missing_ok: bool = False, **fields: Any) -> None:
        client = self._client(service)
        result = self._ros.call(client, client.srv_type.Request(**fields)).result
        if result.result != _OK and not (missing_ok and result.result == _NOT_FOUND):
            raise RunError(result.error_message)

    def _client(self, service: str) -> Any:
        if self._missing:
            raise RunError(self._missing)
        return self._clients[service]
