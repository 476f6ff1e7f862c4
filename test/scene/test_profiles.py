"""Map projections, Autoware's files, and the names of the two profiles."""

import numpy as np
import pytest
import yaml
from builders import numbered, one_car, simulate, write
from plugins import run_python
from pytest import approx

from vdsim_ros import SceneError, Simulation
from vdsim_ros.ros.launcher.plan import scene_for
from vdsim_ros.ros.options import parse_assignments
from vdsim_ros.scene.files.export import scene_to_yaml
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.topics.naming import check_names, topic_name

VAN = {"wheel_radius": 0.4, "wheel_width": 0.2, "wheel_base": 3.5, "wheel_tread": 1.7}
VAN |= {"front_overhang": 0.8, "rear_overhang": 1.2, "left_overhang": 0.1, "right_overhang": 0.1}
VAN |= {"vehicle_height": 2.2, "max_steer_angle": 0.6}
LEVEL = {"x": 0, "y": 0, "z": 0, "roll": 0, "pitch": 0, "yaw": 0}


def square(name):
    return {"projector_type": "MGRS", "vertical_datum": "WGS84", "mgrs_grid": name}


def around(kind, latitude, longitude):
    return {"projector_type": kind, "map_origin": {"latitude": latitude, "longitude": longitude}}


def robot(**ros):
    return {"ros": {"profile": "nav2", **ros}, "vehicle": {"blueprint": "amr.small"}}


# From GeographicLib 2.1.2's GeoConvert and TransverseMercatorProj, which Autoware builds on.
@pytest.mark.parametrize(
    ("projection", "lat", "lon"),
    [
        (square("54SUE"), 35.68673070920, 139.68486902258),
        (square("56HLH"), -33.88364525741, 151.71318687010),
        (square("32UPU"), 48.27731233457, 11.43960576061),
        (square("10SEG"), 37.49336960338, -122.08369874653),
        (square("33XWG"), 77.90354082084, 18.46441719224),
        (square("19FDA"), -53.69835682044, -69.28778102337),
        (around("LocalCartesianUTM", 35.6, 139.7), 36.05712766486, 140.59186251665),
        (around("LocalCartesianUTM", -33.9, 151.2), -33.45877607545, 152.08070395450),
        (around("TransverseMercator", 35.6, 139.7), 36.04743780917, 140.59925300277),
    ],
)
def test_gnss_far_from_the_corner_of_a_map_follows_its_projection(projection, lat, lon, tmp_path):
    file = write(tmp_path / "map_projector_info.yaml", projection)
    ahead = simulate().agent(0).model.params.cg_to_rear
    agent = {"spawn": {"x": 81000 + ahead, "y": 50000}}
    gnss = [{"type": "gnss", "mount": [0, 0, 0]}]
    fix = simulate(agent=agent, sensors=gnss, projection=file, ground_height=40).measure(0, "gnss")
    assert fix.position == approx((81000, 50000, 40), abs=1e-9)
    assert (fix.lat, fix.lon, fix.alt) == approx((lat, lon, 40), abs=1e-9)


@pytest.mark.parametrize(
    ("projection", "message"),
    [
        (square("54SAE"), "mgrs_grid: expected a 100 km square"),
        ({"projector_type": "MGRS"}, "mgrs_grid: missing"),
        ({"projector_type": "TransverseMercator"}, "map_origin: missing"),
        ({"projector_type": "Mercator"}, "projector_type: expected one of"),
    ],
)
def test_a_bad_projection_names_its_file_and_key(projection, message, tmp_path):
    with pytest.raises(SceneError, match=rf"place\.yaml.*{message}"):
        simulate(projection=write(tmp_path / "place.yaml", projection))


