"""One published topic, described without ROS."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    """Every topic is reliable and keep-last, which suits reliable and best-effort readers."""

    name: str
    type: str
    render: Callable[[int], bytes]  # from a stamp in nanoseconds
    every_steps: int = 1
    # If set, the topic goes out when this row of the sensor table takes a sample.
    sensor_row: int | None = None
    # Sent once, and kept for readers that join later.
    latched: bool = False
    # A latched topic that is sent again now and then, for readers that forget.
    refreshed: bool = False
    # Sent again while time stands still.
    repeats: bool = False
    depth: int = 10
