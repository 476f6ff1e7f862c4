"""The levels against each other, and each against itself at a shorter substep."""

from collections.abc import Iterator
from math import dist, sin

from validation.rig import TIRE_LEVELS, Check, car, record, run, start
from vdsim_ros import Command, SpeedCommand

SUBSTEPS_MS = (2, 1, 0.5, 0.25, 0.125)


def _with_hardpoints(level: str, speed: float) -> dict[str, object]:
    return car(level, vx=speed) | {"vehicle": {"blueprint": "sedan_l3"}}


def gentle_cornering() -> Iterator[Check]:
    """The sedan with its hardpoints and camber thrust at about 2 m/s^2, against L2."""
    levels = TIRE_LEVELS[1:]
    for speed, steer in ((10, 0.056), (20, 0.015)):
        sim = start(
            (_with_hardpoints(level, speed) for level in levels), SpeedCommand(speed, steer)
        )
        planar, *sprung = run(sim, 8)
        for level, state in zip(levels[1:], sprung, strict=True):
            for case, unit, measure in (
                ("Yaw rate", "rad/s", lambda s: s.yaw_rate),
                ("Lateral acceleration", "m/s²", lambda s: s.ay),
                ("Load on the outer wheels", "N", lambda s: s.Fz[1] + s.Fz[3]),
            ):
                yield Check(
                    f"{case} at {speed} m/s", level, unit, measure(state), measure(planar), 0.05
                )


def convergence() -> dict[str, list[float]]:
    """By level, how far the end of a 4 s slalom moves [m] when each substep is halved."""
    ends = []
    for substep_ms in SUBSTEPS_MS:
        solver = {"dt": 0.01, "max_substep_dt": substep_ms / 1e3, "max_substeps": 100}
        sim = start((_with_hardpoints(level, 20) for level in TIRE_LEVELS), sim=solver)
        log = record(sim, 4, lambda t: Command(steer=0.05 * sin(2.5 * t), throttle=0.2))
        ends.append(list(zip(log["x"][-1], log["y"][-1], strict=True)))
    return {
        level: [dist(ends[k][index], ends[k + 1][index]) for k in range(len(ends) - 1)]
        for index, level in enumerate(TIRE_LEVELS)
    }
