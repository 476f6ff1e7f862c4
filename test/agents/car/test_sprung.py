"""L3 to L5, and K beside them."""

from math import atan, cos, hypot, pi, sin, tan

import numpy as np
import pytest
from builders import G, one_car, run_for, simulate
from pytest import approx
from transforms3d.euler import euler2mat

from validation import ride, soundness
from validation.rig import NO_LOSSES, car, parameters, record, run, start
from vdsim_ros import Command, SceneError, Simulation, SpeedCommand

SPRUNG = pytest.mark.parametrize("level", ["L3", "L4", "L5"])
TALL = {"cg_height": 0.9, "body_height": 1.9}


@SPRUNG
def test_a_car_starts_in_equilibrium(level):
    sim = simulate(level=level)
    params, _ = parameters(sim)
    for state in (sim.state(0), run_for(sim, 2)):
        assert (state.z, state.roll, state.pitch) == approx((params.cg_height, 0, 0), abs=1e-9)
        assert state.Fz[0] == approx(params.mass * G * params.cg_to_rear / params.wheelbase / 2)
        sag = (state.Fz[0] - params.unsprung_mass[0] * G) / params.spring_stiffness[0]
        assert state.susp[0] == approx(0 if level == "L5" else sag, abs=1e-9)
    assert sim.measure(0, "imu").accel == approx((0, 0, G), abs=1e-6)


@SPRUNG
def test_a_braking_left_turn_has_the_signs_of_iso_8855(level):
    state = run_for(simulate(25, level=level), 1.5, Command(0.03, brake=0.25))
    assert min(state.y, state.yaw_rate, state.ay, state.roll, state.pitch, *state.Fy) > 0
    assert max(state.rack_torque, state.ax, *state.slip_angle) < 0
    assert state.susp[1] > state.susp[0]


def test_steady_roll_is_the_moment_over_springs_bars_and_tires():
    still = {"roll_center_height_front": 0, "roll_center_height_rear": 0}
    state = run(start([car("L3", ride.EVEN_CAR | still, vx=20)], SpeedCommand(20, 0.01)), 8)[0]
    mass, across = ride.BODY_KG + 4 * ride.WHEEL_KG, 4 * ride.HALF_TRACK**2
    stiffness = 1 / (1 / (ride.SPRING * across + 2 * ride.BAR) + 1 / (ride.TIRE_SPRING * across))
    gyroscopic = 4 * 1.6 / ride.RADIUS
    moment = (mass * ride.CG_HEIGHT + gyroscopic) * state.ay
    assert state.roll == approx(moment / (stiffness - mass * G * ride.CG_HEIGHT), rel=0.005)


def test_roll_centres_at_the_centre_of_gravity_leave_the_springs_level():
    high = {"roll_center_height_front": 0.54, "roll_center_height_rear": 0.54}
    sim = start([car("L3", vx=20), car("L3", high, vx=20)], SpeedCommand(20, 0.01))
    plain, level = (state.susp[1] - state.susp[0] for state in run(sim, 6))
    assert abs(level) < 0.1 * plain


@pytest.mark.parametrize(
    ("key", "command"),
    [("anti_dive_front", Command(brake=0.3, gear=0)), ("anti_squat_rear", Command(throttle=0.5))],
)
def test_anti_geometry_takes_its_share_of_the_pitch(key, command):
    sim = start([car("L3", NO_LOSSES | {key: share}, vx=20) for share in (0, 0.6)], command)
    rest = sim.state(0).susp[0]
    plain, anti = run(sim, 3)
    assert (anti.susp[0] - rest) / (plain.susp[0] - rest) == approx(0.4, abs=0.025)
    assert anti.Fz == approx(plain.Fz, rel=0.01)


def test_camber_per_roll_leans_both_wheels():
    sim = simulate(20, {"camber_per_roll": -0.7}, level="L3")
    state = run_for(sim, 5, SpeedCommand(20, 0.02))
    assert sim.internals(0).camber == approx([-0.7 * state.roll] * 4, rel=0.01)


