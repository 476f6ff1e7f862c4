"""The checks of a scene that need physics."""

import importlib.util
from collections.abc import Iterator

from vdsim_ros.agents.car.dynamics.linkage import LinkageError, alignment_tables
from vdsim_ros.agents.car.dynamics.masses import sprung_body
from vdsim_ros.agents.car.dynamics.stability import lag_length, substep_limit
from vdsim_ros.core.contact import Contact
from vdsim_ros.core.errors import missing_extra
from vdsim_ros.core.kinds import SYSTEMS
from vdsim_ros.core.limits import MAX_OVERLAPPING_CARS
from vdsim_ros.core.state import GRAVITY, NS_PER_S
from vdsim_ros.scene.agents.amr import STEP_NS, Amr
from vdsim_ros.scene.agents.drive import drive_limits, overload
from vdsim_ros.scene.model import Agent, Scene, Timing
from vdsim_ros.scene.size import check_size
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.world.geometry.overlap import overlapping_spawns

# Real tires stay well within these, in wheel radii.
_LONGEST_LAG = 5.0
_DEEPEST_SINK = 0.2
_RADIUS_RATIO = 1.2
_FASTEST_AMR = 10.0


def check_physics(scene: Scene) -> list[str]:
    """Returns warnings. Raises SceneError for a car that cannot be stepped soundly."""
    check_size(scene)
    warnings = scene.no_fix_warnings()
    for name in scene.settings:
        SYSTEMS[name].check(scene)
    for agent in scene.agents:
        if scene.timing.lockstep and not agent.internal:
            _check_lockstep(agent, scene.timing)
        if agent.amr:
            warnings += _check_amr(agent, agent.amr, scene.ground)
            continue
        if agent.is_sprung:
            _check_suspension(agent)
        longest, cause = substep_limit(agent, scene.timing.integrator)
        if scene.timing.substep_s > longest:
            raise agent.error(
                f"a substep of {scene.timing.substep_s:.3g} s is too long for this car's {cause}, "
                f"which need {longest:.3g} s or less; lower sim.max_substep_dt or raise "
                "sim.max_substeps"
            )
        warnings += _check_ground(agent, scene.ground)
        warnings += [str(agent.error(doubt)) for doubt in dict(_tire_doubts(agent)).values()]
    for count, (agent, other) in enumerate(
        overlapping_spawns([a for a in scene.agents if not a.amr]), 1
    ):
        if count > MAX_OVERLAPPING_CARS:
            raise agent.error(
                f"over {MAX_OVERLAPPING_CARS:,} cars start inside others; give each a spawn"
            )
        warnings.append(
            str(agent.error(f"starts overlapping {other.label}; cars pass through each other"))
        )
    return warnings


def check_spawns(scene: Scene, contacts: list[Contact]) -> list[str]:
    """From the contacts at time 0. Raises SceneError for an AMR's, which would hurl it away."""
    agents, warnings = {agent.name: agent for agent in scene.agents}, []
    for contact in (contact for contact in contacts if contact.agent in agents):
        agent = agents[contact.agent]
        other = agents[contact.other] if contact.kind == "agent" else None
        if agent.amr or (other and other.amr):
            problem = contact.as_overlap(other.label if other else None)
            raise agent.error(f"starts {problem}; move its spawn")
        if not other:
            warnings.append(str(agent.error(f"starts touching '{contact.other}'")))
    return warnings


def _check_lockstep(agent: Agent, timing: Timing) -> None:
    if not agent.profile.supports_lockstep:
        raise agent.error(
            f"the {agent.profile.name} profile cannot run in lockstep, because its stack runs on "
            "timers and answers no state; leave lockstep out, or pause and use /sim/step_simulation"
        )
    if agent.amr and timing.control_steps * timing.dt_ns < STEP_NS:
        most = f"{NS_PER_S / STEP_NS:g} Hz"
        raise agent.error(
            f"an AMR has a new state at {most}; lockstep needs sim.control_rate of at most that"
        )


