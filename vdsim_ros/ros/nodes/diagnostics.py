"""Publishes a node's /diagnostics."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue

from vdsim_ros.core.drops import DropCounter
from vdsim_ros.core.state import NS_PER_S
from vdsim_ros.messages.diagnostics import OK, WARN, Status
from vdsim_ros.messages.types import DIAGNOSTICS_TYPE
from vdsim_ros.ros.nodes.node import create_publisher, publish

_PERIOD_S = 1.0


class Diagnostics:
    """Publishes a node's statuses once per second of wall time."""

    def __init__(
        self, node: Any, statuses: Callable[[], Iterable[Status]], drops: DropCounter | None
    ) -> None:
        self._node_name = node.get_name()
        self._publisher = create_publisher(node, DIAGNOSTICS_TYPE, "/diagnostics", 10)
        self._statuses = statuses
        self._drops = drops
        self._dropped = 0
        self._due = 0.0

    def publish_if_due(self, stamp_ns: int) -> bool:
        if (now := time.monotonic()) < self._due:
            return False
        self._due = now + _PERIOD_S
        message = DiagnosticArray()
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, NS_PER_S)
        message.status = [
            DiagnosticStatus(
                name=f"{self._node_name}: {status.name}",
                hardware_id="vdsim_ros",
                level=status.level,
                message=status.message,
                values=[KeyValue(key=k, value=str(v)) for k, v in status.values.items()],
            )
            for status in (*self._statuses(), *self._drop_status())
        ]
        publish(self._publisher, message)
        return True

    def _drop_status(self) -> list[Status]:
        """Warns for as long as the count rises."""
        if self._drops is None:
            return []
        counts = self._drops.by_name()
        total, before = sum(counts.values()), self._dropped
        self._dropped = total
        level = WARN if total > before else OK
        return [Status("dropped commands", level, f"{total} dropped", {"dropped": total, **counts})]
