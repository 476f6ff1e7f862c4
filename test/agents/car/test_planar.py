"""The cars against closed forms."""

from math import atan, atan2, copysign, cos, exp, hypot, isnan, pi, sin, sqrt, tan

import numpy as np
import pytest
from builders import G, one_car, run_for, simulate
from pytest import approx

from vdsim_ros import Command, Simulation, SpeedCommand
from vdsim_ros.core.math import trig

LEVELS = pytest.mark.parametrize("level", ["L1", "L2"])
BLUEPRINTS = ["sedan_comfort", "sedan_l3", "sports_aggressive", "race_gt", "fsk_formula"]
NO_LOSSES = {"aero_drag_coeff": 0, "tire.rolling_resistance": 0}


def parts_of(sim):
    vehicle = sim.scene.agents[0].model
    return vehicle.params, vehicle.tires[0]


def moving_mass(car, *, in_gear):
    engine = car.engine_rotational_inertia * car.final_drive_ratio**2 * in_gear
    return car.mass + (sum(car.wheel_inertia) + engine) / car.wheel_radius_nominal**2


def magic_formula(b, c, e, slip):
    return sin(c * atan(b * slip - e * (b * slip - atan(b * slip))))


def test_polynomials_match_libm():
    for x in [*np.linspace(-5, 5, 2001), 1e-300, -1e9, 1e300]:
        assert trig.atan(x) == approx(atan(x), abs=1e-13)
    for x in np.linspace(-pi / 2, 3 * pi / 2, 2001):
        assert trig.sin(x) == approx(sin(x), abs=1e-13)


@LEVELS
@pytest.mark.parametrize("integrator", ["rk4", "euler"])
@pytest.mark.parametrize("speed", [8, 20, 35])
def test_steady_yaw_rate_is_the_linear_bicycles(level, integrator, speed):
    overrides = NO_LOSSES | {"tire.pneumatic_trail": 0}
    stiffer_rear = {"parts": {"tire_rear": "tire.sport_grip"}, "overrides": overrides}
    sim = simulate(
        speed, agent={"vehicle": stiffer_rear}, level=level, sim={"integrator": integrator}
    )
    car, tires = sim.scene.agents[0].model.params, sim.scene.agents[0].model.tires
    steer = 0.001
    state = run_for(sim, 6, SpeedCommand(speed, steer))

    compliance = []
    for tire, lever in ((tires[0], car.cg_to_rear), (tires[2], car.cg_to_front)):
        load = car.mass * G * lever / car.wheelbase / 2
        mu = tire.mu_nominal * (1 - tire.load_sensitivity * (load / tire.Fz_nominal - 1))
        compliance.append(1 / (tire.B_lat * tire.C_lat * tire.D_lat * mu * G))
    understeer = compliance[0] - compliance[1]
    assert state.yaw_rate == approx(
        speed * steer / (car.wheelbase + understeer * speed**2), rel=2e-3
    )
    assert state.ay == approx(speed * state.yaw_rate, rel=1e-3)


def test_a_left_turn_has_the_signs_of_iso_8855():
    state = run_for(simulate(15), 4, SpeedCommand(15, 0.05))
    assert min(state.y, state.yaw_rate, state.ay, state.roll, *state.Fy) > 0
    assert max(state.rack_torque, *state.slip_angle) < 0
    assert state.Fz[1] > state.Fz[0]
    assert state.Fz[3] > state.Fz[2]


def test_steady_lateral_force_is_the_magic_formula():
    sim = simulate(20, NO_LOSSES | {"drive_type": "FWD"})
    _, tire = parts_of(sim)
    state = run_for(sim, 12, SpeedCommand(20, 0.055))
    assert state.ay > 6
    for wheel in (2, 3):
        load = state.Fz[wheel]
        mu = tire.mu_nominal * (1 - tire.load_sensitivity * (load / tire.Fz_nominal - 1))
        shape = magic_formula(tire.B_lat, tire.C_lat, tire.E_lat, state.slip_angle[wheel])
        assert state.Fy[wheel] == approx(-tire.D_lat * mu * load * shape, rel=1e-4)


