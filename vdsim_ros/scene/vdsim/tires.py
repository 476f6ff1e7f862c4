"""The parameters of a tire, under VDSim's names and defaults."""

from math import atan, exp, sin
from typing import Annotated

from vdsim_ros.formats.schema import (
    NO_EFFECT,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    Text,
    bounded,
    key,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.tir import Coefficients, largest_load, read_coefficients, read_tir
from vdsim_ros.scene.files.finder import Finder

Shape = Annotated[float, bounded(gt=0, le=3)]
Curvature = Annotated[float, bounded(ge=-100, le=1)]
MIN_LOAD_FACTOR = 0.3


class LuGre(Schema):
    """The bristles between the tire and the road, which give it its lag and hold it at rest."""

    enabled: bool = key(True, "", "Whether the bristles have this stiffness and damping.")
    sigma0: Positive = key(9e4, "N/m", "The bristles' stiffness.")
    sigma1: NotNegative = key(0.0, "N s/m", "Their damping; 0 for critical with `m_eff`.")
    sigma2: NotNegative = key(75.0, "N s/m", "Further damping, which is added to `sigma1`.")
    m_eff: Positive = key(40.0, "kg", "The mass for which a `sigma1` of 0 is critical.")


class Belt(Schema):
    """The carcass's give: a spring in series with LuGre's bristles, if those are on."""

    enabled: bool = key(False, "", "Whether the carcass gives.")
    sigma_lat: Positive = key(0.5, "m", "The distance over which a side force builds up.")
    sigma_long: Positive = key(0.5, "m", "The same for a longitudinal force.")


class TireParams(Schema):
    """A tire: a steady force law, behind bristles that give it its lag.

    `mf96` is F = D μ Fz sin(C atan(B s − E (B s − atan(B s)))) of the slip s. `mf2002` takes its
    curves, grip, trail and camber thrust from the .tir file, and the other keys hold for every
    backend. At K, only `rolling_resistance` acts.
    """

    backend: Annotated[str, OneOf("mf96", "linear", "mf2002", "magic_formula")] = key(
        "mf96",
        "",
        "The force law: the Magic Formula `mf96`; `linear`, up to the ellipse of that formula's "
        "peaks; or `mf2002`, also called `magic_formula`, the Magic Formula 5.2 of a .tir file.",
    )
    tir_path: Text = key("", "", "The .tir file of `mf2002`.")
    tir: Coefficients | None = key(None, "", "Coefficients that win over the file's.")
    B_long: Positive = key(10.0, "1", "The longitudinal stiffness factor.")
    C_long: Shape = key(1.65, "1", "The longitudinal shape factor.")
    D_long: Positive = key(1.0, "1", "The longitudinal peak factor.")
    E_long: Curvature = key(0.97, "1", "The longitudinal curvature factor.")
    B_lat: Positive = key(8.0, "1/rad", "The lateral stiffness factor.")
    C_lat: Shape = key(1.3, "1", "The lateral shape factor.")
    D_lat: Positive = key(1.0, "1", "The lateral peak factor.")
    E_lat: Curvature = key(-1.0, "1", "The lateral curvature factor.")
    cornering_stiffness: Positive = key(80000.0, "N/rad", "For `linear` only: Fy per slip angle.")
    mu_nominal: Positive = key(1.0, "1", "The tire's friction, which multiplies the road's.")
    Fz_nominal: Positive = key(4000.0, "N", "The load at which the friction is `mu_nominal`.")
    load_sensitivity: NotNegative = key(
        0.0, "1", "The friction is scaled by max(0.3, 1 − this · (Fz / `Fz_nominal` − 1))."
    )
    rolling_resistance: Fraction = key(0.0, "1", "The force against rolling, per load.")
    combined_slip_enabled: bool = key(True, "", "Whether both axes share one grip.")
    pneumatic_trail: Number = key(0.05, "m", "The lever of the aligning moment at small slip.")
    trail_falloff_alpha: Positive = key(
        0.2, "rad", "The trail is divided by √(1 + (tan(slip angle) / this)²)."
    )
    camber_stiffness: Number = key(0.0, "1/rad", "From L3, thrust per camber and μ Fz.")
    crown_radius: NotNegative = key(0.0, "m", "From L3, the load shifts by this times sin(camber).")
    tire_vertical_stiffness: Positive = key(220000.0, "N/m", "kt, the tire's spring rate.")
    reff_breff: NotNegative = key(
        0.0, "1", "B of the rolling radius R − (Fz0 / kt) (D atan(B Fz / Fz0) + F Fz / Fz0)."
    )
    reff_dreff: Number = key(0.0, "1", "D of the rolling radius; Fz0 is `Fz_nominal`.")
    reff_freff: Number = key(0.0, "1", "F of the rolling radius.")
    relaxation_length_lat: NotNegative = key(
        0.0, "m", "Without LuGre and belt, the lag of Fy. 0 gives 2 cm, or what the substep allows."
    )
    relaxation_length_long: NotNegative = key(0.0, "m", "The same for the lag of Fx.")
    lugre: LuGre = key(LuGre.model_construct(), "", "The bristles.")
    belt: Belt = key(Belt.model_construct(), "", "The carcass's give.")
    vlow_speed_eps: NotNegative = key(0.15, "m/s", NO_EFFECT)
    low_speed_mode: Annotated[str, OneOf("kinematic_blend", "tire_vlow", "TireVlowOnly")] = key(
        "kinematic_blend", "", NO_EFFECT
    )

    @property
    def traction_mu(self) -> float:
        """The peak longitudinal friction at the nominal load, on a road of friction 1."""
        return float(self.tir.PDX1 * self.tir.LMUX) if self.tir else self.mu_nominal * self.D_long

    def slip_stiffness(self, load: float) -> tuple[float, float]:
        """Force per slip ratio and per radian of slip angle, on a road of friction 1."""
        if c := self.tir:
            nominal, fitted = c.FNOMIN * c.LFZO, min(load, largest_load(c))
            rise = fitted / nominal - 1
            across = c.PKY1 * nominal * sin(2 * atan(fitted / (c.PKY2 * nominal)))
            return (
                load * abs(c.PKX1 + c.PKX2 * rise) * exp(min(c.PKX3 * rise, 5.0)) * c.LKX,
                abs(across) * c.LKY * (load / fitted),
            )
        factor = max(1 - self.load_sensitivity * (load / self.Fz_nominal - 1), MIN_LOAD_FACTOR)
        grip = self.mu_nominal * factor * load
        lateral = self.B_lat * self.C_lat * self.D_lat * grip
        return (
            self.B_long * self.C_long * self.D_long * grip,
            self.cornering_stiffness if self.backend == "linear" else lateral,
        )


def read_tire(written: SourceValue, finder: Finder, report: Report) -> TireParams:
    """A tire, with the coefficients of its .tir file. Those under `tir:` win over the file's."""
    tire = read_schema(TireParams, written, report)
    if tire.backend in ("mf96", "linear"):
        return tire.model_copy(update={"tir_path": "", "tir": None})
    if not tire.tir_path and not tire.tir:
        raise written.error_at("backend", f"'{tire.backend}' needs a .tir file as 'tir_path'")
    file = finder.read(finder.find(written.value["tir_path"]), read_tir) if tire.tir_path else None
    coefficients = read_coefficients(file, written.get("tir") or written.holding({}), report)
    return tire.model_copy(update={"backend": "mf2002", "tir_path": "", "tir": coefficients})
