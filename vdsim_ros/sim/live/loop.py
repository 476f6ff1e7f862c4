"""The paced loop that the sim node and `realtime` share."""

import logging
import time
from collections.abc import Callable
from math import inf
from typing import Protocol

from vdsim_ros.core.commands import AnyCommand, SpeedCommand, TwistCommand
from vdsim_ros.core.drops import Drop
from vdsim_ros.core.stopping import StopRequest
from vdsim_ros.sim.live.failsafe import Failsafe
from vdsim_ros.sim.live.lockstep import Lockstep
from vdsim_ros.sim.live.time_scale_file import TimeScaleFile
from vdsim_ros.sim.simulation import Simulation

log = logging.getLogger(__name__)

_MAX_CATCH_UP_S = 0.1
_REPEAT_S = 0.1
# While time stands, the loop looks again after this share of the time that it has waited.
_NAP_SHARE, _LONGEST_NAP_S, _LONGEST_PAUSED_NAP_S = 0.05, 0.005, 0.025
_FILE_POLL_S = 0.02
_RATE_WINDOW_S = 1.0
_SLOW_REPORT_S = 30.0


class Frontend(Protocol):
    """What connects the loop to the outside."""

    def is_ready(self) -> bool:
        """Whether time may start."""

    def begin(self) -> None:
        """Just before the first step, and before the first after a reset."""

    def receive(self) -> None:
        """Hands waiting commands to `LiveLoop.command`, in bounded time."""

    def publish(self, *, stepped: bool) -> None:
        """Sends the present state: after a step, or again while time stands."""


