from math import pi

import pytest
import yaml
from builders import write

from vdsim_ros import SceneError
from vdsim_ros.scene.loader import load_scene


@pytest.fixture
def load(tmp_path):
    def load_block(block, top=""):
        text = f"{top}\nfleet:\n  - id: 3\n    sensors: {block}\n"
        return load_scene(write(tmp_path / "scene.yaml", text)).agents[0]

    return load_block


@pytest.mark.parametrize(
    ("block", "fragment"),
    [
        ("", "must be a sequence of entries"),
        ("''", "empty value"),
        ("absent.yaml", "sensors file not loadable"),
        ("{list: [], sede: 1}", "sensors.sede: unknown key; did you mean 'seed'"),
        ("{seed: 1}", "sensors.list: missing; this key is required"),
        ("{list: gnss}", "sensors.list: expected a list, found 'gnss'"),
        ("{list: [], enabled: 3}", "enabled: expected true or false, found '3'"),
        ("{list: [], enabled: 1}", "enabled: expected true or false, found '1'"),
        ("{list: [], seed: 1.0}", "seed: expected a whole number, found '1.0'"),
        ("{list: [], seed: true}", "seed: expected a whole number, found 'true'"),
        ("{list: [], seed: }", "seed: expected a value, found nothing"),
        ("{list: [], seed: -1}", "seed: expected a number of at least 0, found '-1'"),
        ("[gnss]", "sensors[0]: expected a map, found 'gnss'"),
        ("[{id: [a], type: imu}]", "id: expected text, found a list of 1"),
        (
            "[{type: imu}, {id: g, type: gnss, noise_stdd: 1}]",
            "sensors[1].noise_stdd (id=g): unknown key",
        ),
        ("[{type: imu, lag_tau_s: 1}]", "unknown key"),
        ("[{id: a}]", "type (id=a): missing; this key is required"),
        ("[{type: [gnss]}]", "type: expected one of lidar, camera, imu,"),
        ("[{type: radar}]", "wheel_speed, steer, found 'radar'"),
        ("[{type: imu, rate: fast}]", "rate: expected a number, found 'fast'"),
        ("[{type: imu, rate: }]", "rate: expected a value, found nothing"),
        ("[{type: imu, mount: {pos: }}]", "mount.pos: expected a value, found nothing"),
        ("[{type: lidar, params: {beams: }}]", "params.beams: expected a value, found nothing"),
        ("[{type: lidar, params: {range_min: 40}}]", "params.range_max: expected more than"),
        ("[{type: imu, bias: true}]", "bias: expected a number, found 'true'"),
        ("[{type: camera, bias_rw: .nan}]", "bias_rw: expected a finite number"),
        ("[{type: imu, mount: [0, .inf, 0]}]", "mount[1]: expected a finite number"),
        ("[{type: imu, rate: -1}]", "rate: expected a number of at least 0"),
        ("[{type: imu, noise_std: -1}]", "noise_std: expected a number of at least 0"),
        ("[{id: a, type: imu}, {id: a, type: gnss}]", "duplicate sensor id"),
        ("[{type: imu, mount: 1}]", "mount: expected a map, found '1'"),
        ("[{type: imu, mount: {position: [0, 0, 0]}}]", "mount.position: unknown key"),
        ("[{type: imu, mount: [1, 2]}]", "mount: expected a list of 3, found a list of 2"),
        ("[{type: imu, mount: {rpy: 1}}]", "mount.rpy: expected a list, found '1'"),
        (
            "[{type: imu, yaw: 1, mount: {rpy: [0, 0, 0]}}]",
            "yaw and mount.rpy both set the heading",
        ),
        ("[{type: imu, params: [1]}]", "params: expected a map, found a list of 1"),
        ("[{type: imu, params: {fov: wide}}]", "params.fov: unknown key"),
        ("[{type: lidar, params: {fov_deg: wide}}]", "params.fov_deg: expected a number"),
        ("[{type: imu, params: {delay_s: -1}}]", "delay_s: expected a number of at least 0"),
        ("[{type: imu, params: {delay_s: 11}}]", "delay_s: expected a number of at most 10"),
        # With two faults, the earlier check speaks.
        ("[{type: radar, colour: 1}]", "unknown key"),
        ("[{id: a, type: imu}, {id: a, type: imu, mount: 1}]", "duplicate sensor id"),
    ],
)
def test_each_error_names_the_place_the_agent_and_the_fault(load, block, fragment):
    with pytest.raises(SceneError) as raised:
        load(block)
    assert "scene.yaml:4: agent 3: fleet[0].sensors" in str(raised.value)
    assert fragment in str(raised.value)


