from math import cos, exp, inf, pi, sin, sqrt
from statistics import NormalDist

import numba
import numpy as np
import pytest
from builders import G, one_car, run_for, simulate
from pytest import approx

from vdsim_ros import Command, Simulation, SpeedCommand
from vdsim_ros.sensors.noise import normal, stream_key


def series(sim, steps, read):
    values = []
    for _ in range(steps):
        sim.step()
        values.append(read(sim))
    return np.array(values)


def with_noise_file(vx=0.0, sensors=None, **groups):
    return Simulation.load(one_car(vx, sensors=sensors) | {"sensors": {"enabled": True, **groups}})


def test_default_sensors_sit_at_the_centre_of_gravity_and_sample_at_time_0():
    sim = simulate(10)
    assert sim.measure(0, "imu").time == sim.measure(0, "gnss").time == 0
    state = run_for(sim, 2, Command(steer=0.05))
    assert sim.measure(0, "gnss").position == approx((state.x, state.y, state.z))
    assert sim.measure(0, "imu").accel == approx((state.ax, state.ay, G))
    assert (state.m_ax, state.m_wz, state.m_gnss_y) == (state.ax, state.yaw_rate, state.y)


def test_gravity_shows_in_the_sensors_axes():
    sensors = [
        {"type": "imu", "mount": {"rpy": [0, 0, pi / 2]}},
        {"id": "flipped", "type": "imu", "mount": {"rpy": [pi, 0, 0]}},
    ]
    sim = simulate(sensors=sensors, grade=0.1)
    run_for(sim, 10, Command(brake=1))
    assert sim.measure(0, "imu").accel == approx((0, -G * sin(0.1), G * cos(0.1)), abs=1e-6)
    assert sim.measure(0, "flipped").accel == approx((G * sin(0.1), 0, -G * cos(0.1)), abs=1e-6)


def test_mounted_sensors_agree_with_the_derivatives_of_the_antennas_track():
    mount = {"pos": [3.5, 0.7, 1.0], "rpy": [0, 0, 0.6]}
    sim = simulate(
        15, sensors=[{"type": kind, "mount": mount, "rate": 200} for kind in ("gnss", "imu")]
    )
    run_for(sim, 0.15, Command(steer=0.08))
    samples = []
    for _ in range(3):
        sim.step()
        samples.append((sim.measure(0, "gnss"), sim.measure(0, "imu"), sim.state(0)))
    before, now, after = (np.array(gnss.position[:2]) for gnss, _, _ in samples)
    gnss, imu, state = samples[1]
    assert gnss.velocity[:2] == approx((after - before) / (2 * sim.dt), abs=1e-3)
    east, north = (after - 2 * now + before) / sim.dt**2
    heading = state.yaw + 0.6
    felt = (east * cos(heading) + north * sin(heading), north * cos(heading) - east * sin(heading))
    assert imu.accel[:2] == approx(felt, abs=0.02)
    assert imu.gyro == approx((0, 0, state.yaw_rate))


def test_mounts_are_measured_from_the_ground_under_the_rear_axle():
    sim = simulate(
        agent={"spawn": {"x": 5, "yaw": pi / 2}}, sensors=[{"type": "gnss", "mount": [1, 0.5, 2]}]
    )
    behind = sim.scene.agents[0].model.params.cg_to_rear
    assert sim.measure(0, "gnss").position == approx((4.5, 1 - behind, 2))


def test_wheel_and_steering_sensors_read_the_state():
    sim = simulate(10, sensors=[{"type": "wheel_speed"}, {"type": "steer"}])
    state = run_for(sim, 1, Command(steer=0.1))
    assert sim.measure(0, "wheel_speed").wheel_speed == state.wheel_spin
    assert sim.measure(0, "steer").steer == 0.1


@pytest.mark.parametrize(
    ("scene_rate", "rate", "count"),
    [
        (200, 30, 300),
        (200, 7.3, 73),
        (200, 0, 2000),
        (200, 900, 2000),
        (300, 300, 3000),
        (300, 100, 1000),
    ],
)
def test_rates_are_exact_on_average(scene_rate, rate, count):
    sim = Simulation.load(one_car(sensors=[{"type": "imu", "rate": rate}], rate=scene_rate))
    times = np.unique(series(sim, 10 * scene_rate, lambda s: s.measure(0, "imu").time))
    assert np.count_nonzero(times) == count
    assert np.ptp(np.diff(times)) < 1.01 * sim.dt


