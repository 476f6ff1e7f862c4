"""The arguments of `up` and of the launch file, which are also the nodes' parameters."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from ipaddress import IPv4Address
from math import inf
from pathlib import Path
from typing import Any

from vdsim_ros.core.errors import SceneError, suggestion

_TRUTH = dict.fromkeys(("true", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "0", "no", "off"), False
)


def _within(kind: Callable[[str], Any], low: float, beyond: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        if not low <= (value := kind(text)) < beyond:
            raise ValueError
        return value

    return parse


def _folder(text: str) -> str:
    if text.lower() in ("true", "false"):
        raise ValueError
    return text


# How to read a value, and what is expected of it.
_TEXT = (str, "text")
_FOLDER = (_folder, "the name of a folder")
_FLAG = (lambda text: _TRUTH[text.lower()], "true or false")
_AMOUNT = (_within(float, 0, inf), "a number of at least 0")
_SEED = (_within(int, 0, 2**63), "a whole number of at least 0")
_PORT = (_within(int, 1, 2**16), "a port from 1 to 65535")
_IP = (lambda text: str(IPv4Address(text)), "a dotted IPv4 address")

ARGUMENTS: dict[str, tuple[tuple[Callable[[str], Any], str], str]] = {
    "scene": (_TEXT, "A scene file, or the name of a shipped scene"),
    "time_scale": (_AMOUNT, "1 is real time, 0 as fast as possible. Default: the scene's"),
    "t_end": (_AMOUNT, "Stop at this simulation time [s]; 0 never. Default: the scene's"),
    "seed": (_SEED, "Seeds the sensor noise. Default: the scene's"),
    "paused": (_FLAG, "Start with time standing still"),
    "lockstep": (_FLAG, "Wait for each external agent's answer to each state"),
    "udp": (_FLAG, "Start the UDP bridges. Default: true, unless run.mode is api"),
    "listen_ip": (_IP, "Takes UDP commands from whoever can reach this address"),
    "cmd_port": (_PORT, "Single-port mode: where commands arrive. Default: 7001"),
    "state_ip": (_IP, "Single-port mode: where state goes. Default: 127.0.0.1"),
    "state_port": (_PORT, "Single-port mode: where state goes. Default: 7002"),
    "record": (_FOLDER, "Record an MCAP bag into this new or empty folder"),
    "out": (_FOLDER, "Write the files of `vdsim-ros run` into this new or empty folder"),
    "rviz": (_FLAG, "Start rviz2"),
    "view": (_FLAG, "Serve the browser view"),
    "view_port": (_PORT, "The view's port. Default: 8080, or the next that is free"),
    "view_ip": (_IP, "The address on which the view listens"),
    "view_dir": (_FOLDER, "The one folder in which the view saves scenes"),
    "map_path": (_TEXT, "An Autoware map's folder, whose projection GNSS then follows"),
    "vehicle_model": (_TEXT, "For the autoware profile: a vehicle's name, or its config folder"),
    "sensor_model": (_TEXT, "For the autoware profile: a sensor kit's name, or its config folder"),
}
_OF_THE_SCENE = ("scene", "lockstep", "map_path", "vehicle_model", "sensor_model")
SIM_PARAMETERS = (*_OF_THE_SCENE, "time_scale", "t_end", "seed", "paused", "record", "out")
CHANGEABLE = ("time_scale", "paused")
BRIDGE_PARAMETERS = (*_OF_THE_SCENE, "listen_ip", "cmd_port", "state_ip", "state_port")
VIEW_PARAMETERS = ("view_port", "view_ip", "view_dir")
NODE_PARAMETERS = {
    "sim": (*SIM_PARAMETERS, "bridges"),
    "vds1_bridge": BRIDGE_PARAMETERS,
    "nmea_bridge": BRIDGE_PARAMETERS,
    "view": VIEW_PARAMETERS,
}
# What `vdsim-ros run` calls these.
_OF_RUN = {"duration": "t_end", "bag": "record"}


@dataclass(frozen=True)
class Options:
    """None leaves a value to the scene or to its default."""

    scene: str = "figure8"
    time_scale: float | None = None
    t_end: float | None = None
    seed: int | None = None
    paused: bool = False
    lockstep: bool = False
    udp: bool | None = None
    listen_ip: str | None = None
    cmd_port: int | None = None
    state_ip: str | None = None
    state_port: int | None = None
    record: str | None = None
    out: str | None = None
    rviz: bool = False
    view: bool = False
    view_port: int | None = None
    view_ip: str = "127.0.0.1"
    view_dir: str = "scenes"
    map_path: str | None = None
    vehicle_model: str | None = None
    sensor_model: str | None = None


def parse_options(texts: Mapping[str, str]) -> Options:
    """An empty value counts as not given. Raises SceneError."""
    values = {}
    for name, text in texts.items():
        if name not in ARGUMENTS:
            hint = (
                suggestion(_OF_RUN.get(name, name), ARGUMENTS)
                or f"; the arguments are {', '.join(ARGUMENTS)}"
            )
            raise SceneError(f"unknown argument{hint}", key=name)
        if text:
            values[name] = _parsed(name, text, *ARGUMENTS[name][0])
    return Options(**values)


def whole_path(text: str) -> Path:
    """An argument's path, with `~` expanded, which a shell leaves alone after `:=`."""
    return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111


def parse_flag(name: str, text: str) -> bool:
    """Raises SceneError."""
    return bool(_parsed(name, text, *_FLAG))


def _parsed(name: str, text: str, parse: Callable[[str], Any], expected: str) -> Any:
    try:
        return parse(text)
    except (KeyError, ValueError):
        raise SceneError(f"expected {expected}, found '{text}'", key=name) from None


def parse_assignments(words: Iterable[str]) -> Options:
    """From `name:=value` words."""
    texts = {}
    for word in words:
        name, separator, texts[name] = word.partition(":=")
        if not separator:
            example = word.lstrip("-").replace("=", ":=", 1) if "=" in word else f"scene:={word}"
            raise SceneError(f"expected name:=value, such as {example}; found '{word}'")
    return parse_options(texts)