class LiveLoop:
    """Steps at `time_scale` times real time. Another thread may set that, and pause it."""

    def __init__(
        self, sim: Simulation, *, paused: bool = False, scale_is_given: bool = False
    ) -> None:
        """With `scale_is_given`, a `time_scale` file that is already there waits for a change."""
        self.sim = sim
        self.paused = paused
        self.time_scale = sim.scene.timing.time_scale
        # To be taken while paused, as fast as they go.
        self.steps_owed = 0
        # Whether a pause has come since those steps were asked for.
        self.is_interrupted = False
        # Whether a requested change has yet to be made, such as a spawn whose kernels compile.
        self.is_change_waiting = False
        self.quitting = False
        self.state_resets = 0
        self.failsafe = Failsafe(sim)
        self.lockstep = Lockstep(sim) if sim.scene.timing.lockstep else None
        self.real_time_factor = 0.0
        self.running_slow = False
        self._file = TimeScaleFile(sim.scene.file) if sim.scene.file else None
        if self._file and scale_is_given:
            self._file.poll()
        self._begun = False
        self._next_poll = self._next_repeat = -inf
        self._window = (time.monotonic(), sim.time)
        self._fell_behind = False
        self._next_slow_report = -inf

    def command(
        self, agent_id: int, command: AnyCommand, sender: str, stamp_ns: int | None
    ) -> None:
        """Hands an agent a command. Its stamp matters only in lockstep."""
        if not isinstance(command, self.sim.agent(agent_id).model.commands):
            self.sim.drops.add(Drop.NOT_TAKEN, sender)
        elif self.lockstep:
            self.lockstep.answer(agent_id, command, sender, stamp_ns)
        elif self.sim.set_input(agent_id, command, sender):
            self.failsafe.note(agent_id, is_speed=isinstance(command, SpeedCommand | TwistCommand))

    def set_paused(self, *, paused: bool) -> None:
        """A pause also ends the steps that are owed."""
        self.paused, self.is_interrupted = paused, paused

    def reset(self, *, time: bool, state: bool, added: bool) -> None:
        before_ns = self.sim.time_ns
        self.sim.reset(time=time, state=state, added=added)
        self.failsafe.shift(self.sim.time_ns - before_ns)
        wall_start, sim_start = self._window
        self._window = (wall_start, sim_start + self.sim.time - before_ns * 1e-9)
        if state:
            self.failsafe.forget()
            self.state_resets += 1
        if time or state:
            self._begun = False
        if self.lockstep and time:
            self.lockstep.ask_anew()
        self.note_change(*(agent.id for agent in self.sim.scene.agents if state and not time))

    def note_change(self, *placed: int) -> None:
        """Something has come, gone or been moved. `placed` are the agents that start anew."""
        self._next_repeat = -inf
        self.failsafe.follow_agents()
        if self.lockstep:
            for agent_id in placed:
                self.lockstep.excuse(agent_id)

    def run(self, frontend: Frontend, stop: StopRequest) -> None:
        """Returns at `t_end`, or when a stop is requested."""
        timing = self.sim.scene.timing
        last_step = timing.steps_to_reach(timing.t_end) if timing.t_end else inf
        self._wait(frontend, stop, frontend.is_ready)
        self.failsafe.follow_agents()
        stepped_at, scale = time.monotonic(), self.time_scale
        self._window = (stepped_at, self.sim.time)
        while not (stop or self.quitting) and self.sim.steps < last_step:
            now = time.monotonic()
            self._track_pace(now)
            if scale != self.time_scale:
                # Time waited at the old pace is no backlog at the new one.
                stepped_at, scale = now, self.time_scale
            due = stepped_at + timing.dt / scale if scale and not self.paused else now
            if not self.may_step():
                self._wait(frontend, stop, self.may_step)
                stepped_at = time.monotonic()
                continue
            if due - now > _REPEAT_S:
                self._wait_until(frontend, stop, now + _REPEAT_S)
                continue
            if due > now:
                time.sleep(due - now)
            elif now - due > _MAX_CATCH_UP_S:
                due, self._fell_behind = now - _MAX_CATCH_UP_S, not self.lockstep
            stepped_at = due
            self._step(frontend, stop)

    def _step(self, frontend: Frontend, stop: StopRequest) -> None:
        """Takes one step, unless what arrives first has paused or reset the run."""
        if not self._begun:
            self._begun, self._next_repeat = True, time.monotonic() + _REPEAT_S
            frontend.begin()

        def is_interrupted() -> bool:
            return self.quitting or not (self._begun and self.may_step())

        self._wait(frontend, stop, lambda: not self._is_held() or is_interrupted())
        if is_interrupted() or self._is_held():
            return
        lockstep = self.lockstep
        if self.paused:
            # The wall clock has no say in a step that was asked for.
            self.steps_owed = max(self.steps_owed - 1, 0)
        else:
            self.failsafe.check()
        if lockstep:
            lockstep.obey()
        self.sim.step()
        if lockstep:
            lockstep.ask_anew()
        frontend.publish(stepped=True)
        self._next_repeat = time.monotonic() + _REPEAT_S

    def may_step(self) -> bool:
        return not self.paused or (self.steps_owed > 0 and not self.is_interrupted)

    def _is_held(self) -> bool:
        """Steps that a client decides on wait for its changes too, so that its run repeats."""
        if self.lockstep:
            return self.is_change_waiting or bool(self.lockstep.awaited)
        return self.is_change_waiting and self.paused

    def _wait_until(self, frontend: Frontend, stop: StopRequest, until: float) -> None:
        self._wait(frontend, stop, lambda: time.monotonic() >= until)

    def _wait(self, frontend: Frontend, stop: StopRequest, is_over: Callable[[], bool]) -> None:
        began = time.monotonic()
        frontend.receive()
        while not (stop or self.quitting or is_over()):
            if (now := time.monotonic()) >= self._next_repeat:
                self._next_repeat = now + _REPEAT_S
                self._track_pace(now)
                frontend.publish(stepped=False)
                if self.lockstep and self.may_step():
                    self.lockstep.report_if_late()
            longest_s = _LONGEST_NAP_S if self.may_step() else _LONGEST_PAUSED_NAP_S
            time.sleep(min((now - began) * _NAP_SHARE, longest_s))
            frontend.receive()

    def _track_pace(self, now: float) -> None:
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
