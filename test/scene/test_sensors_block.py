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
        ("{list: [], sede: 1}", "unknown key 'sede'; did you mean 'seed'"),
        ("{seed: 1}", "suite form needs 'list:'"),
        ("{list: gnss}", "suite form needs 'list:'"),
        ("{list: [], enabled: 3}", "enabled must be a bool and seed a non-negative integer"),
        ("{list: [], seed: -1}", "enabled must be a bool and seed a non-negative integer"),
        ("[gnss]", "sensors[0]: entry must be a map"),
        ("[{id: [a], type: imu}]", "id must be a string"),
        (
            "[{type: imu}, {id: g, type: gnss, noise_stdd: 1}]",
            "sensors[1].noise_stdd (id=g): unknown key",
        ),
        ("[{type: imu, lag_tau_s: 1}]", "unknown key"),
        ("[{id: a}]", "missing required key 'type'"),
        ("[{type: [gnss]}]", "type must be one of the type names"),
        ("[{type: radar}]", "unknown type"),
        ("[{type: imu, rate: fast}]", "rate must be a number"),
        ("[{type: imu, bias: true}]", "bias must be a number"),
        ("[{type: camera, bias_rw: .nan}]", "bias_rw must be finite"),
        ("[{type: imu, mount: [0, .inf, 0]}]", "mount must be finite"),
        ("[{type: imu, rate: -1}]", "rate must be >= 0"),
        ("[{type: imu, noise_std: -1}]", "noise_std must be >= 0"),
        ("[{id: a, type: imu}, {id: a, type: gnss}]", "duplicate sensor id"),
        ("[{type: imu, mount: 1}]", "mount must be a map"),
        ("[{type: imu, mount: {position: [0, 0, 0]}}]", "unknown mount key"),
        ("[{type: imu, mount: [1, 2]}]", "mount must be a sequence of 3 numbers"),
        ("[{type: imu, mount: {rpy: 1}}]", "mount.rpy must be a sequence of 3 numbers"),
        (
            "[{type: imu, yaw: 1, mount: {rpy: [0, 0, 0]}}]",
            "yaw and mount.rpy both set the heading",
        ),
        ("[{type: imu, params: [1]}]", "params must be a map of numbers"),
        ("[{type: imu, params: {fov: wide}}]", "params.fov must be a number"),
        ("[{type: imu, params: {delay_s: -1}}]", "expected 0 to 10 s"),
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