def test_the_arguments_read_a_map_a_vehicle_and_a_kit_as_autoware_lays_them_out(
    tmp_path, monkeypatch
):
    share = tmp_path / "install/share"
    write(tmp_path / "town/map_projector_info.yaml", square("32UPU"))
    write(
        share / "van_description/config/vehicle_info.param.yaml", {"/**": {"ros__parameters": VAN}}
    )
    kit = LEVEL | {"x": 1, "z": 2, "yaw": np.pi / 2}
    write(
        share / "roof_description/config/sensors_calibration.yaml",
        {"base_link": {"sensor_kit_base_link": kit}},
    )
    frames = ("gnss_link", "tamagawa/imu_link", "traffic_light_left_camera/camera_link")
    on_kit = {"sensor_kit_base_link": {frame: LEVEL | {"x": 0.5} for frame in frames}}
    write(share / "roof_description/config/sensor_kit_calibration.yaml", on_kit)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/nowhere:{share.parent}")
    words = [
        "scene:=autoware",
        f"map_path:={tmp_path}/town",
        "vehicle_model:=van",
        "sensor_model:=roof",
    ]
    scene = scene_for(parse_assignments(words))
    car, sensors = scene.agents[0].model.params, {s.name: s for s in scene.agents[0].sensors}
    assert (scene.projection.mgrs_grid, scene.warnings) == ("32UPU", ())
    assert (car.wheelbase, car.track_rear, car.body_width) == approx((3.5, 1.7, 1.9))
    assert (car.wheel_radius_nominal, car.max_steer_angle_wheel) == (0.4, 0.6)
    assert (*sensors["gnss"].pos, *sensors["gnss"].rpy) == approx((1, 0.5, 2, 0, 0, np.pi / 2))
    assert sensors["lidar"].pos == approx((1, 0, 2))


@pytest.mark.parametrize("name", ["autoware", "nav2"])
def test_a_resolved_scene_of_a_profile_loads_as_itself(name):
    scene = load_scene(name, strict=True)
    again = load_scene(yaml.safe_load(scene_to_yaml(scene)), strict=True)
    assert scene.warnings == ()
    assert Simulation(again).state_hash() == Simulation(scene).state_hash()
    assert (again.agents[0].ros, again.projection) == (scene.agents[0].ros, scene.projection)


def test_a_lone_nav2_robot_has_the_root_and_several_have_their_names():
    [alone] = load_scene(numbered(robot())).agents
    first, second = load_scene(numbered(robot(), robot(namespace="hall/b"))).agents
    assert [topic_name(a, "lidar/scan") for a in (alone, first, second)] == [
        "/scan",
        "/agent0/scan",
        "/hall/b/scan",
    ]
    assert {a.frame("lidar") for a in (alone, first, second)} == {"base_scan"}


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ([{"ros": {"profile": "autoware"}}] * 2, "Autoware drives one car"),
        ([robot(namespace="a")] * 2, "its own ros.namespace"),
        ([robot(namespace="a b")], "expected a ROS namespace"),
        ([robot(profile="autoware")], "autoware is for cars"),
        ([robot(topics={"control_cmd": "/x"})], "nothing of this name"),
    ],
)
def test_names_that_cannot_work_are_refused(agents, message):
    with pytest.raises(SceneError, match=message):
        check_names(load_scene(numbered(*agents)))


def test_a_key_of_another_profile_warns():
    scene = load_scene(one_car(agent={"ros": {"initial_gear": "DRIVE"}}))
    assert ["initial_gear: has no effect" in warning for warning in scene.warnings] == [True]


def test_a_key_beside_ros_is_sent_under_it():
    with pytest.raises(SceneError, match="profile: unknown key; it belongs under 'ros:'"):
        load_scene(one_car(agent={"profile": "nav2"}))


def test_a_launcher_reads_the_profiles_without_heavy_imports():
    scene = numbered({}, {"ros": {"profile": "autoware"}}, robot(namespace="a"))
    loaded = run_python(f"""
        import sys
        from vdsim_ros.scene.loader import load_scene
        from vdsim_ros.topics.naming import check_names

        check_names(load_scene({scene}))
        print(*sys.modules)
    """)
    assert not {"numba", "mujoco", "rclpy", "rosbags"} & set(loaded.split())
