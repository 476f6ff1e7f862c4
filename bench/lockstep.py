"""Round trips in lockstep. As a program, it is the bare peer of the ping-pong."""

import socket
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import rclpy
from programs import PATIENCE_S, PROGRAM, free_port, running, scene_file
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from vdsim_ros.msg import VehicleCommand, VehicleState

from vdsim_ros import Command
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

_WARM_UP_S = 1.0


def _scene(**keys: Any) -> AbstractContextManager[Path]:
    return scene_file(
        {"agents": [{"id": 0, "name": "ego", "spawn": {"vx": 10}}], "time_scale": 0, **keys}
    )


def _rate(answer: Callable[[], float], seconds: float) -> float:
    """`answer` deals with one state, and returns how many steps have been taken."""

    def steps_after(span_s: float) -> tuple[float, float]:
        end = time.monotonic() + span_s
        while True:
            steps = answer()
            if (now := time.monotonic()) >= end:
                return steps, now

    deadline = time.monotonic() + PATIENCE_S
    while not answer():
        if time.monotonic() > deadline:
            raise TimeoutError("the peer stayed silent")
    (first, began), (last, ended) = steps_after(_WARM_UP_S), steps_after(seconds)
    return (last - first) / (ended - began)


def _pedal(speed: float) -> float:
    return min(max(0.5 * (12 - speed), 0.0), 1.0)


def _over_topics(seconds: float) -> float:
    """With rclpy's default executor, and whole messages in both directions."""
    node, executor, stamps = rclpy.create_node("controller"), SingleThreadedExecutor(), [0.0]
    commands = node.create_publisher(VehicleCommand, "/ego/cmd", 1)

    def on_state(state: VehicleState) -> None:
        commands.publish(VehicleCommand(header=state.header, steer=0.02, throttle=_pedal(state.vx)))
        stamps[0] = state.header.stamp.sec + state.header.stamp.nanosec * 1e-9

    def answer() -> float:
        executor.spin_once(timeout_sec=0.2)
        return stamps[0] / 0.005

    node.create_subscription(VehicleState, "/ego/state", on_state, 1)
    executor.add_node(node)
    rate = _rate(answer, seconds)
    executor.shutdown()
    node.destroy_node()
    return rate


def ping_pong_rate(seconds: float) -> float:
    """The same controller against a bare rclpy node."""
    with running([sys.executable, __file__]):
        return _over_topics(seconds)


def topic_rate(seconds: float) -> float:
    """Over `state` and `cmd`."""
    with _scene() as file, running([*PROGRAM, "up", f"scene:={file}", "lockstep:=1", "udp:=0"]):
        return _over_topics(seconds)


def udp_rate(seconds: float, *, through_bridge: bool) -> float:
    """Or else in `realtime`."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(PATIENCE_S)
        port, own = free_port(), {"port": link.getsockname()[1]}

        def answer() -> float:
            packet = decode_state(link.recv(512))
            command = Command(0.02, _pedal(packet.state.vx))
            link.sendto(encode_cmd(command, 0, 0, packet.timestamp), ("127.0.0.1", port))
            return packet.timestamp / 0.005

        channels = [{"listen": {"port": port}}, {"source": "0.state", "to": [own]}]
        with _scene(comms={"channels": channels}) as file:
            bridged, alone = (
                ["up", f"scene:={file}", "lockstep:=1"],
                ["realtime", f"--scene={file}", "--lockstep"],
            )
            with running([*PROGRAM, *(bridged if through_bridge else alone)]):
                return _rate(answer, seconds)


def _bounce() -> None:
    rclpy.init()
    node, state = rclpy.create_node("bouncer"), VehicleState()
    states = node.create_publisher(VehicleState, "/ego/state", 1)

    def on_command(command: VehicleCommand) -> None:
        stamp = state.header.stamp
        if command.header.stamp == stamp:
            stamp.sec, stamp.nanosec = divmod(stamp.sec * 10**9 + stamp.nanosec + 5_000_000, 10**9)
            states.publish(state)

    node.create_subscription(VehicleCommand, "/ego/cmd", on_command, 1)
    node.create_timer(0.5, lambda: states.publish(state))
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    _bounce()