def test_load_transfer_balances_the_moments():
    rigid = {"spring_stiffness": 1e10, "unsprung_mass": 0, "mass_sprung": 1540}
    sim = simulate(20, NO_LOSSES | rigid)
    car, _ = parts_of(sim)
    s = run_for(sim, 1.5, Command(steer=0.03, brake=0.2))
    assert sum(s.Fz) == approx(car.mass * G)
    rolling = ((s.Fz[1] - s.Fz[0]) * car.track_front + (s.Fz[3] - s.Fz[2]) * car.track_rear) / 2
    pitching = (s.Fz[2] + s.Fz[3]) * car.cg_to_rear - (s.Fz[0] + s.Fz[1]) * car.cg_to_front
    assert rolling == approx(car.mass * s.ay * car.cg_height, rel=1e-3)
    assert pitching == approx(car.mass * s.ax * car.cg_height, rel=1e-3)


def test_downforce_adds_to_the_axle_loads():
    sim = simulate(40, {"aero_lift_front": 0.5, "aero_lift_rear": 1.0})
    car, _ = parts_of(sim)
    pressure = 0.5 * 1.225 * car.frontal_area * 40**2
    assert sum(sim.state(0).Fz) == approx(car.mass * G + 1.5 * pressure)


@LEVELS
@pytest.mark.parametrize("gear", [0, 1])
def test_coasting_follows_drag_and_rolling_resistance(level, gear):
    sim = simulate(40, level=level)
    car, tire = parts_of(sim)
    mass = moving_mass(car, in_gear=gear)
    drag = 0.5 * 1.225 * car.frontal_area * car.aero_drag_coeff
    rolling = tire.rolling_resistance * car.mass * G
    scale = sqrt(rolling / drag)
    expected = scale * tan(atan(40 / scale) - 30 * sqrt(rolling * drag) / mass)
    assert run_for(sim, 30, Command(gear=gear)).vx == approx(expected, rel=1e-4)


@LEVELS
def test_braking_below_the_limit_is_torque_over_mass(level):
    sim = simulate(25, NO_LOSSES, level=level)
    car, _ = parts_of(sim)
    decel = 0.4 * car.max_brake_torque / car.wheel_radius_nominal / moving_mass(car, in_gear=True)
    state = run_for(sim, 10, Command(brake=0.4))
    assert state.x == approx(25**2 / (2 * decel), rel=5e-3)
    assert abs(state.vx) < 1e-9


@pytest.mark.parametrize("mu", [0.3, 1.0])
def test_locked_wheels_slide_at_the_formulas_full_slip(mu):
    sim = simulate(30, NO_LOSSES | {"max_brake_torque": 30000, "tire.load_sensitivity": 0}, mu=mu)
    _, tire = parts_of(sim)
    state = run_for(sim, 1, Command(brake=1))
    assert state.wheel_spin == approx([0] * 4, abs=1e-9)
    sliding = magic_formula(tire.B_long, tire.C_long, tire.E_long, 1.0)
    assert state.ax == approx(-mu * G * tire.D_long * sliding, rel=1e-4)


@pytest.mark.parametrize("speed", [8, 14, 28, 45])
def test_the_sedan_stops_at_more_than_0_8_g_even_with_locked_wheels(speed):
    assert run_for(simulate(speed), 7, Command(brake=1)).x < speed**2 / (2 * 0.8 * G)


@pytest.mark.parametrize("drive", ["FWD", "RWD", "AWD"])
@pytest.mark.parametrize("gear", [1, -1])
def test_a_launch_from_rest_is_torque_over_mass(drive, gear):
    sim = simulate(0, NO_LOSSES | {"drive_type": drive})
    car, _ = parts_of(sim)
    force = 0.4 * car.max_motor_torque * car.final_drive_ratio / car.wheel_radius_nominal
    state = run_for(sim, 4, Command(throttle=0.4, gear=gear))
    assert state.vx == approx(gear * 4 * force / moving_mass(car, in_gear=True), rel=3e-3)
    driven = [abs(fx) > 100 for fx in state.Fx]
    assert driven == [drive != "RWD"] * 2 + [drive != "FWD"] * 2


