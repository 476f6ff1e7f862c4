"""A forward speed and a yaw rate, as a topic."""

from collections.abc import Callable

import numpy as np

from vdsim_ros.messages.template import Template, header, slots
from vdsim_ros.messages.topic import Topic
from vdsim_ros.messages.types import TWIST_TYPES


def twist_topic(
    frame: str, twist: Callable[[], tuple[float, float]], when: Callable[[], bool] | None = None
) -> Topic:
    """A stamped `cmd_vel`, whose two numbers `twist` gives."""
    values, (linear, angular) = np.zeros(2), slots([0, 1])
    fields = {"header": header(frame), "twist": ({"x": linear}, {"z": angular})}
    template = Template(TWIST_TYPES["stamped"], fields, values)

    def render(stamp_ns: int) -> bytes:
        values[:] = twist()
        return template.render(stamp_ns)

    return Topic("cmd_vel", TWIST_TYPES["stamped"], render, when=when)
