"""Drives a car in a circle over ROS topics: reads `state`, answers on `cmd`. Ctrl-C stops it."""

import argparse
import contextlib

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.utilities import remove_ros_args
from vdsim_ros.msg import VehicleCommand, VehicleState

PEDAL_PER_MPS = 0.5


class Circler(Node):
    """Holds a speed with a proportional law, at a fixed steering angle."""

    def __init__(self, agent: str, speed: float, steer: float) -> None:
        super().__init__("circler", namespace=agent)
        self._speed = speed
        self._steer = steer
        self._commands = self.create_publisher(VehicleCommand, "cmd", 1)
        self.create_subscription(VehicleState, "state", self._answer, 1)
        self.get_logger().info(f"Waiting for {self.resolve_topic_name('state')}")

    def _answer(self, state: VehicleState) -> None:
        pedal = PEDAL_PER_MPS * (self._speed - state.vx)
        command = VehicleCommand(header=state.header, steer=self._steer)
        command.throttle, command.brake = min(max(pedal, 0.0), 0.5), max(-pedal, 0.0)
        self._commands.publish(command)
        line = f"x {state.x:7.1f} m   y {state.y:7.1f} m   speed {state.vx:5.1f} m/s"
        self.get_logger().info(line, throttle_duration_sec=1.0)


def main() -> None:
    """Runs until interrupted."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="ego", help="the agent's name")
    parser.add_argument("--speed", type=float, default=7.0, help="m/s")
    parser.add_argument("--steer", type=float, default=0.2, help="rad; positive turns left")
    arguments = parser.parse_args(remove_ros_args()[1:])
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Circler(arguments.agent, arguments.speed, arguments.steer))


if __name__ == "__main__":
    main()