def test_a_spinning_wheel_stops_gaining_at_the_motors_top_speed():
    sim = simulate(0, NO_LOSSES | {"max_motor_rpm": 3000}, mu=0)
    car, _ = parts_of(sim)
    spin = run_for(sim, 3, Command(throttle=1)).wheel_spin[2]
    assert spin == approx(3000 * 2 * pi / 60 / car.final_drive_ratio)


def test_neutral_does_not_drive():
    assert run_for(simulate(), 1, Command(throttle=1, gear=0)).x == 0


@pytest.mark.parametrize("speed", [0.5, -0.5])
def test_a_crawling_car_turns_about_its_rear_axles_line(speed):
    sim = simulate(0, NO_LOSSES | {"ackerman_percent": 100})
    car, _ = parts_of(sim)
    state = run_for(sim, 8, SpeedCommand(speed, 0.4))
    assert state.yaw_rate == approx(speed * tan(0.4) / car.wheelbase, rel=3e-3)
    radius = car.wheelbase / tan(0.4)
    inner, outer = (hypot(radius + side * car.track_front / 2, car.wheelbase) for side in (-1, 1))
    assert state.wheel_spin[0] / state.wheel_spin[1] == approx(inner / outer, rel=1e-3)


@LEVELS
@pytest.mark.parametrize("command", [Command(brake=0.5), Command(handbrake=True)])
@pytest.mark.parametrize("yaw", [0, pi / 2, 2.5])
def test_a_braked_car_does_not_creep_on_a_30_percent_slope(level, command, yaw):
    sim = simulate(agent={"spawn": {"yaw": yaw}}, grade=atan(0.3), level=level)
    settled = run_for(sim, 5, command)
    later = run_for(sim, 60)
    assert hypot(settled.x, settled.y) < 0.05
    assert hypot(later.x - settled.x, later.y - settled.y) < 1e-6
    assert hypot(later.ax, later.ay) < 1e-6


def test_brakes_slip_beyond_their_torque():
    grade = 0.2
    sim = simulate(0, NO_LOSSES, grade=grade)
    car, _ = parts_of(sim)
    pull = car.mass * G * sin(grade) - 0.1 * car.max_brake_torque / car.wheel_radius_nominal
    state = run_for(sim, 4, Command(brake=0.1, gear=0))
    assert state.ax == approx(-pull / moving_mass(car, in_gear=False), rel=1e-3)
    assert state.pitch == approx(-grade, abs=0.01)
    assert state.z == approx(state.x * tan(grade) + car.cg_height / cos(grade))


def test_tires_slip_beyond_their_friction():
    assert run_for(simulate(grade=0.3, mu=0.2), 3, Command(brake=1)).vx < -2


def test_differentials_pass_torque_to_the_wheel_that_grips():
    def launch(differential):
        overrides = NO_LOSSES | {"differential": differential, "lsd_preload": 0.25, "lsd_ramp": 0}
        return run_for(simulate(0, overrides, mu_right=0.05), 1, Command(throttle=0.5))

    open_, limited, locked = map(launch, ("Open", "LSD", "Locked"))
    assert open_.wheel_spin[3] > 3 * open_.wheel_spin[2]
    assert locked.wheel_spin[3] == approx(locked.wheel_spin[2], abs=1e-9)
    assert open_.vx < limited.vx < locked.vx


def test_a_brake_holds_its_wheel_while_the_other_one_spins():
    state = run_for(simulate(mu_right=0.0), 1, Command(throttle=0.3, brake=0.2))
    assert state.wheel_spin[2] == approx(0, abs=1e-9)
    assert state.wheel_spin[3] > 5


def test_ebd_brakes_each_axle_by_its_load():
    state = run_for(
        simulate(25, NO_LOSSES | {"brake_ebd_enabled": True}), 1, Command(brake=0.4, gear=0)
    )
    assert state.Fx[0] / state.Fx[2] == approx(state.Fz[0] / state.Fz[2], rel=0.03)