@pytest.mark.parametrize("level", ["L2", "L3"])
def test_aero_elements_and_the_drags_height_move_the_loads(level):
    wing = {"name": "wing", "ClA": 1.0, "CdA": 0.5, "x": -2.0, "y": 0.2, "z": 1.2}
    sim = start([car(level, parts={"aero": {"aero": {"elements": [wing]}}}, vx=30)], mu=0)
    params, _ = parameters(sim)
    state = run(sim, 1.5)[0]
    pressure = 0.5 * 1.225 * state.vx**2
    # With no friction, the car's own inertia answers the drag, at the centre of gravity.
    pitching = pressure * (-2.0 - 0.5 * (1.2 - params.cg_height))
    front = ((params.mass * G + pressure) * params.cg_to_rear + pitching) / params.wheelbase
    assert sum(state.Fz) == approx(params.mass * G + pressure, rel=1e-3)
    assert sum(state.Fz[:2]) == approx(front, rel=2e-3)
    assert state.yaw_rate == approx(1.5 * pressure * 0.5 * 0.2 / params.inertia_diag[2], rel=0.04)
    assert state.Fz[0] > state.Fz[1]


def test_mounted_sensors_ride_with_the_body():
    mount = {"pos": [3.0, 0.7, 1.3]}
    sensors = [{"type": kind, "mount": mount, "rate": 1000} for kind in ("imu", "gnss")]
    sim = simulate(15, sensors=sensors, level="L3", rough_amp=0.02, rough_wl=12, sim={"dt": 0.001})
    sim.set_input(0, Command(steer=0.04))
    samples = []
    for _ in range(2000):
        sim.step()
        s = sim.state(0)
        axes = euler2mat(s.roll, s.pitch, s.yaw)
        gnss, imu = sim.measure(0, "gnss"), sim.measure(0, "imu")
        assert gnss.position == approx(s[:3] + axes @ (3.0 - 1.53, 0.7, 1.3 - 0.54))
        assert imu.gyro == approx((s.roll_rate, s.pitch_rate, s.yaw_rate))
        samples.append((gnss.position, gnss.velocity, axes @ imu.accel - (0, 0, G)))
    position, velocity, accel = np.swapaxes(samples, 0, 1)
    assert np.abs(accel[:, 2]).max() > 2
    for signal, rate, tolerance in ((position, velocity, 1e-3), (velocity, accel, 0.03)):
        assert np.gradient(signal, 0.001, axis=0)[50:-1] == approx(rate[50:-1], abs=tolerance)


def test_a_dropped_car_falls_freely_and_its_stops_limit_the_travel():
    # Raised roll centres would let the parked tires prop the body up a little.
    plain = {"roll_center_height_front": 0, "roll_center_height_rear": 0}
    sim = start([car(level, plain, drop=1.5) for level in ("L3", "L5")])
    params, _ = parameters(sim)
    sag = sim.state(0).susp[0]
    log = record(sim, 0.45)
    assert sim.measure(1, "imu").accel == approx((0, 0, 0), abs=0.05)
    assert log["vz"][-1] == approx([-G * 0.45] * 2, rel=0.01)
    assert log["susp"][-1, 1] == approx([-params.droop_travel] * 4, abs=0.002)
    linear, stopped = record(sim, 1)["susp"][:, :, 0].max(axis=0)
    assert linear - sag > 2 * params.bump_travel
    assert params.bump_travel < stopped < params.bump_travel + 0.04
    assert [state.z for state in run(sim, 6)] == approx([params.cg_height] * 2, abs=1e-4)


def test_a_tall_car_overturns_only_at_l5_and_then_lies_still():
    sim = start([car(level, TALL, vx=25) for level in ("L3", "L5")], Command(0.3, gear=0), mu=1.3)
    first = soundness.energy(sim, 1)
    tilts = []
    for _ in range(400):
        tilts.append([abs(state.roll) for state in run(sim, 0.05)])
        assert soundness.energy(sim, 1) < first
    held, overturned = np.max(tilts, axis=0)
    assert held < 0.5
    assert overturned > pi / 2 - 0.1
    before, after = sim.state(1), run(sim, 20)[1]
    assert after[:3] == approx(before[:3], abs=1e-4)
    carried = sim.internals(1).body_contact_force
    assert carried > 0
    assert carried + sum(after.Fz) == approx(1540 * G, rel=1e-4)


def test_a_body_on_its_sills_slides_at_its_own_friction():
    # Without springs to speak of, the car sinks under its downforce until the sills carry that.
    lying = {
        "ground_clearance": 0,
        "spring_stiffness": 1,
        "aero_lift_front": 2,
        "aero_lift_rear": 2,
    }
    sim = start(
        [car("L5", NO_LOSSES | lying | {"body_friction": 0.5}, vx=30)], Command(gear=0), mu=0
    )
    state, pressure = run(sim, 1.5)[0], sim.internals(0).body_contact_force
    assert pressure > 2000
    tilted_downforce = 0.5 * 1.225 * 2.25 * 4 * state.vx**2 * sin(state.pitch)
    assert state.ax == approx(-(0.5 * pressure + tilted_downforce) / 1540, rel=0.03)


