"""What an AMR can do at its load, in closed form. `check` prints it, and its pilot drives by it."""

from math import inf, pi
from typing import NamedTuple

from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.agents.amr import Amr


class DriveLimits(NamedTuple):
    """SI units. `cargo_accel` is the most at which the cargo neither slides nor tips."""

    top_speed: float
    drive_force: float
    rolling_force: float
    accel: float
    braking: float
    stopping_distance: float  # from the top speed
    braking_limit: str  # "motors" or "traction"
    cargo_accel: float


def drive_limits(amr: Amr, floor_mu: float) -> DriveLimits:
    """For cargo that stays in place."""
    p, cargo = amr.params, amr.cargo
    top_speed = p.motor_rpm / p.gear_ratio * 2 * pi * p.wheel_radius / 60
    force = 2 * p.motor_torque * p.gear_ratio * p.efficiency / p.wheel_radius
    mass = p.mass + amr.payload_kg
    rolling = p.rolling_resistance * mass * GRAVITY
    # Two solid discs add the mass of one.
    moving_mass = mass + p.wheel_mass
    cargo_x, _, cargo_z = cargo.center_of_mass if cargo else (0.0, 0.0, 0.0)
    cg_x = (p.mass * p.cg[0] + amr.payload_kg * cargo_x) / mass
    cg_z = (p.mass * p.cg[2] + amr.payload_kg * (amr.cargo_centre[2] + cargo_z)) / mass
    mu = p.wheel_friction * floor_mu

    def traction(lean: float) -> float:
        """The caster that stops it from pitching takes that load off the driven wheels."""
        if mu * cg_z < -lean:
            return mu * GRAVITY * (p.caster_x + lean) / (p.caster_x - mu * cg_z)
        return mu * GRAVITY * (p.caster_x - lean) / (p.caster_x + mu * cg_z)

    by_motors = (force + rolling) / moving_mass
    braking = min(by_motors, traction(cg_x))
    cargo_accel = inf
    if cargo:
        foot = min(cargo.size[0], p.length) / 2 - abs(cargo_x)
        cargo_accel = GRAVITY * min(cargo.friction, foot / (cargo.size[2] / 2 + cargo_z))
    return DriveLimits(
        top_speed=top_speed,
        drive_force=force,
        rolling_force=rolling,
        accel=max(min((force - rolling) / moving_mass, traction(-cg_x)), 0.0),
        braking=braking,
        stopping_distance=top_speed**2 / (2 * braking) if braking else inf,
        braking_limit="motors" if braking == by_motors else "traction",
        cargo_accel=cargo_accel,
    )


def turn_accel_per_accel(amr: Amr) -> float:
    """The yaw acceleration from the wheels' force that would give 1 m/s^2, were both to push."""
    p, cargo = amr.params, amr.cargo
    inertia = p.mass * ((p.length**2 + p.width**2) / 12 + p.cg[0] ** 2 + p.cg[1] ** 2)
    if cargo:
        x, y, _ = cargo.center_of_mass
        inertia += cargo.mass * ((cargo.size[0] ** 2 + cargo.size[1] ** 2) / 12 + x * x + y * y)
    return (p.mass + amr.payload_kg) * p.wheel_separation / 2 / inertia


def overload(amr: Amr, limits: DriveLimits) -> str:
    """Why it cannot, or may not, drive with its load; or nothing."""
    if limits.drive_force <= limits.rolling_force:
        return (
            f"its drive force of {limits.drive_force:.3g} N does not overcome "
            f"{limits.rolling_force:.3g} N of rolling resistance"
        )
    if amr.params.rated_payload_kg is not None and amr.payload_kg > amr.params.rated_payload_kg:
        return f"it carries {amr.payload_kg:g} kg and is rated for {amr.params.rated_payload_kg:g}"
    return ""
