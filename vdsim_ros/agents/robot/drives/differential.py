"""Two driven wheels on one axle, between two casters: what they can do, in closed form."""

from math import inf, pi, tan
from typing import TYPE_CHECKING, NamedTuple

from vdsim_ros.core.commands import AnyCommand, Command, SpeedCommand, TwistCommand
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.agents.shapes import Wheel, tire_width

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.model import Amr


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


class DifferentialDrive(NamedTuple):
    """A robot's drive, at its load. `check` prints its limits, and the navigator drives by them."""

    amr: "Amr"

    @property
    def wheels(self) -> tuple[Wheel, ...]:
        p = self.amr.params
        y, radius = p.wheel_separation / 2, p.wheel_radius
        size = (radius, tire_width(p.width, p.wheel_separation, radius))
        return Wheel("left", (0.0, y, radius), *size), Wheel("right", (0.0, -y, radius), *size)

    @property
    def top_speed(self) -> float:
        p = self.amr.params
        return p.motor_rpm / p.gear_ratio * 2 * pi * p.wheel_radius / 60

    def rim_speed(self, linear: float, angular: float) -> float:
        """The speed of the faster wheel at this twist."""
        return abs(linear) + abs(angular) * self.amr.params.wheel_separation / 2

    def twist(self, command: AnyCommand) -> tuple[float, float]:
        """A VDS1 client has only pedals and a steering angle, so those mean something too."""
        if isinstance(command, TwistCommand):
            return command.linear, command.angular
        if isinstance(command, SpeedCommand):
            steer = min(max(command.steer, -1.5), 1.5)
            return command.speed, command.speed * tan(steer) / self.amr.params.length
        assert isinstance(command, Command)
        throttle, brake = (min(max(pedal, 0.0), 1.0) for pedal in (command.throttle, command.brake))
        share = 0.0 if command.handbrake else 1.0 - brake
        direction = (command.gear > 0) * 1.0 - (command.gear < 0)
        return share * throttle * direction * self.top_speed, share * command.steer

    def limits(self, floor_mu: float) -> DriveLimits:
        """For cargo that stays in place."""
        amr, p, cargo = self.amr, self.amr.params, self.amr.cargo
        force = 2 * p.motor_torque * p.gear_ratio * p.efficiency / p.wheel_radius
        mass = p.mass + amr.payload_kg
        rolling = p.rolling_resistance * mass * GRAVITY
        # Two solid discs add the mass of one.
        moving_mass = mass + p.wheel_mass
        cargo_x, _, cargo_z = cargo.center_of_mass if cargo else (0.0, 0.0, 0.0)
        box_z = amr.cargo_box.centre[2] if amr.cargo_box else 0.0
        cg_x = (p.mass * p.cg[0] + amr.payload_kg * cargo_x) / mass
        cg_z = (p.mass * p.cg[2] + amr.payload_kg * (box_z + cargo_z)) / mass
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
            top_speed=self.top_speed,
            drive_force=force,
            rolling_force=rolling,
            accel=max(min((force - rolling) / moving_mass, traction(-cg_x)), 0.0),
            braking=braking,
            stopping_distance=self.top_speed**2 / (2 * braking) if braking else inf,
            braking_limit="motors" if braking == by_motors else "traction",
            cargo_accel=cargo_accel,
        )

    @property
    def turn_accel_per_accel(self) -> float:
        """The yaw acceleration from the wheels' force that would give 1 m/s^2, if both pushed."""
        p, cargo = self.amr.params, self.amr.cargo
        inertia = p.mass * ((p.length**2 + p.width**2) / 12 + p.cg[0] ** 2 + p.cg[1] ** 2)
        if cargo:
            (x, y, _), (length, width, _) = cargo.center_of_mass, cargo.size
            inertia += cargo.mass * ((length**2 + width**2) / 12 + x * x + y * y)
        return (p.mass + self.amr.payload_kg) * p.wheel_separation / 2 / inertia
