"""Manual driving. A thread repeats the command, so that a busy view does not brake the car."""

import threading
import time
from dataclasses import asdict
from typing import Any

from vdsim_ros.core.commands import FAILSAFE_COMMAND, Command, TwistCommand
from vdsim_ros.messages.template import stamped
from vdsim_ros.messages.types import TWIST_TYPES, VEHICLE_COMMAND_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import topic_name
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.link import Outlet

_PERIOD_S = 0.02
# The topics are best effort.
_LAST_REPEATS = 3


class Driver:
    """It falls silent when its page closes. In a scene without a failsafe, it brakes first."""

    def __init__(self, context: ViewContext, agent: Agent) -> None:
        self._context, self._client = context, context.page.client
        profile, timeout_s = agent.profile, context.scene.timing.cmd_timeout
        self._has_failsafe = not profile.holds_commands if timeout_s is None else timeout_s > 0
        self._is_bare = profile.cmd_vel == "twist"
        twist = TWIST_TYPES["twist" if self._is_bare else "stamped"]
        leaf, kind = ("cmd_vel", twist) if agent.amr else ("cmd", VEHICLE_COMMAND_TYPE)
        self._outlet = Outlet(context.link, topic_name(agent, leaf), kind)
        self._last = TwistCommand(0.0, 0.0) if agent.amr else FAILSAFE_COMMAND
        self.command: Command | TwistCommand = self._last
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._repeat, daemon=True)
        self._thread.start()

    @property
    def is_driving(self) -> bool:
        return self._thread.is_alive()

    def belongs_to(self, client: object) -> bool:
        return self.is_driving and client is self._client

    def end(self) -> None:
        self._ended.set()
        self._thread.join()
        self._outlet.close()

    def _repeat(self) -> None:
        while not self._ended.wait(_PERIOD_S) and self._client in self._context.page.clients:
            self._outlet.send(**self._fields(self.command))
        for _ in range(0 if self._has_failsafe else _LAST_REPEATS):
            self._outlet.send(**self._fields(self._last))
            time.sleep(_PERIOD_S)

    def _fields(self, command: Command | TwistCommand) -> dict[str, Any]:
        header = stamped("", self._context.fleet.stamp_ns or 0)
        if isinstance(command, Command):
            return {"header": header, **asdict(command)}
        twist = {"linear": (command.linear, 0.0, 0.0), "angular": (0.0, 0.0, command.angular)}
        return twist if self._is_bare else {"header": header, "twist": twist}
