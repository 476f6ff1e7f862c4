"""A node's topics and services, described without ROS."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# Holds the steps of a loop that catches up, for readers that must miss none.
DEEP = 100
# A message's bytes, or work that gives the same bytes whenever and on whichever thread it is done.
Message = bytes | Callable[[], bytes]
# From a stamp in nanoseconds.
Render = Callable[[int], Message]


@dataclass(frozen=True)
class Topic:
    """A published topic. It is reliable and keep-last, which suits best-effort readers too."""

    name: str
    type: str
    render: Render | None
    """From a stamp in nanoseconds to the message's bytes, as `serialise` gives them."""
    every_steps: int = 1
    sensor_row: int | None = None
    """If set, the topic goes out when this row of the sensor table takes a sample."""
    subject: Callable[[], object] | None = None
    """If set, it goes out at first and when this gives another object, at most `every_steps`."""
    constant: bool = False
    """Whether that object stays the same until agents come or go."""
    when: Callable[[], bool] | None = None
    """If set, it goes out only while this is true."""
    events: Callable[[], Sequence[Render]] | None = None
    """In place of `render`: a message for each thing that happened in the last step."""
    latched: bool = False
    """Kept for readers that join later."""
    refreshed: bool = False
    """A latched topic that is sent again now and then, for readers that forget."""
    repeats: bool = False
    """Sent again while time stands still."""
    depth: int = 10
    ignores_agents: bool = False
    """A topic with a subject that is not sent again when agents come or go."""


class Input(NamedTuple):
    """A subscription, whose messages go to `handle`. Of several `types`, the newest publisher's."""

    name: str
    types: tuple[str, ...]
    handle: Callable[[Any], object]
    reliable: bool = True
    """Best effort matches every publisher, but may lose what is sent once."""
    depth: int = 1


class Service(NamedTuple):
    """A service, whose `handle` takes a request and returns the fields of the response."""

    name: str
    type: str
    handle: Callable[[Any], dict[str, Any]]


def constant_topic(name: str, message_type: str, render: Render, subject: object) -> Topic:
    """Latched, and sent once for each subject."""
    return Topic(
        name, message_type, render, subject=lambda: subject, constant=True, latched=True, depth=1
    )


def bytes_of(message: Message) -> bytes:
    """Does the work, if there is any."""
    return message if isinstance(message, bytes) else message()
