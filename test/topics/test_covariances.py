"""Each message's covariance against the errors that it really has."""

from collections import defaultdict

import numpy as np
import pytest
from builders import G, numbered, one_car
from pyproj import Geod
from pytest import approx
from transforms3d.euler import quat2euler
from transforms3d.quaternions import qinverse, qmult, rotate_vector

from vdsim_ros import Simulation, TwistCommand
from vdsim_ros.messages.template import typestore
from vdsim_ros.topics.scene_topics import SceneTopics

AMR = {"blueprint": "amr.standard"}
SENSORS = [{"type": kind, "rate": 200, "mount": [0, 0, 0.2]} for kind in ("imu", "gnss")]
AGENTS = {
    "native car": {"vehicle": {"sensors": SENSORS}},
    "native amr": {"vehicle": AMR | {"sensors": SENSORS}},
    "nav2 car": {"vehicle": {"sensors": SENSORS}, "ros": {"profile": "nav2"}},
    "nav2 amr": {"vehicle": AMR | {"sensors": SENSORS}, "ros": {"profile": "nav2"}},
    "autoware": {"vehicle": {"sensors": SENSORS}, "ros": {"profile": "autoware"}},
}


def read(sim, topic):
    return typestore(topic.type).deserialize_cdr(topic.render(sim.time_ns), topic.type)


def topic_of(sim, name):
    return next(topic for topic in SceneTopics(sim).now() if topic.name == name)


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def wxyz(quat):
    return [quat.w, *xyz(quat)]


def quantities(message):
    """By name: the values, and their covariance. Of an agent that faces east at lat 0, lon 0."""
    if hasattr(message, "latitude"):
        north, east = np.radians([message.latitude, message.longitude])
        place = [east * Geod(ellps="WGS84").a, north * 6335439.3, message.altitude]
        yield "position", place, message.position_covariance
    if hasattr(message, "orientation"):
        yield "orientation", quat2euler(wxyz(message.orientation)), message.orientation_covariance
        for name in ("angular_velocity", "linear_acceleration"):
            yield name, xyz(getattr(message, name)), getattr(message, f"{name}_covariance")
    if hasattr(message, "pose"):
        pose = message.pose.pose
        values = [*xyz(pose.position), *quat2euler(wxyz(pose.orientation))]
        yield "pose", values, message.pose.covariance
    for name in ("twist", "accel"):
        if covered := getattr(message, name, None):
            motion = getattr(covered, name)
            yield name, xyz(motion.linear) + xyz(motion.angular), covered.covariance


def has_covariance(topic):
    return topic.type.endswith(("Imu", "NavSatFix", "Odometry", "WithCovarianceStamped"))


@pytest.mark.parametrize("agent", AGENTS.values(), ids=AGENTS)
def test_at_rest_every_message_scatters_as_it_states(agent):
    sim = Simulation.load(numbered(agent, sensors="noisy"))
    topics, series = list(filter(has_covariance, SceneTopics(sim).now())), defaultdict(list)
    for _ in range(1000):
        sim.step()
        for topic in topics:
            for name, values, covariance in quantities(read(sim, topic)):
                series[topic.name, name].append((values, covariance[:: len(values) + 1]))
    assert len(series) >= 6
    for (topic, name), rows in series.items():
        values, stated = np.array(rows).transpose(1, 0, 2)
        assert stated.min() >= 1e-9
        found, stated = values.var(axis=0), stated.mean(axis=0)
        if topic.endswith("odom") and sim.agent(0).has_wheel_odometry:
            # Its pose drifts, and is judged over many robots below.
            axes = [0, 5] if name == "twist" else []
        elif topic.endswith(("odom", "kinematic_state")):
            assert max(*found, *stated) < 1.01e-9
            continue
        else:
            # One antenna knows no attitude.
            axes = range(3 if "gnss" in topic else len(found))
        assert found[axes] == approx(stated[axes], rel=0.17), (topic, name)
        assert (stated[axes] > 1e-5).all()


def test_without_noise_an_imu_and_a_fix_are_true_and_say_so():
    sim = Simulation.load(one_car(sensors=SENSORS))
    imu, fix = (read(sim, topic_of(sim, f"/agent0/{leaf}")) for leaf in ("imu/data", "gnss/fix"))
    assert (wxyz(imu.orientation), fix.altitude) == ([1, 0, 0, 0], approx(0.2, abs=1e-6))
    assert {*imu.orientation_covariance[::4], *fix.position_covariance[::4]} == {1e-9}