def test_noise_has_its_bias_and_deviation_and_is_white():
    sim = simulate(sensors=[{"type": "imu", "noise_std": 0.2, "bias": 0.5}])
    gyro = series(sim, 20000, lambda s: s.measure(0, "imu").gyro)
    assert gyro.mean(axis=0) == approx([0.5] * 3, abs=4 * 0.2 / sqrt(20000))
    assert gyro.std(axis=0) == approx([0.2] * 3, rel=0.02)
    assert np.mean(np.abs(gyro - 0.5) > 0.4) == approx(0.0455, abs=0.004)
    correlations = np.corrcoef([*gyro[1:].T, gyro[:-1, 0]]) - np.eye(4)
    assert np.abs(correlations).max() < 0.03


def test_a_random_walk_spreads_with_the_root_of_time():
    sensors = [
        {"id": f"w{k}", "type": "wheel_speed", "bias_rw": 0.3, "rate": 1} for k in range(400)
    ]
    sim = simulate(sensors=sensors)
    run_for(sim, 4)
    errors = [sim.measure(0, sensor["id"]).wheel_speed for sensor in sensors]
    assert np.std(errors) == approx(0.3 * sqrt(4), rel=0.06)


def test_lag_is_first_order_whether_read_or_not():
    sim = with_noise_file(sensors=[{"type": "steer", "rate": 2}], steer={"lag_tau_s": 0.25})
    state = run_for(sim, 0.5, Command(steer=0.2))
    assert state.m_steer == sim.measure(0, "steer").steer == approx(0.2 * (1 - exp(-2)))


def test_a_sensors_own_delay_shifts_its_signal():
    sim = simulate(
        10,
        sensors=[
            {"type": "gnss", "rate": 200, "params": {"delay_s": 0.1}},
            {"id": "now", "type": "gnss", "rate": 200},
        ],
    )
    late, prompt = series(
        sim, 100, lambda s: [s.measure(0, name).position[0] for name in ("gnss", "now")]
    ).T
    assert list(late[20:]) == list(prompt[:-20])
    assert len(set(late[:20])) == 1


def test_sensor_delay_holds_back_the_measured_state_and_not_the_wire():
    sim = simulate(10, sensor_delay=0.05)
    earlier = run_for(sim, 1, SpeedCommand(12))
    now = run_for(sim, 0.05)
    assert sim.measured_state(0) == earlier
    assert now.m_gnss_x == now.x


def test_own_noise_wins_and_the_merge_feeds_the_rest():
    sensors = [
        {"id": "a", "type": "steer", "bias": 1},
        {"id": "b", "type": "steer", "bias": 2},
        {"id": "c", "type": "steer"},
    ]
    sim = simulate(sensors=sensors)
    assert [sim.measure(0, name).steer for name in "abc"] == [1, 2, 2]
    assert sim.state(0).m_steer == 2
    assert simulate(sensors={"list": sensors, "enabled": False}).measure(0, "a").steer == 0


def test_nothing_else_in_the_scene_changes_a_sensors_noise():
    imu = {"type": "imu", "noise_std": 0.1, "bias_rw": 0.1}
    crowded = one_car(sensors=[{"type": "gnss", "noise_std": 1}, imu])
    crowded["agents"].insert(0, {"id": 7, "spawn": {"y": 9}, "vehicle": {"sensors": [imu]}})
    sims = [simulate(sensors=[imu]), Simulation.load(crowded), Simulation.load(crowded, seed=2)]
    for sim in sims:
        sim.step(50)
    assert sims[0].measure(0, "imu") == sims[1].measure(0, "imu")
    assert sims[1].measure(0, "imu") != sims[1].measure(7, "imu")
    assert sims[1].measure(0, "imu") != sims[2].measure(0, "imu")


def test_a_sensor_that_is_off_takes_no_samples():
    sim = simulate(10)
    sim.switch_sensor(0, "imu", enabled=False)
    sim.step(10)
    assert sim.measure(0, "imu").time == 0


def test_asking_for_what_is_not_there_says_what_is():
    sim = simulate(sensors=[{"id": "cam", "type": "camera"}, {"type": "imu"}])
    with pytest.raises(KeyError, match="did you mean 'imu'"):
        sim.measure(0, "imu1")
    with pytest.raises(KeyError, match=r"the scene has 0 \(agent0\)"):
        sim.state("ego")


def test_draws_are_normal_out_into_the_tails():
    @numba.njit
    def draws(key, count):
        values = np.empty(count)
        for counter in range(count):
            values[counter] = normal(key, counter)
        return values

    count, edges = 20_000_000, [-inf, *np.linspace(-4.5, 4.5, 91), inf]
    found, _ = np.histogram(draws(np.uint64(stream_key(1)), count), edges)
    expected = count * np.diff([NormalDist().cdf(edge) for edge in edges])
    # Chi-squared of 91 degrees of freedom passes this once in a thousand.
    assert ((found - expected) ** 2 / expected).sum() < 138.4
