"""Drives a car in a circle over VDS1 UDP, with no ROS. Ctrl-C stops it."""

import argparse
import contextlib
import socket
import time

from vdsim_ros import Command
from vdsim_ros.wire.vds1 import PacketError, decode_state, encode_cmd

PEDAL_PER_MPS = 0.5


def drive(
    link: socket.socket, simulator: tuple[str, int], vehicle_id: int, speed: float, steer: float
) -> None:
    """Answers each STATE with a CMD."""
    # 0 restarts the simulator's numbering, which an earlier client may have left high.
    seq = 0
    next_line = 0.0
    while True:
        try:
            packet = decode_state(link.recv(512))
        except PacketError:
            continue
        except TimeoutError:
            # In single-port mode, a command is also what subscribes us to the state.
            # Its timestamp answers no state, so that a run in lockstep is not changed by it.
            link.sendto(encode_cmd(Command(brake=0.3), vehicle_id, timestamp=-1.0), simulator)
            continue
        if packet.vehicle_id not in (vehicle_id, None):
            continue
        state = packet.state
        pedal = PEDAL_PER_MPS * (speed - state.vx)
        command = Command(steer=steer, throttle=min(max(pedal, 0.0), 0.5), brake=max(-pedal, 0.0))
        link.sendto(encode_cmd(command, vehicle_id, seq, packet.timestamp), simulator)
        seq += 1
        if time.monotonic() >= next_line:
            next_line = time.monotonic() + 1.0
            print(
                f"x {state.x:7.1f} m   y {state.y:7.1f} m   speed {state.vx:5.1f} m/s", flush=True
            )


def main() -> None:
    """Runs until interrupted."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--id", type=int, default=0, help="the agent's id")
    parser.add_argument("--cmd-port", type=int, default=6901, help="where the simulator listens")
    parser.add_argument(
        "--state-port", type=int, help="where a channel sends STATE; none in single-port mode"
    )
    parser.add_argument("--speed", type=float, default=7.0, help="m/s")
    parser.add_argument("--steer", type=float, default=0.2, help="rad; positive turns left")
    arguments = parser.parse_args()
    # With no arguments, the ports are those of the figure8 scene.
    state_port = arguments.state_port or (6902 if arguments.cmd_port == 6901 else 0)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        try:
            link.bind(("127.0.0.1", state_port))
        except OSError as error:
            parser.exit(1, f"Cannot listen on UDP port {state_port}: {error.strerror}\n")
        link.settimeout(0.1)
        print("Waiting for STATE packets", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            drive(
                link,
                ("127.0.0.1", arguments.cmd_port),
                arguments.id,
                arguments.speed,
                arguments.steer,
            )


if __name__ == "__main__":
    main()
