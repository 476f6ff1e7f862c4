"""The paced loop that the sim node and `realtime` share."""

import logging
import time
from math import inf
from typing import Protocol

from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.sim.failsafe import Failsafe
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.sim.time_scale_file import TimeScaleFile

log = logging.getLogger(__name__)

_MAX_CATCH_UP_S = 0.1
_REPEAT_S = 0.1
_FILE_POLL_S = 0.02
_RATE_WINDOW_S = 1.0
_SLOW_REPORT_S = 30.0


class Door(Protocol):
    """What connects the loop to the outside."""

    def is_ready(self) -> bool:
        """Whether time may start."""

    def begin(self) -> None:
        """Once, just before the first step."""

    def receive(self) -> None:
        """Hands waiting commands to `LiveLoop.command`, in bounded time."""

    def publish(self, *, stepped: bool) -> None:
        """Sends the present state: after a step, or again while time stands."""


class LiveLoop:
    """Steps at `time_scale` times real time. Another thread may set that, and `paused`."""

    def __init__(
        self, sim: Simulation, *, paused: bool = False, scale_is_given: bool = False
    ) -> None:
        """With `scale_is_given`, a `time_scale` file that is already there waits for a change."""
        self.sim = sim
        self.paused = paused
        self.time_scale = sim.scene.timing.time_scale
        self.failsafe = Failsafe(sim)
        self.real_time_factor = 0.0
        self.running_slow = False
        self._file = TimeScaleFile(sim.scene.file) if sim.scene.file else None
        if self._file and scale_is_given:
            self._file.poll()
        self._next_poll = -inf
        self._window = (time.monotonic(), sim.time)
        self._fell_behind = False
        self._next_slow_report = -inf

    def command(self, agent_id: int, command: AnyCommand, sender: str) -> None:
        if self.sim.set_input(agent_id, command, sender):
            self.failsafe.note(agent_id, command)

    def run(self, door: Door, stop: StopRequest) -> None:
        """Returns at `t_end`, or when a stop is requested."""
        timing = self.sim.scene.timing
        last_step = timing.steps_to_reach(timing.t_end) if timing.t_end else inf
        while not (stop or door.is_ready()):
            self._stand(door, _REPEAT_S, wake_early=True)
        self.failsafe.start()
        stepped_at, scale, begun = time.monotonic(), self.time_scale, False
        self._window = (stepped_at, self.sim.time)
        while not stop and self.sim.steps < last_step:
            now = time.monotonic()
            self._keep_house(now)
            if scale != self.time_scale:
                # Time waited at the old pace is no backlog at the new one.
                stepped_at, scale = now, self.time_scale
            due = stepped_at + (timing.dt / scale if scale else 0.0)
            if self.paused or due - now > _REPEAT_S:
                self._stand(door, _REPEAT_S)
                stepped_at = time.monotonic() if self.paused else stepped_at
                continue
            if due > now:
                time.sleep(due - now)
            elif not scale:
                due = now
            elif now - due > _MAX_CATCH_UP_S:
                due, self._fell_behind = now - _MAX_CATCH_UP_S, True
            stepped_at = due
            if not begun:
                door.begin()
                begun = True
            door.receive()
            self.failsafe.check()
            self.sim.step()
            door.publish(stepped=True)

    def _stand(self, door: Door, seconds: float, *, wake_early: bool = False) -> None:
        door.receive()
        door.publish(stepped=False)
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0 and not (wake_early and door.is_ready()):
            time.sleep(min(left, seconds / 10) if wake_early else left)

    def _keep_house(self, now: float) -> None:
        if self._file and now >= self._next_poll:
            self._next_poll = now + _FILE_POLL_S
            if (scale := self._file.poll()) is not None:
                self.time_scale = scale
                log.info("Time scale %g, from %s", scale, self._file.path)
        wall_start, sim_start = self._window
        if now - wall_start < _RATE_WINDOW_S:
            return
        self.real_time_factor = (self.sim.time - sim_start) / (now - wall_start)
        self.running_slow, self._fell_behind = self._fell_behind, False
        self._window = (now, self.sim.time)
        if self.running_slow and now >= self._next_slow_report:
            self._next_slow_report = now + _SLOW_REPORT_S
            log.warning(
                "Running slow: %.2f times real time, where %g was asked. No step is skipped",
                *(self.real_time_factor, self.time_scale),
            )
