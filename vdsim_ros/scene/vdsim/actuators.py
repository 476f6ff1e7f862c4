"""The keys of an actuator part: what lies between a command and the wheels."""

from typing import Annotated

from vdsim_ros.formats.schema import (
    ASCENDING,
    AtKeyError,
    NotNegative,
    Number,
    Positive,
    Schema,
    bounded,
    key,
)

DeadTime = Annotated[float, bounded(ge=0, le=10)]


class Channel(Schema):
    """The stages between a command and its effect, in order. Each is off by default.

    The signal is an angle in radians for the steering, and from 0 to 1 for a pedal.
    """

    dead_zone: Annotated[float, bounded(ge=0, lt=1)] = key(
        0.0, "1", "A pedal gives 0 up to this, and then rises to 1. No effect on the steering."
    )
    dead_time_s: DeadTime = key(0.0, "s", "A delay, interpolated between steps.")
    backlash: NotNegative = key(0.0, "rad or 1", "The full width of the play.")
    tau_s: NotNegative = key(0.0, "s", "The time constant of a first-order lag.")
    rate_limit: NotNegative = key(0.0, "rad/s or 1/s", "The fastest change; 0 for any.")
    out_min: Number = key(-1e12, "rad or 1", "The least output.")
    out_max: Number = key(1e12, "rad or 1", "The greatest output.")

    def check_keys(self) -> None:
        if self.out_max < self.out_min:
            raise AtKeyError("out_max", f"expected at least out_min, {self.out_min:g}")


class ServoFriction(Schema):
    """A steering servo's LuGre friction. It leaves a dead band of `Ts` / `servo_kp`."""

    sigma0: Positive = key(1e4, "N m/rad", "The bristle's stiffness.")
    sigma1: NotNegative = key(100.0, "N m s/rad", "The bristle's damping.")
    sigma2: NotNegative = key(0.4, "N m s/rad", "The viscous friction.")
    Tc: Positive = key(1.0, "N m", "The Coulomb torque, while it moves.")
    Ts: Positive = key(1.6, "N m", "The static torque, at rest.")
    ws: Positive = key(0.05, "rad/s", "The speed over which `Ts` fades to `Tc`.")


class SteerChannel(Channel):
    """The steering's stages. With `friction`, a PD servo takes the place of the lag."""

    friction: ServoFriction | None = key(
        None, "", "Selects the servo. `{}` takes the defaults, whose dead band is 0.027 rad."
    )
    inertia: Positive = key(0.02, "kg m^2", "The inertia that the servo moves.")
    servo_kp: Positive = key(60.0, "N m/rad", "The servo's proportional gain.")
    servo_kd: NotNegative = key(6.0, "N m s/rad", "The servo's derivative gain.")


class BrakeHeat(Schema):
    """Brake fade: dT/dt = `heat_coeff` · brake · speed − `cool_coeff` · (T − `T_ambient`)."""

    heat_coeff: NotNegative = key(0.0, "K/m", "The heating per metre at full brake.")
    cool_coeff: NotNegative = key(0.0, "1/s", "The rate of cooling.")
    T_ambient: Number = key(40.0, "°C", "The air's temperature, and the brakes' at first.")
    mu_T_temp: Annotated[tuple[Number, ...], ASCENDING] = key(
        (), "°C", "The rising temperatures of the fade table."
    )
    mu_T_scale: tuple[NotNegative, ...] = key((), "1", "The brake's factor at each of them.")

    def check_keys(self) -> None:
        if len(self.mu_T_scale) != len(self.mu_T_temp):
            wanted = f"{len(self.mu_T_temp)} values, one for each of mu_T_temp"
            raise AtKeyError("mu_T_scale", f"expected {wanted}, found {len(self.mu_T_scale)}")


class BrakeChannel(Channel):
    """The brake's stages, after which it may fade."""

    thermal: BrakeHeat | None = key(None, "", "Makes the brakes fade as they heat up.")


class Actuators(Schema):
    """What lies between the commands and the wheels. The state's `*_applied` show the outputs."""

    steer: SteerChannel = key(SteerChannel.model_construct(), "", "The steering's stages.")
    throttle: Channel = key(Channel.model_construct(), "", "The throttle's stages.")
    brake: BrakeChannel = key(BrakeChannel.model_construct(), "", "The brake's stages.")
