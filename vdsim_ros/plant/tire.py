"""A combined-slip Magic Formula tire on bristles, for any chassis. See docs/vehicle-model.md.

The chassis writes `load` and `road_mu` and calls `update_grip` once per substep. At each stage
it writes `vx`, `vy` and `rim_speed`, calls `update_forces`, and reads `force` and `moment`.
"""

from functools import cache
from math import pi, sqrt, tan

import numpy as np

from vdsim_ros.core.bodies import Record
from vdsim_ros.core.jit import subroutine
from vdsim_ros.core.state import CREEP_SPEED
from vdsim_ros.core.trig import atan, clamp, sin
from vdsim_ros.plant.lanes import integrated, lane_record
from vdsim_ros.plant.stability import bristle_stiffness, damping_range
from vdsim_ros.scene.parameters import TireParams

# Fields of 8 rows hold the four wheels' longitudinal values, then their lateral ones.
LATERAL = 4
# Grip falls past its peak only at a real sliding speed, so a parked tire keeps all of it.
_SLIDING_SPEED = 1.0
_MIN_LOAD_FACTOR = 0.3
_TINY = 1e-12

TIRES = lane_record(
    # Parameters
    B=8,
    C=8,
    E=8,
    peak_per_load=8,
    peak_slip=8,  # where the force peaks, times B C
    stiffness=8,  # N/m
    damping=8,  # N s/m
    nominal_load=4,
    load_sensitivity=4,
    coupling=4,  # 1 with combined slip, else 0
    trail=4,
    trail_falloff=4,
    # Inputs; velocities are the hub's, in wheel axes
    load=4,
    road_mu=4,
    vx=4,
    vy=4,
    rim_speed=4,
    # State
    deflection=integrated(8),
    # Work
    peak=8,
    slip_speed=8,
    combined_speed=8,
    curve=8,  # the Magic Formula, evaluated from the inside out
    # Outputs, in wheel axes
    force=8,
    moment=4,
)


@subroutine
def update_grip(tires: Record, count: int) -> None:
    """The peak forces at the present loads."""
    for w in range(4):
        for i in range(count):
            load = tires.load[w, i]
            factor = 1.0 - tires.load_sensitivity[w, i] * (load / tires.nominal_load[w, i] - 1.0)
            grip = tires.road_mu[w, i] * max(factor, _MIN_LOAD_FACTOR) * load
            tires.peak[w, i] = grip * tires.peak_per_load[w, i]
            tires.peak[LATERAL + w, i] = grip * tires.peak_per_load[LATERAL + w, i]


@subroutine
def update_forces(tires: Record, count: int) -> None:
    """Forces, aligning moments and bristle rates.

    Short passes keep each loop's dependency chain short enough for the processor to overlap.
    """
    _slip(tires, count)
    for row in range(LATERAL, 8):
        for i in range(count):
            tires.curve[row, i] = atan(tires.curve[row, i])
    _magic_formula(tires, count)
    _bristles(tires, count)
    _limit(tires, count)


@subroutine
def _slip(tires: Record, count: int) -> None:
    """For each axis, the pure slip that loads it as much as the combined slip does."""
    for x in range(4):
        y = LATERAL + x
        for i in range(count):
            gain_x = tires.B[x, i] * tires.C[x, i]
            gain_y = tires.B[y, i] * tires.C[y, i]
            tires.slip_speed[x, i] = slip_x = tires.rim_speed[x, i] - tires.vx[x, i]
            tires.slip_speed[y, i] = slip_y = -tires.vy[x, i]
            square_x = (gain_x * slip_x) * (gain_x * slip_x) + _TINY * _TINY
            square_y = (gain_y * slip_y) * (gain_y * slip_y) + _TINY * _TINY
            tires.combined_speed[x, i] = all_x = sqrt(square_x + tires.coupling[x, i] * square_y)
            tires.combined_speed[y, i] = all_y = sqrt(square_y + tires.coupling[x, i] * square_x)
            per_rolling = 1.0 / max(abs(tires.vx[x, i]), _TINY * _TINY)
            per_sliding = min(per_rolling, 1.0 / _SLIDING_SPEED)
            limit_x = max(tires.peak_slip[x, i], all_x * per_sliding)
            limit_y = max(tires.peak_slip[y, i], all_y * per_sliding)
            tires.curve[x, i] = min(all_x * per_rolling, limit_x) / gain_x
            tires.curve[y, i] = min(all_y * per_rolling, limit_y) / gain_y


