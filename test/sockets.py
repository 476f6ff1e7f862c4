"""Loopback UDP for tests, and waiting for conditions."""

import itertools
import socket
import time
from collections import deque
from contextlib import suppress

# Far above any real wait, the first compilation included.
PATIENCE_S = 120
# Below DDS's ports and the ephemeral range, from which any starting process takes some.
_ports = itertools.cycle(range(2000, 6800))
_claims = deque(maxlen=200)


def wait_until(condition, between=lambda: time.sleep(0.005)):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        between()
    return result


class Port:
    """A socket on a free loopback port, or on the given one."""

    def __init__(self, number=0):
        self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self.socket.bind(("127.0.0.1", number))
        except OSError:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE_S)
        self.number = self.socket.getsockname()[1]
        self.address = {"ip": "127.0.0.1", "port": self.number}

    def send(self, datagram, port):
        self.socket.sendto(datagram, ("127.0.0.1", port))

    def read(self):
        return self.socket.recv(2048)

    def drain(self):
        datagrams = []
        self.socket.setblocking(False)
        with suppress(BlockingIOError):
            while True:
                datagrams.append(self.read())
        self.socket.settimeout(PATIENCE_S)
        return datagrams

    def __del__(self):
        self.socket.close()


def free_port():
    """For a process that binds it later. No other test gets it meanwhile."""
    while True:
        number = next(_ports)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0vdsim_ros/test/port/{number}")
            socket.create_server(("127.0.0.1", number)).close()
            Port(number)
        except OSError:
            claim.close()
        else:
            _claims.append(claim)
            return number


def is_free(number):
    try:
        return bool(Port(number))
    except OSError:
        return False
