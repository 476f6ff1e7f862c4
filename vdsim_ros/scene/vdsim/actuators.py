"""The keys of an actuator part: what lies between a command and the wheels."""

from typing import Annotated

from pydantic import model_validator

from vdsim_ros.formats.schema import (
    ASCENDING,
    NO_BOOL,
    AtKeyError,
    NotNegative,
    Number,
    Positive,
    Schema,
    bounded,
)

DeadTime = Annotated[float, bounded(ge=0, le=10), NO_BOOL]


class Channel(Schema):
    """One chain. Every stage is off by default."""

    dead_zone: Annotated[float, bounded(ge=0, lt=1), NO_BOOL] = 0.0
    dead_time_s: DeadTime = 0.0
    backlash: NotNegative = 0.0
    tau_s: NotNegative = 0.0
    rate_limit: NotNegative = 0.0
    out_min: Number = -1e12
    out_max: Number = 1e12

    @model_validator(mode="after")
    def _has_a_range(self) -> "Channel":
        if self.out_max < self.out_min:
            raise AtKeyError("out_max", f"expected at least out_min, {self.out_min:g}")
        return self


class ServoFriction(Schema):
    """LuGre friction: Coulomb torque `Tc`, and `Ts` at rest, fading at the rate `ws`."""

    sigma0: Positive = 1e4
    sigma1: NotNegative = 100.0
    sigma2: NotNegative = 0.4
    Tc: Positive = 1.0
    Ts: Positive = 1.6
    ws: Positive = 0.05


class SteerChannel(Channel):
    """With `friction`, a servo takes the place of the lag."""

    friction: ServoFriction | None = None
    inertia: Positive = 0.02
    servo_kp: Positive = 60.0
    servo_kd: NotNegative = 6.0


class BrakeHeat(Schema):
    """Fade. `mu_T_scale` scales the brake at each temperature of `mu_T_temp`."""

    heat_coeff: NotNegative = 0.0
    cool_coeff: NotNegative = 0.0
    T_ambient: Number = 40.0
    mu_T_temp: Annotated[tuple[Number, ...], ASCENDING] = ()
    mu_T_scale: tuple[NotNegative, ...] = ()

    @model_validator(mode="after")
    def _is_a_table(self) -> "BrakeHeat":
        if len(self.mu_T_scale) != len(self.mu_T_temp):
            wanted = f"{len(self.mu_T_temp)} values, one for each of mu_T_temp"
            raise AtKeyError("mu_T_scale", f"expected {wanted}, found {len(self.mu_T_scale)}")
        return self


class BrakeChannel(Channel):
    """With `thermal`, the brakes fade."""

    thermal: BrakeHeat | None = None


class Actuators(Schema):
    """The three chains."""

    steer: SteerChannel = SteerChannel.model_construct()
    throttle: Channel = Channel.model_construct()
    brake: BrakeChannel = BrakeChannel.model_construct()
