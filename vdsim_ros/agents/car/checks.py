"""Whether a car can be stepped soundly, and what suggests that its parts do not belong together."""

from collections.abc import Iterator

from vdsim_ros.agents.car.dynamics.linkage import LinkageError, alignment_tables
from vdsim_ros.agents.car.dynamics.masses import sprung_body
from vdsim_ros.agents.car.dynamics.stability import lag_length, substep_limit
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.model import Agent, Scene

# Real tires stay well within these, in wheel radii.
_LONGEST_LAG = 5.0
_DEEPEST_SINK = 0.2
_RADIUS_RATIO = 1.2


def check_car(agent: Agent[Car], scene: Scene) -> Iterator[str]:
    """Yields doubts. Raises SceneError."""
    car, ground, timing = agent.model, scene.ground, scene.timing
    if car.is_sprung:
        _check_suspension(agent)
    longest, cause = substep_limit(car, timing.integrator)
    if timing.substep_s > longest:
        raise agent.error(
            f"a substep of {timing.substep_s:.3g} s is too long for this car's {cause}, which "
            f"need {longest:.3g} s or less; lower sim.max_substep_dt or raise sim.max_substeps"
        )
    if ground.stunt and ground.shape == "loop":
        if car.level != "L5":
            raise agent.error(f"a loop needs 'level: L5', found {car.level}")
        x, centre, reach = agent.spawn.x, ground.stunt.center_x, ground.stunt.radius_m / 2
        if abs(x - centre) > reach:
            floor = f"x from {centre - reach:g} to {centre + reach:g}"
            raise agent.error(f"expected a spawn on the loop's floor, {floor}; found {x:g}")
    if ground.shape == "ramp" and not car.is_sprung:
        yield f"{car.level} cannot leave the ground; it jumps from L3 up"
    if car.level == "L4" and not any(car.hardpoints):
        yield "L4 equals L3 without the parts front_chassis and rear_chassis"
    yield from dict(_tire_doubts(car)).values()


def _check_suspension(agent: Agent[Car]) -> None:
    car, level = agent.model.params, agent.model.level
    for wheel, carried in zip(car.unsprung_mass, car.corner_masses, strict=True):
        if not 0 < wheel < carried:
            problem = f"{level} needs more than 0 and less than the {carried:.4g} kg on the wheel"
            raise agent.error(f"{problem}; found {wheel:g}", "unsprung_mass")
    if (of_body := sprung_body(car).inertia[2]) <= 0:
        least = car.inertia_diag[2] - of_body
        problem = f"expected a yaw inertia above the {least:.4g} kg m^2 of the wheels alone"
        raise agent.error(problem, "inertia_diag")
    for key, points in zip(("front_chassis", "rear_chassis"), agent.model.hardpoints, strict=True):
        try:
            if points:
                alignment_tables(points, steered=key == "front_chassis")
        except LinkageError as error:
            raise agent.error(str(error), key) from None


def _tire_doubts(car: Car) -> Iterator[tuple[str, str]]:
    """By key, what suggests that a tire is meant for another size of vehicle."""
    radius = car.params.wheel_radius_nominal
    for wheel, tire in enumerate(car.tires if car.level != "K" else ()):
        if (lag := lag_length(car, wheel)) > _LONGEST_LAG * radius:
            yield "lag", f"a tire's force lags by {lag:.2g} m of rolling; raise its lugre.sigma0"
        load = car.params.corner_masses[wheel] * GRAVITY
        sink = load / tire.tire_vertical_stiffness
        if car.is_sprung and sink > _DEEPEST_SINK * radius:
            yield "sink", f"a tire sinks {sink:.2g} m at rest; raise its tire_vertical_stiffness"
        if tire.tir and not 1 / _RADIUS_RATIO < tire.tir.UNLOADED_RADIUS / radius < _RADIUS_RATIO:
            stated = f"a tire's UNLOADED_RADIUS is {tire.tir.UNLOADED_RADIUS:g} m"
            yield "radius", f"{stated}, but it rolls at wheel_radius_nominal, {radius:g} m"
        if (c := tire.tir) and (load < c.FZMIN or 0 < c.FZMAX < load):
            key, side = ("FZMIN", "below") if load < c.FZMIN else ("FZMAX", "above")
            limit = f"{side} its {key} of {getattr(c, key):g} N"
            yield key, f"a tire carries {load:.0f} N at rest, {limit}; its forces are extrapolated"
