"""Each tire backend on the rig, against its formulas."""

from math import atan, cos, exp, hypot, pi, sin, tan

import numpy as np
import pytest
from builders import G, run_for, simulate
from pytest import approx

from validation.rig import NO_LOSSES, magic_formula
from validation.tires import REST_LOAD, TireRig
from vdsim_ros import Command, SpeedCommand


def mf2002(wheel=0, **coefficients):
    return TireRig({"backend": "mf2002", "tir": coefficients}, wheel)


@pytest.mark.parametrize(
    "transient", [{}, {"lugre": {"enabled": False}}, {"belt": {"enabled": True}}]
)
@pytest.mark.parametrize("load", [2000, 7000])
def test_mf96_settles_on_its_formula_under_every_transient(transient, load):
    rig = TireRig(transient | {"load_sensitivity": 0.2})
    peak = 0.7 * (1 - 0.2 * (load / 4000 - 1)) * load
    _, fy, mz = rig.steady(angle=0.1, load=load, mu=0.7)
    assert fy == approx(-peak * magic_formula(8, 1.3, -1, 0.1))
    assert mz == approx(-fy * 0.05 / hypot(1, 0.1 / 0.2), rel=1e-3)
    assert rig.steady(-0.2, load=load, mu=0.7)[0] == approx(
        -peak * magic_formula(10, 1.65, 0.97, 0.2)
    )


def test_the_linear_tire_is_linear_up_to_its_friction():
    rig = TireRig({"backend": "linear", "cornering_stiffness": 60000})
    for load in (3000, 6000):
        assert rig.steady(0.01, 0.02, load=load)[:2] == approx((16.5 * load * 0.01, -60000 * 0.02))
        assert hypot(*rig.steady(0.3, 0.4, load=load, mu=0.8)[:2]) == approx(0.8 * load)


@pytest.mark.parametrize("backend", ["mf96", "linear"])
def test_camber_pushes_the_way_that_the_wheel_leans(backend):
    rig = TireRig({"backend": backend, "camber_stiffness": 0.8})
    thrust = 0.8 * 0.03 * REST_LOAD
    assert rig.steady(camber=0.03) == approx((0, thrust, 0.25 * 0.05 * thrust), rel=2e-3, abs=1e-6)
    assert rig.steady(camber=0.03, speed=0) == approx((0, 0, 0), abs=1e-6)
    assert abs(rig.steady(-1, camber=0.03)[1]) < 0.1 * thrust


def test_the_longitudinal_force_relaxes_over_its_length():
    rig = TireRig({"lugre": {"enabled": False}, "relaxation_length_long": 0.3})
    force = rig.history(ratio=1e-4, speed=10)[:, 0]
    assert force[59] / force[-1] == approx(1 - exp(-2), abs=0.02)


def test_mf2002_follows_load_and_scaling_factors():
    c = {
        "FNOMIN": 3000,
        "LFZO": 1.2,
        "PDX2": -0.1,
        "PKX2": 3,
        "PKX3": 0.2,
        "PEX1": 0.3,
        "PEX2": 0.2,
    }
    c |= {"PDY2": -0.2, "PEY1": -0.5, "LMUX": 0.9, "LKY": 1.3, "LMUY": 1.1}
    rig, rise = mf2002(**c), 5400 / 3600 - 1
    peak, slope = 0.6 * 0.9 * (1 - 0.1 * rise) * 5400, 5400 * (20 + 3 * rise) * exp(0.2 * rise)
    expected = peak * magic_formula(slope / (1.65 * peak), 1.65, 0.3 + 0.2 * rise, 0.04)
    assert rig.steady(0.04, load=5400, mu=0.6)[0] == approx(expected)
    peak, slope = 0.6 * 1.1 * (1 - 0.2 * rise) * 5400, -15 * 3600 * sin(2 * atan(0.75)) * 1.3
    expected = peak * magic_formula(slope / (1.3 * peak), 1.3, -0.5, 0.05)
    assert rig.steady(0, 0.05, load=5400, mu=0.6)[1] == approx(expected)


def test_mf2002s_aligning_moment_is_trail_residual_and_arm():
    fx, fy, mz = mf2002(QDZ6=0.01, QBZ9=12, SSZ1=0.04).steady(0.02, 0.06, load=4000)
    equivalent = atan(hypot(tan(0.06), 20 / (15 * 0.8) * 0.02))
    trail = 0.1 * 0.3 * cos(1.1 * atan(10 * equivalent)) * cos(0.06)
    residual = 4000 * 0.01 * 0.3 * cos(atan(12 * equivalent)) * cos(0.06)
    assert mz == approx(-trail * fy + residual + 0.04 * 0.3 * fx, rel=1e-4)