@subroutine
def _magic_formula(tires: Record, count: int) -> None:
    """Turns slip ratios and slip angles into shares of the peak force."""
    for row in range(8):
        for i in range(count):
            stiff = tires.B[row, i] * tires.curve[row, i]
            tires.curve[row, i] = stiff - tires.E[row, i] * (stiff - atan(stiff))
    for row in range(8):
        for i in range(count):
            tires.curve[row, i] = tires.C[row, i] * atan(tires.curve[row, i])
    for row in range(8):
        for i in range(count):
            tires.curve[row, i] = max(sin(tires.curve[row, i]), 0.0)


@subroutine
def _bristles(tires: Record, count: int) -> None:
    """Solves the LuGre equations for the force, which appears on both of their sides.

    force = stiffness z + damping dz/dt, and dz/dt = slip_speed - force * combined_speed / steady.
    Solved this way, z relaxes no faster than stiffness / damping, however hard the tire slides.
    """
    for row in range(8):
        for i in range(count):
            peak, damping = tires.peak[row, i], tires.damping[row, i]
            steady = tires.B[row, i] * tires.C[row, i] * peak * tires.curve[row, i]
            spring = tires.stiffness[row, i] * tires.deflection.now[row, i]
            stuck = spring + damping * tires.slip_speed[row, i]
            force = stuck * steady / (steady + damping * tires.combined_speed[row, i])
            tires.force[row, i] = clamp(force, -peak, peak)


@subroutine
def _limit(tires: Record, count: int) -> None:
    """Keeps the force inside the friction ellipse, and lets the bristles follow it."""
    z = tires.deflection
    for x in range(4):
        y = LATERAL + x
        for i in range(count):
            use_x = tires.force[x, i] / (tires.peak[x, i] + _TINY)
            use_y = tires.force[y, i] / (tires.peak[y, i] + _TINY)
            scale = 1.0 / sqrt(max(tires.coupling[x, i] * (use_x * use_x + use_y * use_y), 1.0))
            tires.force[x, i] = fx = scale * tires.force[x, i]
            tires.force[y, i] = fy = scale * tires.force[y, i]
            z.rate[x, i] = (fx - tires.stiffness[x, i] * z.now[x, i]) / tires.damping[x, i]
            z.rate[y, i] = (fy - tires.stiffness[y, i] * z.now[y, i]) / tires.damping[y, i]
    for w in range(4):
        for i in range(count):
            # The trail lies behind the direction of travel, and fades as the tire slides.
            vx, sideways = tires.vx[w, i], tires.vy[w, i] / tires.trail_falloff[w, i]
            reach = vx / sqrt(vx * vx + sideways * sideways + CREEP_SPEED * CREEP_SPEED)
            tires.moment[w, i] = -tires.force[LATERAL + w, i] * tires.trail[w, i] * reach


def configure(
    tires: Record, wheel: int, lane: int, tire: TireParams, moving_mass: float, substep_s: float
) -> None:
    """Writes one tire's parameters."""
    ratio_at_peak = _peak_slip(tire.B_long, tire.C_long, tire.E_long, 1.0)
    angle_at_peak = _peak_slip(tire.B_lat, tire.C_lat, tire.E_lat, pi / 4)
    stiffness = np.array(bristle_stiffness(tire))
    lugre = tire.lugre
    damping = (lugre.sigma1 or 2 * np.sqrt(stiffness * lugre.m_eff)) + lugre.sigma2
    if not lugre.enabled:
        damping = np.sqrt(stiffness * moving_mass)
    per_axis = {
        "B": (tire.B_long, tire.B_lat),
        "C": (tire.C_long, tire.C_lat),
        "E": (tire.E_long, tire.E_lat),
        "peak_per_load": (tire.D_long * tire.mu_nominal, tire.D_lat * tire.mu_nominal),
        "peak_slip": (
            tire.B_long * tire.C_long * ratio_at_peak,
            tire.B_lat * tire.C_lat * tan(angle_at_peak),
        ),
        "stiffness": stiffness,
        "damping": np.clip(damping, *damping_range(stiffness, moving_mass, substep_s)),
    }
    for name, values in per_axis.items():
        tires[name][wheel::LATERAL, lane] = values
    for name, value in {
        "nominal_load": tire.Fz_nominal,
        "load_sensitivity": tire.load_sensitivity,
        "coupling": tire.combined_slip_enabled,
        "trail": tire.pneumatic_trail,
        "trail_falloff": tire.trail_falloff_alpha,
    }.items():
        tires[name][wheel, lane] = value


@cache
def _peak_slip(b: float, c: float, e: float, most: float) -> float:
    stiff = b * np.linspace(0.0, most, 2001)
    return float(
        stiff[np.argmax(np.sin(c * np.arctan(stiff - e * (stiff - np.arctan(stiff)))))] / b
    )