def _check_amr(agent: Agent, amr: Amr, ground: Ground) -> Iterator[str]:
    if not importlib.util.find_spec("mujoco"):
        raise agent.error(missing_extra("an AMR", "mujoco", "factory"))
    if not ground.is_level:
        raise agent.error("an AMR needs flat ground, without grade, bank, terrain or stunt")
    limits = drive_limits(amr, ground.mu)
    if limits.top_speed > _FASTEST_AMR:
        problem = (
            f"gives a top speed of {limits.top_speed:.3g} m/s, and the limit is {_FASTEST_AMR:g}"
        )
        raise agent.error(problem, "motor_rpm")
    rim_speed = abs(agent.spawn.vx) + abs(agent.spawn.yaw_rate) * amr.params.wheel_separation / 2
    # A robot that drives flat out is a little faster now and then.
    if rim_speed > 1.02 * limits.top_speed:
        raise agent.error(f"expected a spawn speed of at most its {limits.top_speed:.3g} m/s")
    if reason := overload(amr, limits):
        yield str(agent.error(f"overloaded: {reason}"))
    if limits.braking > limits.cargo_accel:
        braking = f"it brakes at up to {limits.braking:.2f} m/s^2"
        yield str(
            agent.error(f"{braking}, and its cargo slides or tips from {limits.cargo_accel:.2f}")
        )


def _check_suspension(agent: Agent) -> None:
    car = agent.vehicle.params
    for wheel, carried in zip(car.unsprung_mass, car.corner_masses, strict=True):
        if not 0 < wheel < carried:
            problem = (
                f"{agent.level} needs more than 0 and less than the {carried:.4g} kg on the wheel"
            )
            raise agent.error(f"{problem}; found {wheel:g}", "unsprung_mass")
    if (of_body := sprung_body(car).inertia[2]) <= 0:
        least = car.inertia_diag[2] - of_body
        problem = f"expected a yaw inertia above the {least:.4g} kg m^2 of the wheels alone"
        raise agent.error(problem, "inertia_diag")
    for key, points in zip(("front_chassis", "rear_chassis"), agent.hardpoints, strict=True):
        try:
            if points:
                alignment_tables(points, steered=key == "front_chassis")
        except LinkageError as error:
            raise agent.error(str(error), key) from None


def _tire_doubts(agent: Agent) -> Iterator[tuple[str, str]]:
    """By key, what suggests that a tire is meant for another size of vehicle."""
    car = agent.vehicle.params
    radius = car.wheel_radius_nominal
    for wheel, tire in enumerate(agent.vehicle.tires if agent.level != "K" else ()):
        if (lag := lag_length(agent, wheel)) > _LONGEST_LAG * radius:
            yield "lag", f"a tire's force lags by {lag:.2g} m of rolling; raise its lugre.sigma0"
        load = car.corner_masses[wheel] * GRAVITY
        sink = load / tire.tire_vertical_stiffness
        if agent.is_sprung and sink > _DEEPEST_SINK * radius:
            yield "sink", f"a tire sinks {sink:.2g} m at rest; raise its tire_vertical_stiffness"
        if tire.tir and not 1 / _RADIUS_RATIO < tire.tir.UNLOADED_RADIUS / radius < _RADIUS_RATIO:
            stated = f"a tire's UNLOADED_RADIUS is {tire.tir.UNLOADED_RADIUS:g} m"
            yield "radius", f"{stated}, but it rolls at wheel_radius_nominal, {radius:g} m"
        if (c := tire.tir) and (load < c.FZMIN or 0 < c.FZMAX < load):
            key, side = ("FZMIN", "below") if load < c.FZMIN else ("FZMAX", "above")
            limit = f"{side} its {key} of {getattr(c, key):g} N"
            yield key, f"a tire carries {load:.0f} N at rest, {limit}; its forces are extrapolated"


def _check_ground(agent: Agent, ground: Ground) -> Iterator[str]:
    if ground.stunt and ground.shape == "loop":
        if agent.level != "L5":
            raise agent.error(f"a loop needs 'level: L5', found {agent.level}")
        centre, reach = ground.stunt.center_x, ground.stunt.radius_m / 2
        if abs(agent.spawn.x - centre) > reach:
            floor = f"x from {centre - reach:g} to {centre + reach:g}"
            raise agent.error(
                f"expected a spawn on the loop's floor, {floor}; found {agent.spawn.x:g}"
            )
    if ground.shape == "ramp" and not agent.is_sprung:
        yield str(agent.error(f"{agent.level} cannot leave the ground; it jumps from L3 up"))
    if agent.level == "L4" and not any(agent.hardpoints):
        yield str(agent.error("L4 equals L3 without the parts front_chassis and rear_chassis"))
