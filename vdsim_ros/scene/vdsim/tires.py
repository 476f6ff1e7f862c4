"""The parameters of a tire, under VDSim's names and defaults."""

from math import atan, exp, sin
from typing import Annotated

from vdsim_ros.formats.schema import (
    NO_BOOL,
    Fraction,
    NotNegative,
    Number,
    OneOf,
    Positive,
    Schema,
    Text,
    bounded,
    read_schema,
)
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.formats.tir import (
    TIRE_KEYS,
    Coefficients,
    check_coefficients,
    completed,
    read_tir,
)
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.vdsim.tir_ranges import largest_load

Shape = Annotated[float, bounded(gt=0, le=3), NO_BOOL]
Curvature = Annotated[float, bounded(ge=-100, le=1), NO_BOOL]
MIN_LOAD_FACTOR = 0.3


class LuGre(Schema):
    """The bristles between the tire and the road."""

    enabled: bool = True
    sigma0: Positive = 9e4
    sigma1: NotNegative = 0.0
    sigma2: NotNegative = 75.0
    m_eff: Positive = 40.0


class Belt(Schema):
    """The carcass's give, as the distances over which a force builds up."""

    enabled: bool = False
    sigma_lat: Positive = 0.5
    sigma_long: Positive = 0.5


class TireParams(Schema):
    """A tire. Once it is loaded, `tir` holds the coefficients of `tir_path`."""

    backend: Annotated[str, OneOf("mf96", "linear", "mf2002", "magic_formula")] = "mf96"
    tir_path: Text = ""
    tir: Coefficients | None = None
    B_long: Positive = 10.0
    C_long: Shape = 1.65
    D_long: Positive = 1.0
    E_long: Curvature = 0.97
    B_lat: Positive = 8.0
    C_lat: Shape = 1.3
    D_lat: Positive = 1.0
    E_lat: Curvature = -1.0
    cornering_stiffness: Positive = 80000.0
    mu_nominal: Positive = 1.0
    Fz_nominal: Positive = 4000.0
    load_sensitivity: NotNegative = 0.0
    rolling_resistance: Fraction = 0.0
    combined_slip_enabled: bool = True
    pneumatic_trail: Number = 0.05
    trail_falloff_alpha: Positive = 0.2
    camber_stiffness: Number = 0.0
    crown_radius: NotNegative = 0.0
    tire_vertical_stiffness: Positive = 220000.0
    reff_breff: NotNegative = 0.0
    reff_dreff: Number = 0.0
    reff_freff: Number = 0.0
    relaxation_length_lat: NotNegative = 0.0
    relaxation_length_long: NotNegative = 0.0
    lugre: LuGre = LuGre.model_construct()
    belt: Belt = Belt.model_construct()
    # Read for the sake of VDSim's files. scene/unused_keys.py says why neither has an effect.
    vlow_speed_eps: NotNegative = 0.15
    low_speed_mode: Annotated[str, OneOf("kinematic_blend", "tire_vlow", "TireVlowOnly")] = (
        "kinematic_blend"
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
    keys = written.get("tir") or written.holding({})
    if tire.tir_path:
        file = finder.read(finder.find(written.value["tir_path"]), read_tir)
        for name, key in TIRE_KEYS.items():
            if (entry := file.get(name)) and entry.value:
                report.no_effect(entry, f"in a .tir file; the tire's {key} decides")
        read = {name: entry for name, entry in file.items().items() if name not in TIRE_KEYS}
        keys = completed(file.holding(read), keys.items(), report)
    else:
        keys = completed(keys, {}, None)
    coefficients = read_schema(Coefficients, keys, report)
    check_coefficients(coefficients, keys)
    return tire.model_copy(update={"backend": "mf2002", "tir_path": "", "tir": coefficients})
