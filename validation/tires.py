"""One tire on a test rig, which holds its load, speed, slips and camber."""

from collections.abc import Iterator
from math import exp, tan
from typing import Any

import numpy as np
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.utils import tire_model

from validation.commonroad import as_tir
from validation.rig import Check, G
from vdsim_ros.agents.car.lanes import LATERAL, STAGES, advance
from vdsim_ros.agents.car.tires import tire, tire_setup
from vdsim_ros.agents.car.tires.backends import TIR
from vdsim_ros.core.bodies import Floats, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.tables import Pool
from vdsim_ros.scene.loader import load_scene

STEP_S = 0.001
# The rig's tire is set up for the sedan's front left wheel, whose load at rest is this.
REST_LOAD = 1540 * G * 1.53 / 2.75 / 2
_ALL_COEFFICIENTS = (
    "p_cx1 p_dx1 p_ex1 p_kx1 p_hx1 r_bx1 r_bx2 r_cx1 r_ex1 r_hx1 p_cy1 p_dy1 p_dy3 p_ey1 "
    "p_hy1 p_hy3 p_vy1 p_vy3 r_by1 r_by2 r_by3 r_cy1 r_ey1 r_hy1 r_vy1 r_vy3 r_vy4 r_vy5 r_vy6"
)


class TireRig:
    """A tire part, on the front left wheel or on another."""

    def __init__(self, part: Any, wheel: int = 0) -> None:
        scene = load_scene(
            {"agents": [{"id": 0, "vehicle": {"parts": {"tire": part}}}]}, strict=True
        )
        self._wheel, self._fresh, tirs = wheel, np.zeros(1, tire.TIRES), Pool(TIR)
        for each in range(4):
            tire_setup.configure(self._fresh[0], each, scene.agents[0].model, STEP_S, tirs.add)
        self._tirs = tirs.table

    def history(
        self,
        ratio: float = 0.0,
        angle: float = 0.0,
        camber: float = 0.0,
        load: float = REST_LOAD,
        speed: float = 20.0,
        mu: float = 1.0,
    ) -> Floats:
        """Rows of Fx, Fy and Mz, one for each millisecond of 1.5 s after the slips are set."""
        tires, out = self._fresh.copy(), np.empty((1500, 3))
        tires["load"], tires["road_mu"] = load, mu
        tires["vx"], tires["vy"] = speed, abs(speed) * tan(angle)
        tires["rim_speed"] = speed + ratio * abs(speed)
        _roll(tires, self._tirs, self._wheel, float(camber), STAGES["rk4"], out)
        return out

    def steady(self, *args: float, **held: float) -> Floats:
        return self.history(*args, **held)[-1]


@kernel
def _roll(rig: Table, tirs: Table, wheel: int, camber: float, stages: Floats, out: Floats) -> None:
    tires = rig[0]
    tire.update_slow_parts(tires, 1)
    for row in out:
        tire.update_grip(tires, 1)
        tire.set_camber(tires, wheel, 0, camber)
        for weight, reach in stages:
            tire.update_forces(tires, tirs, 1)
            advance(tires.deflection, 1, weight * STEP_S, reach * STEP_S)
        row[0], row[1] = tires.force[wheel, 0], tires.force[LATERAL + wheel, 0]
        row[2] = tires.moment[wheel, 0]


def peer_forces(ratio: float, angle: float, inclination: float, load: float) -> tuple[float, float]:
    """CommonRoad's Magic Formula. It equals PAC2002 at a positive inclination."""
    p = parameters_vehicle2().tire
    p.p_vx1 = 0.0  # It adds this shift inside the sine.
    along = tire_model.formula_longitudinal(-ratio, inclination, load, p)
    across, mu_y = tire_model.formula_lateral(angle, inclination, load, p)
    return (
        tire_model.formula_longitudinal_comb(ratio, angle, along, p),
        tire_model.formula_lateral_comb(ratio, angle, inclination, mu_y, load, across, p),
    )


def peer_tire() -> TireRig:
    """With CommonRoad's coefficients, shifts and camber terms included."""
    return TireRig(
        {"backend": "mf2002", "tir": as_tir(parameters_vehicle2().tire, _ALL_COEFFICIENTS)}
    )


def combined_slip() -> Iterator[Check]:
    """At an inclination of 0.03 rad. ISO's inclination leans the top to the right."""
    rig = peer_tire()
    for ratio, angle, load in ((0.03, 0.02, 3000), (-0.1, -0.08, 5000), (0.3, 0.2, 7000)):
        ours, peer = rig.steady(ratio, angle, -0.03, load), peer_forces(ratio, angle, 0.03, load)
        for name, measured, expected in zip(("Fx", "Fy"), ours, peer, strict=False):
            case = f"{name} at κ {ratio:g}, α {angle:g}, {load} N"  # noqa: RUF001
            yield Check(case, "mf2002", "N", measured, expected, 0.002)


def relaxation() -> Iterator[Check]:
    """The distance rolled until a small step in slip angle has 63 % of its force."""
    off = {"lugre": {"enabled": False}}
    # The default tire's cornering stiffness, over the default bristle's.
    of_lugre = 8 * 1.3 * REST_LOAD / 9e4
    belt = {"belt": {"enabled": True, "sigma_lat": 0.7}}
    for case, part, length in (
        ("relaxation_length_lat", off | {"relaxation_length_lat": 0.6}, 0.6),
        ("belt.sigma_lat", off | belt, 0.7),
        ("The belt on LuGre's bristles", belt, 0.7 + of_lugre),
    ):
        force = TireRig(part).history(angle=0.002, speed=10)[:, 1]
        steps = np.interp(1 - exp(-1), force / force[-1], np.arange(1, len(force) + 1))
        yield Check(case, "mf96", "m", 10 * steps * STEP_S, length)
