"""Writes a tire's parameters into its lane."""

from functools import cache
from math import inf, pi, tan

import numpy as np

from vdsim_ros.agents.car.dynamics.stability import bristles
from vdsim_ros.agents.car.lanes import LATERAL
from vdsim_ros.agents.car.model import Car
from vdsim_ros.agents.car.tires.backends import BACKENDS
from vdsim_ros.core.bodies import Record
from vdsim_ros.core.tables import AddTable
from vdsim_ros.formats.tir import DEFAULTS, camber_range, combines_slip, largest_load
from vdsim_ros.scene.vdsim.tires import TireParams


def _tir_coefficients(tire: TireParams) -> tuple[float, ...]:
    """A record of TIR."""
    c = tire.tir
    assert c
    values = {name: getattr(c, name) for name in DEFAULTS}
    values["FZMAX"], (values["CAMMIN"], values["CAMMAX"]) = largest_load(c), camber_range(c)
    combined = tire.combined_slip_enabled and combines_slip(c)
    side = -1.0 if (c.TYRESIDE == "RIGHT") != (c.USE_MODE < 0) else 1.0
    return (*values.values(), combined, side)


def configure(tires: Record, wheel: int, model: Car, substep_s: float, add_tir: AddTable) -> None:
    """Writes one tire of the first lane."""
    tire, car = model.tires[wheel], model.params
    stiffness, rest_damping, rolling_damping = bristles(model, wheel, substep_s)
    per_axis = _curves(tire) | {
        "stiffness": stiffness,
        "damping": rest_damping,
        "rest_damping": rest_damping,
        "rolling_damping": rolling_damping,
    }
    for name, values in per_axis.items():
        tires[name][wheel::LATERAL, 0] = values
    nominal_deflection = tire.Fz_nominal / tire.tire_vertical_stiffness
    for name, value in {
        "backend": BACKENDS.index(tire.backend),
        "tir_row": add_tir([_tir_coefficients(tire)]) if tire.tir else 0,
        "cornering_stiffness": tire.cornering_stiffness,
        "nominal_load": tire.Fz_nominal,
        "load_sensitivity": tire.load_sensitivity,
        "coupling": tire.combined_slip_enabled and not tire.tir,
        "trail": tire.pneumatic_trail,
        "trail_falloff": inf if tire.tir else tire.trail_falloff_alpha,
        "camber_gain": 0.0 if tire.tir else tire.camber_stiffness / tire.D_lat,
        "crown_radius": tire.crown_radius,
        "radius": car.wheel_radius_nominal,
        "free_radius": car.wheel_radius_nominal,
        "reff_b": tire.reff_breff,
        "reff_d": tire.reff_dreff * nominal_deflection,
        "reff_f": tire.reff_freff * nominal_deflection,
    }.items():
        tires[name][wheel, 0] = value
    tires["any_other_backend"] |= tire.backend != "mf96"
    tires["any_relaxing"] |= bool((rest_damping != rolling_damping).any())
    tires["any_changing_radius"] |= bool(tire.reff_dreff or tire.reff_freff)


def _curves(tire: TireParams) -> dict[str, object]:
    """Both axes' Magic Formula. For `mf2002`, the nominal one, which only places the peaks."""
    b, c, e = (tire.B_long, tire.B_lat), (tire.C_long, tire.C_lat), (tire.E_long, tire.E_lat)
    if p := tire.tir:
        nominal = p.FNOMIN * p.LFZO
        c, e = (p.PCX1 * p.LCX, p.PCY1 * p.LCY), (min(p.PEX1 * p.LEX, 1), min(p.PEY1 * p.LEY, 1))
        along, across = tire.slip_stiffness(nominal)
        b = (
            along / (nominal * c[0] * p.PDX1 * p.LMUX),
            across / (nominal * c[1] * abs(p.PDY1) * p.LMUY),
        )
    ratio, angle = _peak_slip(b[0], c[0], e[0], 1.0), _peak_slip(b[1], c[1], e[1], pi / 4)
    return {
        "B": b,
        "C": c,
        "E": e,
        "peak_per_load": (tire.D_long * tire.mu_nominal, tire.D_lat * tire.mu_nominal),
        "peak_slip": (b[0] * c[0] * ratio, b[1] * c[1] * (angle if p else tan(angle))),
        "slip_at_peak": (1 / (b[0] * c[0]) if tire.backend == "linear" else ratio, angle),
    }


@cache
def _peak_slip(b: float, c: float, e: float, most: float) -> float:
    slips = np.linspace(0.0, most, 2001)
    stiff = b * slips
    return float(slips[np.argmax(np.sin(c * np.arctan(stiff - e * (stiff - np.arctan(stiff)))))])
