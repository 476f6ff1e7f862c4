"""The sim node's lines in /diagnostics. `doctor` reads them too."""

from collections.abc import Collection

from vdsim_ros.messages.diagnostics import ERROR, OK, WARN, Status
from vdsim_ros.scene.model import Agent
from vdsim_ros.sim.live.loop import LiveLoop


def sim_statuses(loop: LiveLoop, bridges: Collection[str], no_services: str | None) -> list[Status]:
    """`bridges` are those that it still waits for, and `no_services` is why it has none."""
    diverged = loop.sim.diverged
    physics = f"diverged: {', '.join(diverged)}" if diverged else "sound"
    return [
        _pacing(loop, bridges),
        _failsafe(loop),
        _commands(loop),
        _command_gaps(loop),
        Status("physics", ERROR if diverged else OK, physics, {}),
        Status("services", WARN if no_services else OK, no_services or "served", {}),
        *filter(None, _profile_statuses(loop)),
    ]


def _pacing(loop: LiveLoop, bridges: Collection[str]) -> Status:
    pace = "running slow" if loop.running_slow else "running" if loop.may_step() else "paused"
    late = loop.lockstep.late() if loop.lockstep and loop.may_step() else ""
    if bridges:
        pace = f"waiting for {', '.join(sorted(bridges))}"
    elif loop.is_change_waiting:
        pace += "; a spawn or an edit waits for its kernels"
    elif late:
        pace = f"lockstep waits for {late}"
    figures = {
        "real_time_factor": f"{loop.real_time_factor:.3f}",
        "time_scale": loop.time_scale,
        "sim_time": loop.sim.time,
        "paused": not loop.may_step(),
        "awaited": late,
    }
    return Status("pacing", WARN if loop.running_slow else OK, pace, figures)


def _failsafe(loop: LiveLoop) -> Status:
    held = loop.failsafe.active
    causes = {name: "commands stopped" if was else "no command yet" for name, was in held.items()}
    message = f"braking {', '.join(held)}" if held else "inactive"
    return Status("failsafe", WARN if held else OK, message, causes)


def _commands(loop: LiveLoop) -> Status:
    silent = [] if loop.lockstep else loop.failsafe.never_commanded
    message = f"none yet for {', '.join(silent)}" if silent else "arriving"
    return Status("commands", OK, message, dict.fromkeys(silent, "no command yet"))


def _command_gaps(loop: LiveLoop) -> Status:
    gaps = {
        name: f"a command came after {lapse.gap_s:.2f} s, and the timeout is {lapse.timeout_s:g} s"
        for name, lapse in loop.failsafe.lapses.items()
    }
    return Status("command rate", WARN if gaps else OK, "too slow" if gaps else "sound", gaps)


def _profile_statuses(loop: LiveLoop) -> list[Status | None]:
    by_profile: dict[str, list[Agent]] = {}
    for agent in loop.sim.scene.agents:
        by_profile.setdefault(agent.profile.name, []).append(agent)
    return [agents[0].profile.status(loop, agents) for _, agents in sorted(by_profile.items())]
