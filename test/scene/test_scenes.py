import json
from math import dist
from pathlib import Path

import jsonschema
import numpy as np
import pytest
import yaml
from builders import one_car, write
from pytest import approx

from vdsim_ros import SceneError, Simulation
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.json_schema import json_schema
from vdsim_ros.scene.files.export import scene_to_dict, scene_to_yaml
from vdsim_ros.scene.files.finder import shipped_names
from vdsim_ros.scene.keys import SceneFile
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.topics.naming import check_names


def test_the_three_forms_mean_the_same():
    write(Path("car.yaml"), {"mass": 1200})
    write(Path("tire.yaml"), {"B_lat": 9})
    common = {"id": 0, "level": "l1", "control": "INTERNAL", "path": {"shape": {"type": "circle"}}}
    flat = {"x0": 1, "y0": 2, "yaw0": 3, "vx0": 4, "sensors": [{"type": "steer"}]}
    car = {"blueprint": "car.yaml", "parts": {"tire": "tire.yaml"}}
    nested = {
        "vehicle": car | {"sensors": flat["sensors"]},
        "spawn": {"x": 1, "y": 2, "yaw": 3, "vx": 4},
    }
    forms = {
        "fleet": car | flat,
        "agents": nested,
        "vehicles": {"vehicle": "car.yaml", "tire": "tire.yaml"} | flat,
    }
    first, *others = (
        load_scene({form: [common | keys]}, strict=True) for form, keys in forms.items()
    )
    assert others == [first, first]
    assert (first.agents[0].model.level, first.agents[0].spawn.yaw, first.agents[0].internal) == (
        "L1",
        3,
        True,
    )


def test_precedence_is_key_by_key():
    scene = one_car(
        rate=100,
        time_scale=3,
        cmd_timeout=0.4,
        seed=2,
        grade=0.1,
        bank=0.2,
        environment={"bank": 0},
        sim={
            "time_scale": 2,
            "t_end": 9,
            "solver": "rk4_fine",
            "max_substeps": 200,
            "integrator": "Euler",
        },
        map={"road": {"surface": {"mu": 0.6}}},
    )
    loaded = load_scene(scene, t_end=5)
    timing, ground = loaded.timing, loaded.ground
    assert (timing.dt, timing.time_scale, timing.cmd_timeout, timing.t_end) == (0.01, 2, 0.4, 5)
    assert (timing.integrator, timing.substeps, loaded.seed) == ("euler", 100, 2)
    assert (ground.mu, ground.grade, ground.bank) == (0.6, 0.1, 0)
    assert load_scene(scene | {"mu": 0.8}).ground.mu == 0.8


@pytest.mark.parametrize(
    ("rate", "seconds", "steps"),
    [(200, 40, 8000), (200, 0.0051, 2), (300, 1, 300), (60, 3600, 216000), (1000, 0.07, 70)],
)
def test_a_run_ends_at_the_first_step_that_reaches_its_end(rate, seconds, steps):
    assert load_scene(one_car(rate=rate)).timing.steps_to_reach(seconds) == steps


def test_files_are_tried_in_order(tmp_path):
    write(tmp_path / "configs/catalog/manifest.yaml", {"parts": []})
    scene = write(tmp_path / "configs/scenes/s.yaml", one_car(map="map.figure8"))
    assert load_scene(scene).found[0].path == config_dir() / "maps/figure8.yaml"
    for mu, base in enumerate([Path.cwd(), tmp_path / "configs", tmp_path, scene.parent], start=2):
        write(base / "maps/figure8.yaml", {"road": {"surface": {"mu": mu}}})
        assert load_scene(scene).ground.mu == mu


def test_a_miss_lists_every_place_tried(tmp_path):
    scene = write(tmp_path / "s.yaml", one_car(comms="hil_setp"))
    with pytest.raises(SceneError, match="did you mean 'hil_setup'") as raised:
        load_scene(scene)
    assert all(
        str(base / "comms/hil_setp.yaml") in str(raised.value)
        for base in (Path.cwd(), tmp_path, config_dir())
    )


