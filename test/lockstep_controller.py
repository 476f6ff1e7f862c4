"""A controller with a memory, random delays and lost packets, for a process of its own.

It prints each state that it answers. Usage: `cmd SEED` or `udp SEED CMD_PORT STATE_PORT`.
"""

import random
import socket
import sys
import time

from vdsim_ros import Command
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

_LOSS = 0.03


class Law:
    def __init__(self):
        self._integral = 0.0

    def __call__(self, state):
        self._integral += 0.01 * (12 - state.vx)
        pedal = 0.2 * (12 - state.vx) + self._integral
        return Command(0.02 * (3 - state.y) - 0.5 * state.yaw, max(pedal, 0.0), max(-pedal, 0.0))


def line(state):
    return "state " + " ".join(
        float(v).hex() for v in (state.x, state.y, state.yaw, state.vx, state.m_ax)
    )


class Flaky:
    def __init__(self, seed):
        self._law, self._dice, self._stamp, self._command = Law(), random.Random(seed), None, None

    def answer(self, stamp, state):
        """None if the state or its answer is lost."""
        if self._dice.random() < _LOSS:
            return None
        if stamp != self._stamp:
            self._stamp, self._command = stamp, self._law(state)
            print(line(state), flush=True)
        time.sleep(self._dice.choice([0, 0, 0.001, 0.01, 0.01, 0.002] * 10 + [0.25]))
        return None if self._dice.random() < _LOSS else self._command


def over_udp(controller, cmd_port, state_port):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", state_port))
        while True:
            packet = decode_state(link.recv(512))
            if command := controller.answer(packet.timestamp, packet.state):
                link.sendto(encode_cmd(command, 0, 0, packet.timestamp), ("127.0.0.1", cmd_port))


def over_topics(controller):
    import rclpy
    from vdsim_ros.msg import VehicleCommand, VehicleState

    def on_state(state):
        if c := controller.answer(state.header.stamp, state):
            commands.publish(
                VehicleCommand(
                    header=state.header, steer=c.steer, throttle=c.throttle, brake=c.brake
                )
            )

    rclpy.init()
    node = rclpy.create_node("controller")
    commands = node.create_publisher(VehicleCommand, "/ego/cmd", 1)
    node.create_subscription(VehicleState, "/ego/state", on_state, 10)
    rclpy.spin(node)


if __name__ == "__main__":
    way, seed, *ports = sys.argv[1:]
    if way == "udp":
        over_udp(Flaky(seed), *map(int, ports))
    else:
        over_topics(Flaky(seed))
