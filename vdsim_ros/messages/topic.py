"""A node's topics and services, described without ROS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

STRING_TYPE, TF_TYPE = "std_msgs/msg/String", "tf2_msgs/msg/TFMessage"
# Holds the steps of a loop that catches up, for readers that must miss none.
DEEP = 100
# A message's bytes, or work that gives the same bytes whenever and on whichever thread it is done.
Message = bytes | Callable[[], bytes]
# From a stamp in nanoseconds.
Render = Callable[[int], Message]


@dataclass(frozen=True)
class Topic:
    """Every topic is reliable and keep-last, which suits reliable and best-effort readers."""

    name: str
    type: str
    render: Render | None
    every_steps: int = 1
    # If set, the topic goes out when this row of the sensor table takes a sample.
    sensor_row: int | None = None
    # If set, it goes out at first, and again when this gives another object, but not more often
    # than `every_steps`.
    subject: Callable[[], object] | None = None
    # Whether that object stays the same until agents come or go.
    constant: bool = False
    # If set, it goes out only while this is true.
    when: Callable[[], bool] | None = None
    # In place of `render`: a message for each thing that happened in the last step.
    events: Callable[[], Sequence[Render]] | None = None
    # Kept for readers that join later.
    latched: bool = False
    # A latched topic that is sent again now and then, for readers that forget.
    refreshed: bool = False
    # Sent again while time stands still.
    repeats: bool = False
    depth: int = 10


class Input(NamedTuple):
    """A subscription. With several `types`, it takes that of its newest publisher."""

    name: str
    types: tuple[str, ...]
    handle: Callable[[Any], object]  # gets the message
    # Best effort matches every publisher, but may lose what is sent once.
    reliable: bool = True
    depth: int = 1


class Service(NamedTuple):
    """A service that is answered between two steps."""

    name: str
    type: str
    handle: Callable[[Any], dict[str, Any]]  # from the request to the response's fields


def constant_topic(name: str, message_type: str, render: Render, subject: object) -> Topic:
    """Latched, and sent once for each subject."""
    return Topic(
        name, message_type, render, subject=lambda: subject, constant=True, latched=True, depth=1
    )


def bytes_of(message: Message) -> bytes:
    """Does the work, if there is any."""
    return message if isinstance(message, bytes) else message()
