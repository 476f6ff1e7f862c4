"""The sim node's parameters that can change while it runs."""

from functools import partial
from math import inf
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from vdsim_ros.sim.live.loop import LiveLoop
from vdsim_ros.topics.naming import has_own_topics


class Controls:
    """Ties `time_scale`, `paused` and `<agent>.<sensor>.enabled` to the loop."""

    def __init__(self, node: Any, loop: LiveLoop) -> None:
        self._node = node
        self._loop = loop
        self._switches: dict[str, tuple[int, str]] = {}
        self._are_applied = False
        self.follow_agents()
        self.show()
        node.add_on_set_parameters_callback(self._check)
        node.add_post_set_parameters_callback(self._apply)

    def follow_agents(self) -> None:
        """Declares new sensors' switches. After a reset too, each is as its parameter says."""
        scene, before = self._loop.sim.scene, self._switches
        agents = (agent for agent in scene.agents if has_own_topics(agent, scene))
        self._switches = {
            f"{a.name}.{s.name}.enabled": (a.id, s.name) for a in agents for s in a.sensors
        }
        for name in before.keys() - self._switches.keys():
            self._node.undeclare_parameter(name)
        about = partial(ParameterDescriptor, description="A sensor that is off takes no samples")
        new = [(name, True, about()) for name in self._switches if name not in before]
        self._node.declare_parameters("", new)
        self._are_applied = False
        self.apply_switches()

    def apply_switches(self) -> None:
        """Runs on the loop's thread, which alone may touch the simulation."""
        if not self._are_applied:
            self._are_applied = True
            for name, sensor in self._switches.items():
                self._loop.sim.switch_sensor(*sensor, enabled=self._node.get_parameter(name).value)

    def show(self) -> None:
        """Keeps the parameters true when a service or the `time_scale` file has acted."""
        for name in ("time_scale", "paused"):
            if self._node.get_parameter(name).value != (value := getattr(self._loop, name)):
                self._node.set_parameters([Parameter(name, value=value)])

    def _check(self, parameters: list[Any]) -> Any:
        for parameter in parameters:
            name, value = parameter.name, parameter.value
            if name == "time_scale" and not (type(value) in (int, float) and 0 <= value < inf):
                expected = "a number of at least 0"
            elif (name == "paused" or name in self._switches) and type(value) is not bool:
                expected = "true or false"
            else:
                continue
            return SetParametersResult(reason=f"expected {expected}, found {value!r}")
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Any]) -> None:
        for parameter in parameters:
            if parameter.name == "time_scale":
                self._loop.time_scale = float(parameter.value)
            elif parameter.name == "paused":
                self._loop.set_paused(paused=parameter.value)
            elif parameter.name in self._switches:
                self._are_applied = False