def test_braking_in_flight_pitches_the_nose_down_by_the_wheels_momentum():
    sim = start([car("L5", NO_LOSSES, vx=30, drop=20)] * 2, Command(gear=0))
    run(sim, 0.5)
    sim.set_input(1, Command(brake=0.2, gear=0))
    coasting, braked = run(sim, 1)
    params, _ = parameters(sim)
    momentum = sum(params.wheel_inertia) * 30 / params.wheel_radius_nominal
    places = zip(params.unsprung_mass, params.wheel_places, strict=True)
    inertia = params.inertia_diag[1] + sum(m * (x * x + 0.32**2) for m, (x, _) in places)
    assert braked.pitch_rate - coasting.pitch_rate == approx(momentum / inertia, rel=0.01)


@pytest.mark.parametrize("speed", [12, -3])
@pytest.mark.parametrize("level", ["K", "L0"])
def test_the_kinematic_car_keeps_its_rear_axle_on_the_steered_circle(level, speed):
    sim = simulate(speed, level=level, mu=0)
    radius = 2.75 / tan(0.3)
    for _ in range(20):
        s = run_for(sim, 0.5, SpeedCommand(speed, 0.3))
        rear = (s.x - 1.53 * cos(s.yaw), s.y - 1.53 * sin(s.yaw))
        assert hypot(rear[0] + 1.53, rear[1] - radius) == approx(radius, rel=1e-9)
    assert (s.vx, s.yaw_rate, s.ay) == approx((speed, speed / radius, speed**2 / radius), rel=1e-3)
    assert s.slip_angle == s.slip_ratio == s.Fy == (0, 0, 0, 0)


def test_the_kinematic_car_is_held_by_its_brakes_and_rolls_without_them():
    sim = simulate(0, NO_LOSSES, level="K", grade=atan(0.2))
    assert run_for(sim, 5, Command(brake=0.5)).x == approx(0, abs=1e-12)
    expected = -2 * G * sin(atan(0.2)) * 1540 / (1540 + 4 * 1.6 / 0.32**2)
    assert run_for(sim, 2, Command(gear=0)).vx == approx(expected)


def test_every_car_of_a_mixed_scene_has_the_bits_that_it_has_alone():
    extras = {"brake_abs_enabled": True, "tire.reff_dreff": 0.2, "tire.reff_breff": 8}
    cars = [*soundness.every_car(vx=20), car("K", vx=20), car("L2", extras), car("L5", extras)]
    command = Command(0.1, 0.3, 0.4)
    together = start(cars, command, iso_class="C", mu=0.5)
    for alone, state in zip(cars, run(together, 0.5), strict=True):
        assert repr(run(start([alone], command, iso_class="C", mu=0.5), 0.5)[0]) == repr(state)


def test_a_mixed_scene_restores_exactly():
    sim = Simulation.load("five_levels")
    sim.step(300)
    saved = sim.snapshot()
    sim.step(300)
    expected = sim.state_hash()
    other = Simulation.load("five_levels")
    other.restore(saved)
    other.step(300)
    assert other.state_hash() == expected


def test_a_diverged_sprung_car_is_named_and_keeps_a_pose():
    sim = simulate(50, {"aero_drag_coeff": 1e9}, level="L5", iso_class=2)
    sim.step(50)
    assert sim.diverged == ["agent0"]
    assert np.isfinite(sim.bodies["base_quat_w"]).all()


@pytest.mark.parametrize(
    ("overrides", "solver", "message"),
    [
        ({"unsprung_mass": 0, "mass_sprung": 1540}, {}, "unsprung_mass: L3 needs more than 0"),
        ({"inertia_diag": [500, 2000, 300]}, {}, "inertia_diag: expected a yaw inertia above"),
        ({"tire.tire_vertical_stiffness": 1e9}, {}, "too long .*tire_vertical_stiffness"),
        ({"damper_coefficient": 1e5}, {}, "too long for this car's damper_coefficient"),
        ({"damper_coefficient": 10}, {"integrator": "euler"}, "too long .*under Euler"),
        ({}, {"dt": 0.02, "max_substep_dt": 0.02}, "0.02 s is too long .*max_substep_dt"),
    ],
)
def test_what_cannot_be_stepped_is_refused_by_name(overrides, solver, message):
    with pytest.raises(SceneError, match=message):
        Simulation.load(one_car(0, overrides, level="L3", sim=solver))
