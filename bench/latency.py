"""How soon a UDP client sees its own command in the state."""

import random
import select
import socket
import time

from programs import PATIENCE_S, PROGRAM, free_port, running, scene_file

from vdsim_ros import Command
from vdsim_ros.wire.vds1 import decode_state, encode_cmd

_WARM_UP = 100


def steps_to_show(rate: int, count: int, *, through_bridge: bool) -> list[int]:
    """For commands sent at any moment of a step: the STATEs up to the first that shows each."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(PATIENCE_S)
        port, dice = free_port(), random.Random(1)

        def trial(steer: float) -> int:
            time.sleep(dice.random() / rate)
            while select.select([link], [], [], 0)[0]:
                link.recv(512)
            link.sendto(encode_cmd(Command(steer), 0), ("127.0.0.1", port))
            steps = 1
            while abs(decode_state(link.recv(512)).state.steer_applied - steer) > 1e-6:
                steps += 1
            return steps

        channels = [
            {"listen": {"port": port}},
            {"source": "0.state", "to": [{"port": link.getsockname()[1]}]},
        ]
        with scene_file(
            {"rate": rate, "agents": [{"id": 0}], "comms": {"channels": channels}}
        ) as file:
            words = ["up", f"scene:={file}"] if through_bridge else ["realtime", f"--scene={file}"]
            with running([*PROGRAM, *words]):
                for _ in range(rate):
                    link.recv(512)
                return [trial((k % 100 + 1) / 1000) for k in range(_WARM_UP + count)][_WARM_UP:]
