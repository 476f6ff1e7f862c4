"""What the two profiles publish, read from bags."""

import struct
from math import atan2, hypot, pi

import numpy as np
import pytest
from bags import decoded
from builders import G, one_car
from pytest import approx
from worlds import box

from vdsim_ros import Recorder, Simulation, TwistCommand
from vdsim_ros.agents.car.control.vehicle_interface import AutowareControl

SMALL = [
    {"id": "imu", "type": "imu", "rate": 30},
    {"id": "gnss", "type": "gnss"},
    {"id": "lidar", "type": "lidar", "params": {"channels": 4, "beams": 90}},
    {"id": "camera", "type": "camera", "params": {"width": 8, "height": 6}},
]
REPORTS = {"velocity_status", "steering_status", "gear_status", "control_mode"}
KINEMATICS = {"/localization/kinematic_state", "/localization/acceleration"}
ESTIMATE = {"/localization/pose_estimator/pose_with_covariance"}


def recorded(sim, folder, seconds=0.1):
    with Recorder(sim, folder):
        sim.step(round(seconds / sim.dt))
    return decoded(folder)


def autoware_car(vx=0.0, obstacles=(), **ros):
    agent = {"ros": {"profile": "autoware", "initial_gear": "DRIVE", **ros}}
    return Simulation.load(
        one_car(vx, agent=agent, sensors=SMALL, obstacles=list(obstacles)), strict=True
    )


def parents(messages):
    return {t.child_frame_id: t.header.frame_id for m in messages for t in m.transforms}


@pytest.mark.parametrize(
    ("localization", "own", "debug", "frames"),
    [
        ("ground_truth", KINEMATICS, ESTIMATE, {"base_link": "map"}),
        ("external", ESTIMATE, KINEMATICS, {}),
        ("none", set(), set(), {}),
    ],
)
def test_each_localisation_of_autoware_has_its_topics(localization, own, debug, frames, tmp_path):
    bag = recorded(autoware_car(localization=localization), tmp_path, 1.0)
    assert {t for t in bag if t.startswith("/localization")} == own
    assert {t.removeprefix("/simulation/debug") for t in bag if "/debug/" in t} == debug
    assert {t: len(bag[t]) for t in bag if t.startswith("/vehicle")} == {
        f"/vehicle/status/{r}": 41 for r in REPORTS
    }
    assert ("/sensing/imu/imu_data" in bag) == bool(own)
    assert parents(bag["/tf"] + bag["/tf_static"]) == frames


def test_in_a_steady_corner_everything_is_about_the_rear_axle(tmp_path):
    sim = autoware_car(8)
    sim.operate(0, control=AutowareControl(0.0, 0.15))
    sim.step(1200)
    bag, state = recorded(sim, tmp_path), sim.state(0)
    ahead = sim.agent(0).model.params.cg_to_rear
    odometry, velocity = (
        bag["/localization/kinematic_state"][-1],
        bag["/vehicle/status/velocity_status"][-1],
    )
    place, lateral = odometry.pose.pose.position, state.vy - ahead * state.yaw_rate
    assert (odometry.header.frame_id, odometry.child_frame_id) == ("map", "base_link")
    assert (hypot(state.x - place.x, state.y - place.y), place.z) == approx((ahead, 0))
    assert (
        velocity.longitudinal_velocity,
        velocity.lateral_velocity,
        velocity.heading_rate,
    ) == approx((state.vx, lateral, state.yaw_rate), rel=1e-5)
    accel, imu = bag["/localization/acceleration"][-1].accel, bag["/sensing/imu/imu_data"][-1]
    assert (accel.accel.linear.x, accel.accel.linear.y) == approx(
        (-lateral * state.yaw_rate, state.vx * state.yaw_rate), abs=0.01
    )
    assert (imu.linear_acceleration.z, accel.covariance[0]) == approx((G, 0.001))
    # The kit's IMU hangs upside down.
    raw = bag["/sensing/imu/tamagawa/imu_raw"][-1]
    assert raw.header.frame_id == "tamagawa/imu_link"
    assert raw.angular_velocity.z == approx(-state.yaw_rate, rel=0.01)