def test_a_malformed_sensors_file_gives_the_parsers_place(load, tmp_path):
    write(tmp_path / "broken.yaml", "enabled: true\nsteer: {bias: [}\n")
    with pytest.raises(SceneError, match=r"sensors file not loadable: .*broken.yaml:2:\d+"):
        load("broken.yaml")


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ("[{type: gnss, noise_std: 0.5}, {type: gnss_pos}]", {"gnss_pos": 0.5, "gnss_vel": 0.5}),
        ("[{type: imu, noise_std: 0.05}, {type: imu_gyro, mount: [1, 0, 0]}]", {"imu_gyro": 0.05}),
        (
            "[{type: gnss, noise_std: 0.5}, {type: gnss_pos, noise_std: 0.1}]",
            {"gnss_pos": 0.1, "gnss_vel": 0.5},
        ),
        (
            "[{type: gnss, noise_std: 0.5}, {type: gnss, noise_std: 0.2}]",
            {"gnss_pos": 0.2, "gnss_vel": 0.2},
        ),
        ("[{type: steer, noise_std: 0.5}, {type: steer, bias: 1}]", {"steer": 0}),
    ],
)
def test_later_entries_replace_their_groups_whole(load, block, expected):
    noise = load(block).noise
    assert noise.enabled
    assert {group: getattr(noise, group).noise_std for group in expected} == expected


@pytest.mark.parametrize(
    ("block", "enabled", "steer_bias"),
    [
        ("[]", True, 7),
        ("[{type: imu, mount: [1, 0, 0], rate: 5}]", True, 7),
        ("[{type: lidar, noise_std: 1}]", True, 7),
        ("{list: [{type: imu}]}", True, 7),
        ("[{type: imu, bias: 0}]", True, 0),
        ("{list: [{type: imu}], seed: 4}", False, 0),
        ("{list: [], enabled: true}", True, 0),
        ("truth", False, 0),
    ],
)
def test_the_scenes_file_stays_unless_the_block_speaks_of_noise(
    load, tmp_path, block, enabled, steer_bias
):
    write(tmp_path / "all.yaml", {"enabled": True, "steer": {"bias": 7}})
    noise = load(block, top="sensors: all.yaml").noise
    assert (noise.enabled, noise.steer.bias) == (enabled, steer_bias)


def test_ids_are_their_source_text_and_every_sensor_gets_a_valid_name(load):
    ids = ["", "imu", "", "true", "012", "front-cam", "café", "전방", "base_link", "a__b"]
    agent = load("[" + ", ".join(f"{{id: {label or repr('')}, type: imu}}" for label in ids) + "]")
    assert [sensor.id for sensor in agent.sensors] == [label or "imu" for label in ids]
    names = [
        "imu_2",
        "imu",
        "imu_3",
        "true",
        "sensor_012",
        "front_cam",
        "cafe",
        "sensor",
        "base_link_2",
        "a_b",
    ]
    assert [sensor.name for sensor in agent.sensors] == names


def test_yaw_is_in_degrees_and_rates_have_defaults(load):
    entries = [
        {"type": "LIDAR", "mount": [1, 2, 3], "yaw": 90},
        {"type": "gnss_vel"},
        {"type": "steer"},
    ]
    lidar, gnss, steer = load(yaml.safe_dump(entries, default_flow_style=True, width=999)).sensors
    assert (lidar.pos, lidar.rpy) == ((1, 2, 3), (0, 0, pi / 2))
    assert (lidar.rate, gnss.rate, steer.rate) == (10, 10, 200)