@pytest.mark.parametrize(
    ("noise", "std"),
    [
        ({"imu_accel": {"noise_std": 0.2}}, 0.2 / G),
        ({"imu_gyro": {"noise_std": 0.2}}, 0.02),
        ({"imu_accel": {"noise_std": 0.2}, "imu_orientation": {"noise_std": 0.003}}, 0.003),
    ],
)
def test_an_orientations_noise_is_named_or_follows_from_the_imus(noise, std):
    sim = Simulation.load(one_car(sensors=SENSORS) | {"sensors": {"enabled": True, **noise}})
    imu = read(sim, topic_of(sim, "/agent0/imu/data"))
    assert imu.orientation_covariance[::4] == approx([std**2] * 3)
    assert np.linalg.norm(wxyz(imu.orientation)) == approx(1)


def test_a_random_walk_widens_the_covariance():
    sensors = [{"id": f"g{k}", "type": "gnss", "noise_std": 0.5, "bias_rw": 1} for k in range(200)]
    sim = Simulation.load(one_car(sensors=sensors))
    sim.step(400)
    fixes = [read(sim, t) for t in SceneTopics(sim).now() if t.name.endswith("/fix")]
    places, stated = zip(*(next(quantities(fix))[1:] for fix in fixes), strict=True)
    assert np.array(stated)[:, ::4] == approx(0.25 + 2)
    assert np.var(places, axis=0).mean() == approx(0.25 + 2, rel=0.17)


@pytest.mark.parametrize("encoders", [{"noise_std": 1.0}, {"noise_std": 0.1, "bias_rw": 0.1}])
def test_wheel_odometry_drifts_as_its_covariance_says(encoders):
    robot = {"vehicle": AMR | {"sensors": SENSORS[:1]}}
    robots = [robot | {"spawn": {"x": 9 * k, "yaw": 0.5}} for k in range(10)]
    whitened = []
    for seed in range(8):
        scene = numbered(*robots, sensors={"enabled": True, "wheel_speed": encoders}, rate=50)
        sim = Simulation.load(scene, seed=seed)
        for name in sim.agents:
            sim.set_input(name, TwistCommand(1.0, 0.3))
        sim.step(120)
        odometries = (read(sim, t) for t in SceneTopics(sim).now() if t.name.endswith("/odom"))
        for body, odometry in zip(sim.bodies, odometries, strict=True):
            _, values, covariance = next(quantities(odometry))
            error = np.array(values)[[0, 1, 5]] - (*body["base_pos_w"][:2], body["yaw"])
            stated = covariance.reshape(6, 6)[np.ix_((0, 1, 5), (0, 1, 5))]
            whitened.append(np.linalg.solve(np.linalg.cholesky(stated), error))
    # Three standard errors of 80 robots.
    assert np.transpose(whitened) @ whitened / 80 == approx(np.eye(3), abs=0.47)


def test_noisy_odometry_agrees_with_tf_and_repeats_through_a_snapshot():
    sim = Simulation.load(numbered(AGENTS["nav2 amr"], sensors="noisy"))
    sim.set_input(0, TwistCommand(1.0, 0.3))
    sim.step(100)
    saved, ends = sim.snapshot(), []
    for adds in (False, True):
        sim.restore(saved)
        if adds:
            sim.add_agent(spawn={"x": 50}, ros={"frames": {}})
        sim.step(100)
        ends.append(read(sim, topic_of(sim, "/odom")).pose)
    assert xyz(ends[0].pose.position) == approx(xyz(ends[1].pose.position), abs=1e-9)
    assert ends[0].covariance == approx(ends[1].covariance)
    messages = (read(sim, topic) for topic in SceneTopics(sim).now() if topic.name == "/tf")
    links = {link.child_frame_id: link.transform for m in messages for link in m.transforms}
    frame, own = links["odom"], links["base_footprint"]
    assert xyz(own.translation) == xyz(ends[1].pose.position)
    placed = xyz(frame.translation) + rotate_vector(xyz(own.translation), wxyz(frame.rotation))
    assert placed == approx(sim.bodies["base_pos_w"][0])
    turn = qmult(qinverse(wxyz(own.rotation)), np.roll(sim.bodies["base_quat_w"][0], 1))
    assert 1e-5 < abs(turn[3]) < 0.02