def test_the_clouds_have_autowares_exact_layout(tmp_path):
    bag = recorded(autoware_car(obstacles=[box((10, 0, 2), (1, 8, 4))]), tmp_path)
    short, long = (bag[f"/sensing/lidar/top/pointcloud_raw{end}"][0] for end in ("", "_ex"))
    layout = [("x", 0, 7), ("y", 4, 7), ("z", 8, 7), ("intensity", 12, 2), ("return_type", 13, 2)]
    layout += [("channel", 14, 4), ("azimuth", 16, 7), ("elevation", 20, 7), ("distance", 24, 7)]
    layout += [("time_stamp", 28, 6)]
    for cloud, fields, step in ((short, layout[:6], 16), (long, layout, 32)):
        assert [(f.name, f.offset, f.datatype, f.count) for f in cloud.fields] == [
            (*f, 1) for f in fields
        ]
        assert (cloud.header.frame_id, cloud.point_step, len(cloud.data)) == (
            "sensor_kit_base_link",
            step,
            step * cloud.width,
        )
    points = list(struct.iter_unpack("<3f2BH3fI", long.data))
    assert [point[:6] for point in points] == list(struct.iter_unpack("<3f2BH", short.data))
    assert len(points) > 90
    for x, y, z, _, kind, channel, azimuth, elevation, distance, delay in points:
        assert (kind, delay) == (1, 0)
        assert (azimuth, distance) == approx((atan2(y, x), hypot(x, y, z)), abs=1e-5)
        assert elevation == approx(np.radians(-15 + 10 * channel), abs=1e-5)


def test_the_camera_and_the_gnss_are_awsims(tmp_path):
    bag = recorded(autoware_car(obstacles=[box((5, 0, 2), (1, 20, 9), color="red")]), tmp_path)
    image, info = (
        bag[f"/sensing/camera/traffic_light/{leaf}"][0] for leaf in ("image_raw", "camera_info")
    )
    assert (image.encoding, image.data[0], image.data[2] > 50) == ("bgr8", 0, True)
    assert {m.header.frame_id for m in (image, info)} == {
        "traffic_light_left_camera/camera_optical_link"
    }
    pose, covered = bag["/sensing/gnss/pose"][0], bag["/sensing/gnss/pose_with_covariance"][0]
    assert pose.pose.position.z == covered.pose.pose.position.z == approx(1.8, abs=0.01)
    assert bag["/sensing/gnss/ublox/nav_sat_fix"][0].header.frame_id == "gnss_link"


def nav2_agent(blueprint="amr.small", spawn=None, **ros):
    return {
        "id": 0,
        "ros": {"profile": "nav2", **ros},
        "vehicle": {"blueprint": blueprint},
        "spawn": spawn or {},
    }


@pytest.mark.parametrize("blueprint", ["amr.small", "sedan"])
def test_nav2_leaves_room_for_a_localiser_a_map_server_and_a_description(blueprint, tmp_path):
    def run(name, **ros):
        scene = {"agents": [nav2_agent(blueprint, **ros)], "occupancy_map": "nav2/rooms.yaml"}
        scene["agents"][0]["spawn"] = {"x": -20}
        bag = recorded(Simulation.load(scene, strict=True), tmp_path / name)
        return set(bag), parents(bag["/tf"] + bag["/tf_static"])

    topics, frames = run("whole")
    assert topics >= {"/scan", "/odom", "/imu", "/joint_states", "/map", "/robot_description"}
    chain = {"odom": "map", "base_footprint": "odom", "base_link": "base_footprint"}
    assert frames.items() >= (chain | {"base_scan": "base_link", "imu_link": "base_link"}).items()
    fewer, frames = run("bare", localization="external", publish_description=False)
    assert (topics - fewer, frames) == ({"/map", "/robot_description"}, {"base_footprint": "odom"})


@pytest.mark.parametrize("blueprint", ["amr.small", "sedan"])
def test_nav2s_odometry_goes_on_when_the_robot_is_put_elsewhere(blueprint, tmp_path):
    sim = Simulation.load({"agents": [nav2_agent(blueprint)]})
    sim.set_input(0, TwistCommand(0.2, 0.02))
    with Recorder(sim, tmp_path):
        sim.step(200)
        sim.move_agent(0, x=30, y=40, yaw=pi / 2)
        sim.step(200)
    bag = decoded(tmp_path, "/odom", "/tf")
    track = np.array([(m.pose.pose.position.x, m.pose.pose.position.y) for m in bag["/odom"]])
    assert np.abs(np.diff(track, axis=0)).max() < 0.25 * sim.dt * 1.3
    frame = [t.transform for m in bag["/tf"] for t in m.transforms if t.child_frame_id == "odom"][
        -1
    ]
    turn = np.exp(2j * atan2(frame.rotation.z, frame.rotation.w))
    placed = complex(frame.translation.x, frame.translation.y) + turn * complex(*track[-1])
    assert (placed.real, placed.imag) == approx(tuple(sim.bodies["base_pos_w"][0, :2]), abs=1e-3)


@pytest.mark.parametrize(("uses_inf", "nothing"), [(True, np.inf), (False, 29.99)])
def test_a_scan_can_end_short_of_its_range(uses_inf, nothing, tmp_path):
    agent = nav2_agent(scan_use_inf=uses_inf)
    agent["vehicle"]["sensors"] = [{"type": "lidar", "mount": [0, 0, 0.1], "params": {"beams": 4}}]
    scan = recorded(Simulation.load({"agents": [agent]}), tmp_path)["/scan"][0]
    assert list(scan.ranges) == approx([nothing] * 4)