def test_an_mf2002_tire_is_mirrored_on_the_right_and_has_no_offsets_at_rest():
    skewed = {"PHY1": 0.004, "PVY1": 0.03, "PVY3": -0.3, "QDZ6": 0.01, "PEY3": 0.3, "PEY1": -1}
    left = mf2002(**skewed).steady(0.02, 0.03, 0.04)
    assert mf2002(1, **skewed).steady(0.02, -0.03, -0.04) == approx(left * (1, -1, -1))
    assert mf2002(1, USE_MODE=-4, **skewed).steady(0.02, 0.03, 0.04) == approx(left)
    assert mf2002(**skewed).steady(speed=0) == approx((0, 0, 0), abs=1e-3)


def test_mf2002_without_combined_slip():
    assert mf2002(USE_MODE=3, RBX1=10).steady(0.05, 0.1)[0] == approx(mf2002().steady(0.05)[0])


@pytest.mark.parametrize("tire", ["default_pacejka", "generic_mf2002"])
def test_the_reported_peaks_are_the_curves(tire):
    internals = simulate(20, agent={"vehicle": {"parts": {"tire": tire}}}).internals(0)
    rig, angles = TireRig(tire), np.linspace(0.1, 0.35, 126)
    forces = [-rig.steady(angle=angle)[1] for angle in angles]
    assert internals.peak_fy[0] == approx(max(forces), rel=1e-3)
    assert internals.peak_slip_angle[0] == approx(angles[np.argmax(forces)], rel=0.02)


@pytest.mark.parametrize("level", ["L2", "L3"])
def test_the_rolling_radius_shrinks_with_load(level):
    sim = simulate(
        20,
        NO_LOSSES | {"tire": {"reff_breff": 8, "reff_dreff": 0.25, "reff_freff": 0.05}},
        level=level,
    )
    for state in (sim.state(0), run_for(sim, 2)):
        load = state.Fz[0] / 4000
        radius = 0.32 - 4000 / 220000 * (0.25 * atan(8 * load) + 0.05 * load)
        assert state.wheel_spin[0] == approx(20 / radius, rel=1e-6)


def test_the_crown_moves_the_load_toward_the_lean():
    sims = [
        simulate(
            20,
            {"camber_per_roll": 5, "tire.camber_stiffness": 0, "tire.crown_radius": r},
            level="L3",
        )
        for r in (0, 0.2)
    ]
    plain, crowned = (run_for(sim, 8, SpeedCommand(20, 0.01)) for sim in sims)
    moment = 1540 * G * 0.2 * sin(sims[1].internals(0).camber[0])
    transfers = [(sum(s.Fz[1::2]) - sum(s.Fz[::2])) * 1.565 / 2 for s in (plain, crowned)]
    assert transfers[1] - transfers[0] == approx(moment, rel=0.1)


@pytest.mark.parametrize("level", ["L1", "L2", "L3", "L5"])
def test_rack_torque_is_the_front_trail_over_the_steering_ratio(level):
    sim = simulate(20, level=level)
    state = run_for(sim, 4, SpeedCommand(20, 0.005))
    assert state.rack_torque == approx(-0.03 * sum(state.Fy[:2]) / 15.5, rel=2e-3)


def test_abs_keeps_the_wheels_turning_and_the_car_steerable():
    sims = [simulate(25, {"brake_abs_enabled": on}, mu=0.5) for on in (False, True)]
    locked, held = (run_for(sim, 1.5, Command(0.05, brake=1)) for sim in sims)
    assert locked.slip_ratio == approx([-1] * 4)
    assert held.slip_ratio == approx([-0.12] * 4, abs=0.01)
    assert held.yaw > 5 * abs(locked.yaw)
    assert run_for(sims[1], 8).vx == approx(0, abs=1e-6)
    reversing = run_for(simulate(-15, {"brake_abs_enabled": True}, mu=0.3), 1, Command(brake=1))
    assert reversing.slip_ratio == approx([0.12] * 4, abs=0.01)
    assert abs(reversing.slip_angle[0]) == approx(pi)


def test_a_tire_that_does_not_fit_its_vehicle_warns():
    tire = {"backend": "mf2002", "tir": {"FNOMIN": 30000, "UNLOADED_RADIUS": 0.5}}
    truck = {"blueprint": {"mass": 12000}, "parts": {"tire": tire}}
    lag, sink, radius = simulate(agent={"vehicle": truck}, level="L3").warnings
    assert "raise its lugre.sigma0" in lag
    assert "raise its tire_vertical_stiffness" in sink
    assert "UNLOADED_RADIUS is 0.5 m, but it rolls at wheel_radius_nominal, 0.32 m" in radius
