"""One line of /diagnostics, described without ROS."""

from collections.abc import Mapping
from typing import NamedTuple

# The levels of diagnostic_msgs/DiagnosticStatus.
OK, WARN, ERROR = b"\x00", b"\x01", b"\x02"


class Status(NamedTuple):
    """One line of a node's diagnostics."""

    name: str
    level: bytes
    message: str
    values: Mapping[str, object]
