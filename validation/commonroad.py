"""The same car and the same steering in CommonRoad's multibody model and in ours."""

from collections.abc import Callable, Iterator
from functools import cache
from math import pi, sin
from typing import Any

import numpy as np
from vehiclemodels.init_mb import init_mb
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb

from validation.rig import Check, record, start
from vdsim_ros import Command

LEVELS = ("L2", "L3", "L5")
SPEED, SECONDS, STEP_S = 20.0, 5.0, 0.001
MANOEUVRES: dict[str, Callable[[float], float]] = {
    # Its steering turns at 0.4 rad/s at most.
    "Step steer": lambda t: min(max(0.3 * (t - 0.5), 0.0), 0.03),
    "Lane change": lambda t: 0.03 * sin(2 * pi * (t - 0.5) / 2.2) * (0.5 < t < 2.7),
}
# Its shifts switch with the sign of the camber, which is no part of the Magic Formula.
_SHIFTS_AND_CAMBER = "p_hx1 p_vx1 r_hx1 p_dy3 p_hy1 p_hy3 p_vy1 p_vy3 r_by3 r_hy1 r_vy1 r_vy3"
_COEFFICIENTS = (
    "p_cx1 p_dx1 p_ex1 p_kx1 r_bx1 r_bx2 r_cx1 r_ex1 p_cy1 p_dy1 p_ey1 r_by1 r_by2 r_cy1 r_ey1"
)
# Its cornering stiffness is in proportion to load, as ours is far below its maximum.
_FAR = 1000.0


def peer_car() -> Any:
    """Its BMW 320i, without the tire's shifts and camber terms."""
    p = parameters_vehicle2()
    for name in _SHIFTS_AND_CAMBER.split():
        setattr(p.tire, name, 0.0)
    return p


def as_tir(tire: Any, names: str = _COEFFICIENTS) -> dict[str, float]:
    """Its tire, under the names of a .tir file."""
    named = {name.replace("_", "").upper(): getattr(tire, name) for name in names.split()}
    return named | {"PKY1": tire.p_ky1 * _FAR / 2, "PKY2": _FAR, "QDZ1": 0.0}


def matched_vehicle(p: Any) -> dict[str, Any]:
    """The peer's car as a `vehicle:` block. Its distances are from the sprung mass."""
    wheelbase = p.a + p.b
    to_front = (p.m_s * p.a + p.m_ur * wheelbase) / p.m
    blueprint = {
        "mass": p.m,
        "unsprung_mass": [p.m_uf / 2] * 2 + [p.m_ur / 2] * 2,
        "inertia_diag": [p.I_Phi_s, p.I_y_s, p.I_z],
        "cg_to_front": to_front,
        "cg_to_rear": wheelbase - to_front,
        "cg_height": p.h_cg,
        "track_front": p.T_f,
        "track_rear": p.T_r,
        "wheel_radius_nominal": p.R_w,
        "wheel_inertia": p.I_y_w,
        "spring_stiffness": [p.K_sf] * 2 + [p.K_sr] * 2,
        "damper_coefficient": [p.K_sdf] * 2 + [p.K_sdr] * 2,
        "arb_stiffness_front": -p.K_tsf,
        "arb_stiffness_rear": -p.K_tsr,
        "roll_center_height_front": p.h_raf,
        "roll_center_height_rear": p.h_rar,
        "aero_drag_coeff": 0,
    }
    tire = {"backend": "mf2002", "tir": as_tir(p.tire), "tire_vertical_stiffness": p.K_zt}
    return {"blueprint": blueprint, "parts": {"tire": tire | {"lugre": {"enabled": False}}}}


def multibody_step(x: np.ndarray, inputs: list[float], p: Any) -> np.ndarray:
    """One step of RK4."""

    def rates(state: np.ndarray) -> np.ndarray:
        return np.array(vehicle_dynamics_mb(state.tolist(), inputs, p))

    k1 = rates(x)
    k2 = rates(x + STEP_S / 2 * k1)
    k3 = rates(x + STEP_S / 2 * k2)
    return x + STEP_S / 6 * (k1 + 2 * (k2 + k3) + rates(x + STEP_S * k3))


@cache
def both(manoeuvre: str) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The peer's log, and ours by level."""
    steer, p = MANOEUVRES[manoeuvre], peer_car()
    x, states = np.array(init_mb([0, 0, 0, SPEED, 0, 0, 0], p), float), []
    for k in range(round(SECONDS / STEP_S)):
        x = multibody_step(x, [(steer((k + 1) * STEP_S) - x[2]) / STEP_S, 0.0], p)
        states.append(x)
    log = np.array(states)
    # Its z points down, so its roll in a turn has the other sign.
    peer = {"x": log[:, 0], "y": log[:, 1], "yaw_rate": log[:, 5], "roll": -log[:, 6]}
    peer["ay"] = np.gradient(log[:, 10], STEP_S) + log[:, 5] * log[:, 3]
    cars = (
        {"level": level, "vehicle": matched_vehicle(p), "spawn": {"vx": SPEED}} for level in LEVELS
    )
    sim = start(cars, sim={"dt": STEP_S})
    return peer, record(sim, SECONDS, lambda t: Command(steer(t), gear=0))


def comparison() -> Iterator[Check]:
    """The tolerances are those that the models' differences explain; see the report."""
    for manoeuvre in MANOEUVRES:
        peer, ours = both(manoeuvre)
        for index, level in enumerate(LEVELS):
            for case, name, unit, tolerance in (
                ("peak yaw rate", "yaw_rate", "rad/s", 0.05),
                ("peak lateral acceleration", "ay", "m/s²", 0.07),
                ("peak roll", "roll", "rad", 0.3 if level == "L2" else 0.15),
                ("sideways distance", "y", "m", 0.05),
            ):
                peaks = (float(np.abs(log).max()) for log in (ours[name][:, index], peer[name]))
                yield Check(f"{manoeuvre}: {case}", level, unit, *peaks, tolerance)