def test_an_unknown_key_is_refused_with_its_line_and_the_nearest_key(tmp_path):
    scene = write(tmp_path / "s.yaml", "agents:\n  - id: 4\n    name: ego\n    spawn: {yaww: 1}\n")
    with pytest.raises(SceneError) as raised:
        load_scene(scene)
    assert str(raised.value) == (
        f"{scene}:4: agent 4 (ego): agents[0].spawn.yaww: unknown key; did you mean 'yaw'?"
    )


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        ({"fleet": []}, "no agents"),
        ({"agents": {"id": 0}}, "agents: expected a list, found a map"),
        ({"agents": [{}]}, r"agents\[0\].id: missing"),
        ({"agents": [{"id": -1}]}, "at least 0"),
        ({"agents": [{"id": 2**32}]}, "below 4294967296"),
        ({"agents": [{"id": 1}, {"id": 1}]}, "repeated agent id '1'"),
        ({"agents": [{"id": 1}, {"id": 2, "name": "agent1"}]}, "repeated agent name"),
        (one_car(agent={"name": "../x"}), "expected a ROS name"),
        (
            one_car(agent={"control": "manual"}),
            "expected one of external, internal, found 'manual'",
        ),
        (one_car(agent={"spawn": {"x": "far"}}), "spawn.x: expected a number, found 'far'"),
        (one_car(agent={"spawn": {"x": True}}), "spawn.x: expected a number, found 'true'"),
        (one_car(agent={"spawn": {"x": float("nan")}}), "expected a finite number"),
        (one_car(agent={"path": {"points": [[1, 1], [1, 1]]}}), "at least 2 different points"),
        (one_car(agent={"path": {"points": [[1, 1], [2]]}}), r"points\[1\]: expected \[x, y\]"),
        (
            one_car(agent={"path": "figure8_centerline", "control": "internal", "speed": -1}),
            "forwards",
        ),
        (one_car(level="L9"), "expected one of K, L0, L1, L2, L3, L4, L5"),
        (one_car(map={"driving_line": {"source": "rd5"}}), "does not support 'rd5'"),
        (one_car(map={"driving_line": {"source": "xodr"}}), "does not support 'xodr'"),
        (one_car(sim={"dt": 0.01, "rate": 200}), "disagrees with sim.rate"),
        (one_car(sim={"dt": 0.01}, rate=200), "disagrees with the top-level rate"),
        (one_car(sim={"max_substeps": 0}), "above 0"),
        (one_car(sim={"dt": 0.2}), "substep of 0.02 s is too long"),
        (one_car(run={"mode": "batch"}), "expected one of rt_comms, api"),
        (one_car(origin={"lat": 91}), "at most 90"),
        (
            one_car(
                comms={"channels": [{"source": "0.state", "to": [{"ip": "localhost", "port": 1}]}]}
            ),
            "dotted IPv4",
        ),
        ("figure9", "did you mean 'figure8'"),
    ],
)
def test_bad_scenes_are_refused_by_name(scene, message):
    with pytest.raises(SceneError, match=message):
        Simulation.load(scene)


@pytest.mark.parametrize(
    ("ros", "message"),
    [
        ({"topics": {"odometry": "o"}}, "did you mean 'odom'"),
        ({"topics": {"odom": "a b"}}, "expected letters"),
        ({"topics": {"odom": "/tf"}}, "belongs to the simulator"),
        ({"frames": {"odom": "/odom"}}, "expected letters"),
        ({"frames": {"imu": "agent0/base_link"}}, "already belongs"),
    ],
)
def test_bad_renames_are_refused(ros, message):
    with pytest.raises(SceneError, match=message):
        check_names(load_scene(one_car(agent={"ros": ros})))


