"""The sim node's parameters that can change while it runs."""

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
        """Also after a reset, which leaves each sensor as its parameter says."""
        scene, before = self._loop.sim.scene, self._switches
        self._switches = {
            f"{agent.name}.{sensor.name}.enabled": (agent.id, sensor.name)
            for agent in scene.agents
            for sensor in agent.sensors
            if has_own_topics(agent, scene)
        }
        for name in before.keys() - self._switches.keys():
            self._node.undeclare_parameter(name)
        text = "A sensor that is off takes no samples"
        new = [name for name in self._switches if name not in before]
        self._node.declare_parameters(
            "", [(n, True, ParameterDescriptor(description=text)) for n in new]
        )
        self._are_applied = False
        self.apply_switches()

    def apply_switches(self) -> None:
        """On the loop's thread, which alone may touch the simulation."""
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
            value = parameter.value
            if parameter.name == "time_scale" and not (
                type(value) in (int, float) and 0 <= value < inf
            ):
                return SetParametersResult(
                    reason=f"expected a number of at least 0, found {value!r}"
                )
            if (parameter.name == "paused" or parameter.name in self._switches) and type(
                value
            ) is not bool:
                return SetParametersResult(reason=f"expected true or false, found {value!r}")
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Any]) -> None:
        for parameter in parameters:
            if parameter.name == "time_scale":
                self._loop.time_scale = float(parameter.value)
            elif parameter.name == "paused":
                self._loop.set_paused(paused=parameter.value)
            elif parameter.name in self._switches:
                self._are_applied = False
