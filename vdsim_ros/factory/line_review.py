"""Throughput, bottleneck and balance of a line, in exact arithmetic and apart from the physics."""

from fractions import Fraction
from math import ceil
from typing import NamedTuple

from vdsim_ros.formats.bar_chart import WIDE_PX, Bar, bar_chart
from vdsim_ros.scene.factory.line import Line

_COLORS = {
    "within the target": "#3b7dc4",
    "step": "#3b7dc4",
    "too slow": "#e8a33d",
    "bottleneck": "#c62828",
}


class StepReview(NamedTuple):
    """A step. `cycle` is its time over its stations, and `utilisation` that over the line's."""

    name: str
    time: float
    stations: int
    cycle: float
    utilisation: float
    stations_needed: int | None


class Review(NamedTuple):
    """A line's figures, with times in seconds. Without a target cycle, the last four are None.

    `fewest_stations` holds if work can be shared out freely, and `stations_needed` if steps stay.
    """

    name: str
    steps: list[StepReview]
    cycle: float
    throughput_per_hour: float
    bottleneck: list[str]
    balance_efficiency: float
    stations: int
    target_cycle: float | None
    meets_target: bool | None
    fewest_stations: int | None
    stations_needed: int | None


def review(line: Line) -> Review:
    """Reviews a line. Decimals count as written, so that 0.1 + 0.2 fits a target of 0.3."""
    times = [Fraction(repr(step.time)) for step in line.steps]
    target = Fraction(repr(line.target_cycle)) if line.target_cycle else None
    cycles = [time / step.stations for time, step in zip(times, line.steps, strict=True)]
    cycle, stations = max(cycles), sum(step.stations for step in line.steps)
    steps = []
    for number, (step, time, own) in enumerate(zip(line.steps, times, cycles, strict=True), 1):
        name, needed = step.name or f"step {number}", ceil(time / target) if target else None
        figures = (float(own), float(own / cycle), needed)
        steps.append(StepReview(name, step.time, step.stations, *figures))
    return Review(
        name=line.name,
        steps=steps,
        cycle=float(cycle),
        throughput_per_hour=float(3600 / cycle),
        bottleneck=[step.name for step, own in zip(steps, cycles, strict=True) if own == cycle],
        balance_efficiency=float(sum(times) / (stations * cycle)),
        stations=stations,
        target_cycle=line.target_cycle,
        meets_target=cycle <= target if target else None,
        fewest_stations=ceil(sum(times) / target) if target else None,
        stations_needed=sum(step.stations_needed or 0 for step in steps) if target else None,
    )


def findings(found: Review) -> list[tuple[str, str]]:
    """The review's findings for people to read, each with its subject."""
    efficiency = 100 * found.balance_efficiency
    lines = [
        ("Throughput", f"{found.throughput_per_hour:.1f} an hour, one every {found.cycle:.4g} s"),
        ("Bottleneck", ", ".join(found.bottleneck)),
        ("Balance efficiency", f"{efficiency:.1f} %, over {found.stations} stations"),
    ]
    if target := found.target_cycle:
        fewest = f"{found.fewest_stations} if work can be shared out freely"
        lines.append(("Target cycle", f"{target:g} s, {'met' if found.meets_target else 'MISSED'}"))
        lines.append(("Fewest stations", f"{fewest}; {found.stations_needed} with these steps"))
    return lines


def line_chart(found: Review, width: int = WIDE_PX) -> str:
    """Each step's cycle against the target, as SVG."""
    bars, target = [], found.target_cycle
    for step in found.steps:
        note = f"{step.cycle:.4g} s" + f" = {step.time:g} / {step.stations}" * (step.stations > 1)
        bars.append(Bar(step.name, [(0.0, step.cycle, _kind_of(step))], note))
    end = 1.05 * max(found.cycle, target or 0.0)
    limit = (target, f"target {target:g} s") if target else None
    return bar_chart(bars, _COLORS, "seconds for each piece", end, limit, width)


def _kind_of(step: StepReview) -> str:
    if step.utilisation == 1:
        return "bottleneck"
    if step.stations_needed is None:
        return "step"
    return "too slow" if step.stations_needed > step.stations else "within the target"
