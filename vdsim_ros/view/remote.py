"""The sim node's parameters and services, as calls that raise RunError."""

import importlib
import time
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python

from vdsim_ros.core.errors import RunError
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import Vector
from vdsim_ros.ros.packages import missing_for_services
from vdsim_ros.scene.files.export import dumped
from vdsim_ros.view.link import Link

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
_WATCH_S = 1.0


class Remote:
    """The parameters work without simulation_interfaces."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._get = link.client(GetParameters, "/sim/get_parameters")
        self._set = link.client(SetParameters, "/sim/set_parameters")
        self._watched: tuple[tuple[str, ...], Any] = ((), None)
        self._next_watch = 0.0
        # The answer to the steps that are being taken, and how many are to follow them.
        self._stepping: Any = None
        self._steps_waiting = 0
        self._lack = missing_for_services()
        self._clients = {
            name: link.client(
                getattr(importlib.import_module("simulation_interfaces.srv"), kind), f"/sim/{name}"
            )
            for name, kind in ({} if self._lack else _SERVICES).items()
        }

    def get(self, *names: str) -> list[Any]:
        """Empty if one is not there."""
        answer = self._link.call(self._get, GetParameters.Request(names=list(names)))
        return [parameter_value_to_python(value) for value in answer.values]

    def watch(self, *names: str) -> dict[str, Any]:
        """Never waits. Asked often, it has their values about once a second."""
        (asked, answer), values = self._watched, {}
        if answer and answer.done():
            values = dict(
                zip(asked, map(parameter_value_to_python, answer.result().values), strict=False)
            )
            self._watched = ((), None)
        if names and time.monotonic() > self._next_watch and self._get.service_is_ready():
            self._forget_watch()
            self._watched = names, self._get.call_async(GetParameters.Request(names=list(names)))
        return {name: value for name, value in values.items() if name in names}

    def _forget_watch(self) -> None:
        if answer := self._watched[1]:
            self._get.remove_pending_request(answer)
        self._watched, self._next_watch = ((), None), time.monotonic() + _WATCH_S

    def set(self, name: str, value: bool | float) -> None:
        self._forget_watch()
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        if not (result := self._link.call(self._set, request).results[0]).successful:
            raise RunError(f"{name}: {result.reason}")

    def pause(self, *, paused: bool) -> None:
        """Either way, the steps that are left are not taken."""
        self._drop_steps()
        self.set("paused", paused)

    def step(self, count: int) -> None:
        """It does not wait, so that the steps can be watched. They follow those that are left."""
        if self._lack:
            raise RunError(self._lack)
        if not self._stepping:
            self.pause(paused=True)
        self._steps_waiting += count
        self.send_steps()

    def send_steps(self) -> None:
        """One request at a time, since the simulation would go on with the next after a pause."""
        client = self._clients.get("step_simulation")
        if self._stepping and self._stepping.done():
            self._steps_waiting *= self._stepping.result().result.result == _OK
            self._stepping = None
        if client and not client.service_is_ready() and self._stepping:
            self._drop_steps()
        if client and self._steps_waiting and not self._stepping:
            request = self._request("step_simulation", steps=self._steps_waiting)
            self._stepping, self._steps_waiting = client.call_async(request), 0

    def _drop_steps(self) -> None:
        if self._stepping:
            self._clients["step_simulation"].remove_pending_request(self._stepping)
        self._stepping, self._steps_waiting = None, 0

    def reset(self, edits: dict[str, dict[str, Any]] | None = None) -> None:
        """`edits` has, by list and name, the keys of what differs from the scene, or None."""
        if edits:
            request = self._request("reset_with_edits", resource_string=dumped(edits))
            self._call("reset_with_edits", request)
        else:
            self._call("reset_simulation", self._request("reset_simulation"))
        self._drop_steps()

    def place(self, name: str, pos: Vector, rpy: Vector) -> None:
        """An obstacle's centre, or an agent's base_link."""
        request = self._request("set_entity_state", entity=name)
        point, turn = request.state.pose.position, request.state.pose.orientation
        point.x, point.y, point.z = map(float, pos)
        turn.x, turn.y, turn.z, turn.w = map(float, quaternion_from_rpy(rpy))
        self._call("set_entity_state", request)

    def spawn(self, keys: dict[str, Any]) -> None:
        """An entry of `agents` or of `obstacles`."""
        self._call("spawn_entity", self._request("spawn_entity", resource_string=dumped(keys)))

    def replace(self, keys: dict[str, Any]) -> None:
        """The agent of their name gets these keys, and goes on with what it was doing."""
        request = self._request("replace_entity", name=keys["name"], resource_string=dumped(keys))
        self._call("replace_entity", request)

    def delete(self, name: str) -> None:
        """If it is there."""
        self._call("delete_entity", self._request("delete_entity", entity=name), _NOT_FOUND)

    def _request(self, service: str, **fields: Any) -> Any:
        if self._lack:
            raise RunError(self._lack)
        return self._clients[service].srv_type.Request(**fields)

    def _call(self, service: str, request: Any, harmless: int = _OK) -> None:
        result = self._link.call(self._clients[service], request).result
        if result.result not in (_OK, harmless):
            raise RunError(result.error_message)
