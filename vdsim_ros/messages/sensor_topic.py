"""How a sensor's samples become the messages of one topic."""

import reprlib
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.math.geodesy import Georeference
from vdsim_ros.messages.topic import Message, Render

Fields = dict[str, Any]


class SensorSource(NamedTuple):
    """What a running simulation gives to the topics of one sensor."""

    frame: str
    # From a stamp, a function that gives the sample which is the latest now, however late it runs.
    latest: Callable[[int], Callable[[], Any]]
    earth: Georeference
    channels: Floats = np.zeros(0)  # a live view of the sample of a SignalSensor
    wheel_joints: Sequence[str] = ()


@dataclass(frozen=True)
class SensorTopic:
    """One topic of a sensor. The simulator fills in the message's header, if it has one."""

    type: str
    """The message's type, such as `sensor_msgs/msg/Range`."""
    fields: Callable[[Any], Fields]
    """Gives the message's fields from a sample. A nested message is a dict; the rest are zero."""
    frame: str = ""
    """The suffix of one of the sensor's `frames`, for a header that names that one."""
    in_world: bool = False
    """Whether the header names the world's frame instead."""
    size_bytes: int = 0
    """The greatest size of a large message, for which DDS then gets shared memory."""

    def renderer(self, source: SensorSource) -> Render:
        """Internal: the sample is measured only when the message's bytes are needed."""
        from vdsim_ros.messages.template import serialise, stamped, typestore

        if not (definition := typestore(self.type).fielddefs.get(self.type)):
            problem = "which is no standard message, such as sensor_msgs/msg/Range"
            raise SceneError(f"{source.frame} publishes {self.type}, {problem}")
        has_header = "header" in dict(definition[1])

        def encoded(head: Fields, fields: Fields) -> bytes:
            try:
                return serialise(self.type, head | fields)
            except (TypeError, ValueError, AttributeError, OverflowError, struct.error) as error:
                problem = f"cannot make a {self.type} of {reprlib.repr(fields)}: {error}"
                raise RunError(f"the sensor {source.frame} {problem}") from error

        def render(stamp_ns: int) -> Message:
            read = source.latest(stamp_ns)
            head = {"header": stamped(source.frame, stamp_ns)} if has_header else {}
            return lambda: encoded(head, self.fields(read()))

        return render

    def condition(self, source: SensorSource) -> Callable[[], bool] | None:  # noqa: ARG002
        """Internal: the topic's `when`, if it does not go out with every sample."""
        return None
