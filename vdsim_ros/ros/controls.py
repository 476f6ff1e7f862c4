"""The sim node's parameters that can change while it runs."""

from math import inf
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.parameter import Parameter

from vdsim_ros.sim.live import LiveLoop
from vdsim_ros.topics.naming import has_own_topics


class Controls:
    """Ties `time_scale`, `paused` and `<agent>.<sensor>.enabled` to the loop."""

    def __init__(self, node: Any, loop: LiveLoop) -> None:
        self._node = node
        self._loop = loop
        scene = loop.sim.scene
        self._switches = {
            f"{agent.name}.{sensor.name}.enabled": (agent.id, sensor.name)
            for agent in scene.agents
            for sensor in agent.sensors
            if has_own_topics(agent, scene)
        }
        description = "A sensor that is off takes no samples"
        declared = node.declare_parameters(
            "",
            [(name, True, ParameterDescriptor(description=description)) for name in self._switches],
        )
        node.set_parameters([Parameter("paused", value=loop.paused)])
        self.show_time_scale()
        self._apply(declared)
        node.add_on_set_parameters_callback(self._check)
        node.add_post_set_parameters_callback(self._apply)

    def show_time_scale(self) -> None:
        """Keeps the parameter true when the `time_scale` file has changed the pace."""
        if self._node.get_parameter("time_scale").value != self._loop.time_scale:
            self._node.set_parameters([Parameter("time_scale", value=self._loop.time_scale)])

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
                self._loop.paused = parameter.value
            elif parameter.name in self._switches:
                self._loop.sim.switch_sensor(
                    *self._switches[parameter.name], enabled=parameter.value
                )