def test_steering_is_clamped_and_lags():
    sim = simulate(0, {"steer_deadtime_s": 0.2})
    car, _ = parts_of(sim)
    state = run_for(sim, 0.2, Command(steer=9, throttle=7, brake=-3))
    assert state.steer_applied == approx(car.max_steer_angle_wheel * (1 - exp(-1)))
    assert (state.throttle_applied, state.brake_applied) == (1, 0)


@LEVELS
@pytest.mark.parametrize("lugre", [True, False])
@pytest.mark.parametrize("blueprint", BLUEPRINTS)
def test_a_spin_only_loses_energy_and_ends_at_rest(blueprint, level, lugre):
    vehicle = {"blueprint": blueprint, "overrides": {"tire.lugre.enabled": lugre}}
    sim = simulate(30, agent={"vehicle": vehicle}, level=level)
    car, _ = parts_of(sim)
    sim.set_input(0, Command(steer=0.3, handbrake=True, gear=0))
    energies, slips = [], []
    for _ in range(60):
        s = run_for(sim, 0.1)
        spinning = sum(i * w**2 for i, w in zip(car.wheel_inertia, s.wheel_spin, strict=True))
        energies.append(
            car.mass * (s.vx**2 + s.vy**2) + car.inertia_diag[2] * s.yaw_rate**2 + spinning
        )
        slips.append(abs(atan2(s.vy, s.vx)))
    assert max(slips) > 0.3
    assert max(np.diff(energies)) < 1e-4 * energies[0]
    end = run_for(sim, 15, Command(brake=1))
    assert hypot(end.vx, end.vy, end.yaw_rate) < 1e-6


@pytest.mark.parametrize("blueprint", BLUEPRINTS)
def test_wild_driving_stays_within_the_friction_limit(blueprint):
    sim = simulate(agent={"vehicle": {"blueprint": blueprint}})
    _, tire = parts_of(sim)
    random = np.random.default_rng(1)
    for _ in range(150):
        steer, throttle, brake = random.uniform(-1, 1, 3)
        s = run_for(
            sim, 0.4, Command(steer, throttle + 0.5, brake - 0.3, int(copysign(1, steer + 0.4)))
        )
        most = tire.mu_nominal * (1 + tire.load_sensitivity) * max(tire.D_long, tire.D_lat)
        assert all(hypot(x, y) <= most * z + 1e-6 for x, y, z in zip(s.Fx, s.Fy, s.Fz, strict=True))


def test_left_and_right_are_mirror_images():
    left, right = (run_for(simulate(20), 3, Command(steer, 0.3)) for steer in (0.08, -0.08))
    assert (left.x, left.y, left.yaw) == approx((right.x, -right.y, -right.yaw), abs=1e-9)


@pytest.mark.parametrize(("integrator", "tolerance"), [("rk4", 2e-3), ("euler", 3e-2)])
def test_the_default_substep_has_converged(integrator, tolerance):
    def end(**solver):
        state = run_for(simulate(20, sim=solver), 4, Command(steer=0.05, throttle=0.2))
        return state.x, state.y

    assert end(integrator=integrator) == approx(end(solver="rk4_fine"), abs=tolerance)


def test_a_diverged_car_is_named_and_the_others_go_on(caplog):
    scene = one_car(10)
    broken = {"id": 1, "name": "brick", "spawn": {"y": 9, "vx": 50}}
    scene["agents"].append(broken | {"vehicle": {"overrides": {"aero_drag_coeff": 1e9}}})
    sim = Simulation.load(scene)
    assert run_for(sim, 1) == run_for(simulate(10), 1)
    assert sim.diverged == ["brick"]
    assert isnan(sim.state("brick").x)
    assert isnan(sim.measure("brick", "gnss").lat)
    assert np.isfinite(sim.bodies["base_pos_w"]).all()
    assert "brick" in caplog.text