@pytest.mark.parametrize(
    ("scene", "message"),
    [
        (one_car(agent={"control": "internal"}), "target speed is 0"),
        (
            {"fleet": [{"id": 0}, {"id": 1, "x0": 2, "y0": 2.5, "yaw0": 1}]},
            "starts overlapping agent 0",
        ),
        (one_car(sensors=[{"type": "imu", "rate": 500}]), "above the scene's rate"),
        (one_car() | {"sensors": {"steer": {"bias": 1}}}, "add 'enabled: true'"),
        (
            {"fleet": [{"id": 5}, {"id": 0, "name": "ego", "y0": 9}], "comms": "vds1_loopback"},
            "'ego' means the first agent, 5",
        ),
        (one_car(rate=50), "needs 20 substeps"),
        (one_car(0, {"wheelbase": 3}), "differs from cg_to_front"),
    ],
)
def test_doubtful_scenes_warn(scene, message):
    (warning,) = Simulation.load(scene).warnings
    assert message in warning


def test_cars_whose_bounding_boxes_alone_overlap_do_not_warn():
    fleet = [{"id": 0, "yaw0": 0.8}, {"id": 1, "x0": -1.5, "y0": 1.5, "yaw0": 0.8}]
    assert Simulation.load({"fleet": fleet}).warnings == []


def test_the_oval_starts_on_its_lower_straight():
    points = (
        load_scene(one_car(agent={"path": {"shape": {"R": 10, "L": 40, "n": 9}}}))
        .agents[0]
        .route.points
    )
    expected = [(-20, -10), (0, -10), (20, -10), (30, 0), (20, 10), (0, 10), (-20, 10), (-30, 0)]
    assert np.array(points)[:, :2] == approx(np.array(expected))


def test_the_figure_8_starts_at_its_spawn_and_has_no_radius_under_40_m():
    points = [point[:2] for point in load_scene("figure8").driving_line.points]
    assert points[0] == (-15, -1.5)
    assert points[1][0] > -15
    assert points[1][1] == -1.5
    for a, b, c in zip(points, np.roll(points, 1, 0), np.roll(points, 2, 0), strict=True):
        twice_area = abs((b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]))
        assert 2 * twice_area / (dist(a, b) * dist(b, c) * dist(a, c)) < 1 / 40


SHIPPED = [
    *shipped_names("scenes"),
    *(one_car(comms=name) for name in shipped_names("comms")),
    *(one_car() | {"sensors": name} for name in shipped_names("sensors")),
    *(one_car(sim={"solver": name}) for name in shipped_names("solvers")),
    *(
        {"fleet": [{"id": 0, "blueprint": name.replace("amr_", "amr.")}]}
        for name in shipped_names("blueprints")
    ),
    *({"fleet": [{"id": 0, "parts": {"tire_rl": name}}]} for name in shipped_names("parts/tire")),
]


@pytest.mark.parametrize("source", SHIPPED)
def test_every_shipped_file_loads_cleanly_and_survives_export(source):
    sim = Simulation.load(source, strict=True)
    assert sim.warnings == []
    assert (
        load_scene(write(Path("resolved.yaml"), scene_to_yaml(sim.scene)), strict=True) == sim.scene
    )


def test_the_schema_tells_good_from_bad():
    schema = json.loads(json_schema(SceneFile))
    jsonschema.Draft202012Validator.check_schema(schema)
    validator = jsonschema.Draft202012Validator(schema)
    for name in shipped_names("scenes"):
        validator.validate(yaml.safe_load((config_dir() / f"scenes/{name}.yaml").read_text()))
        validator.validate(scene_to_dict(load_scene(name)))
    validator.validate(one_car(agent={"notes": ["a"], "spawn": {"x-why": 1}}, author="me"))
    for bad in (
        one_car(sensors=[{"type": "radar"}]),
        one_car(agent={"spawn": {"yaww": 1}}),
        one_car(sim={"dt": -1}),
        one_car(mu=-1),
    ):
        assert not validator.is_valid(bad)
