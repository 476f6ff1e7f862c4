"""A key that nothing reads is an error, unless it is the user's own or another program's."""

import copy
from pathlib import Path

import pytest
import yaml
from builders import one_car, write
from campaigns import resolved
from worlds import map_keys, save_image

from vdsim_ros import SceneError, Simulation
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene

SEDAN = dict.fromkeys(("body", "aero", "ride", "brake", "steering", "drivetrain"), "sedan")
CAR = {
    "blueprint": {"parts": SEDAN | {"tire": {"lugre": {"enabled": False}}}, "overrides": {}},
    "parts": {"aero": {"frontal_area": 2}},
    "overrides": {"mass": 1600, "actuator": {"steer": {"tau_s": 0.1}}},
    "noise": {"enabled": True, "steer": {"bias": 0.1}},
}
SCENE = {
    "sim": {"solver": {"max_substeps": 20}},
    "map": {"road": {"surface": {"mu": 0.9}}, "driving_line": {"type": "straight"}},
    "comms": {"channels": [{"source": "0.state", "to": [{"port": 9}]}]},
    "obstacles": [{"shape": "box", "pos": [50, 0, 0], "size": [1, 1, 1]}],
    "expect": [{"metric": "dist", "min": 0}],
    "agents": [
        {"id": 0, "spawn": {"x": 1}, "ros": {}, "path": {"shape": {"n": 8}}, "vehicle": CAR},
        {"id": 1, "vehicle": {"blueprint": {"mass": 1400}}},
        {"id": 2, "vehicle": {"blueprint": "amr.small", "parts": {}, "overrides": {"mass": 40}}},
    ],
}


def ways_to_maps(value, way=()):
    if isinstance(value, dict):
        yield way
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from ways_to_maps(value[key], (*way, key))


def with_keys(scene, way, keys):
    scene = holder = copy.deepcopy(scene)
    for key in way:
        holder = holder[key]
    holder |= keys
    return scene


@pytest.mark.parametrize("way", list(ways_to_maps(SCENE)), ids=str)
def test_every_map_refuses_an_unknown_key_and_takes_the_users_own(way):
    with pytest.raises(SceneError, match="pedestrians: unknown key"):
        load_scene(with_keys(SCENE, way, {"pedestrians": 3}))
    own = {"notes": ["a"], "description": "b", "comment": {"c": 1}, "author": "d", "x-team": 5}
    text = yaml.safe_dump(with_keys(SCENE, way, own | {"shared": "ANCHOR"}), sort_keys=False)
    scene = load_scene(write(Path("scene.yaml"), text.replace("ANCHOR", "{a: &a {b: 1}}")))
    assert (scene, scene.warnings) == (load_scene(SCENE), ())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("obstacle: []", "obstacle: unknown key; did you mean 'obstacles'"),
        ("pedestrians: [&one {x: 1}, *one]", "pedestrians: unknown key"),
        ("city:", "city: unknown key; the keys here are"),
        ("city: town.xodr", "city: unknown key, and 'town.xodr' is an OpenDRIVE road network"),
        ("vehicle: {urdf: a.xacro}", "vehicle.urdf: unknown key, and 'a.xacro' is a xacro file"),
        ("vehicle: {description: a.urdf}", "'a.urdf' is a URDF robot description"),
        ("t_end: 1", "belongs under 'sim:'"),
        ("x-a: &a 1\ncity: *a", "city: unknown key"),
        ("city: 1\nx-a: &a 1", "city: unknown key"),
        ("city:\n  a: 1\n&a mu: 1", "city: unknown key"),
        ("base: &a {dtt: 1}\nsim: {<<: *a}", "sim.dtt: unknown key; did you mean 'dt'"),
        ("sim: &a {dtt: 1}", "sim.dtt: unknown key"),
        ("sim: {t_end:5}", "sim.t_end:5: is read as a key without a value; put a space"),
        ("sim: {dt: 0,01}", "sim.01: is read as a key without a value"),
        ("agents: [{id: 1}]", "fleet: cannot stand beside 'agents:'"),
    ],
)
def test_the_refusal_says_what_to_do(text, message):
    with pytest.raises(SceneError, match=message):
        load_scene(write(Path("s.yaml"), f"fleet: [{{id: 0, blueprint: sports}}]\n{text}"))


def test_a_null_stays_absent():
    text = "x-none: &none\nmu: *none\nsim: {dt: , t_end: ~, rate: null}\nfleet: [{id: 0}]\nmap:"
    assert load_scene(write(Path("s.yaml"), text)).timing.dt == 0.005


def test_an_agent_that_is_added_follows_the_same_rule():
    sim = Simulation.load(one_car())
    with pytest.raises(SceneError, match=r"urdf: unknown key, and 'a\.urdf' is a URDF"):
        sim.add_agent(vehicle={"urdf": "a.urdf"})
    assert sim.add_agent(name="b", spawn={"y": 9}, notes="mine") == "b"


def test_a_campaign_and_its_base_follow_the_same_rule():
    write(Path("base.yaml"), one_car(sim={"t_end": 1}, wether="rain"))
    with pytest.raises(SceneError, match=r"base\.yaml:\d+: wether: unknown key"):
        resolved({"base": "base.yaml"})
    own = {"notes": {"why": "grip"}, "x-id": 1}
    assert len(resolved({"base": "skidpad", "set": own, "sweep": {"repeat": 2} | own} | own)) == 2


def test_the_keys_of_vdsims_tools_are_accepted():
    car = {"mass": 1400, "body_lwh_m": [4, 2, 1], "wheel_width_m": 0.2, "roll_stiffness_rear": 9}
    tire = {"id": "t", "type": "tire", "schema": "pacejka_mf96_v1", "version": 1, "label": "t"}
    tire |= {"ui": {"tier": "a"}, "body": {}}
    world = {"vehicles": [{"vehicle": car, "tire": tire}], "gui": {"live_vid": 0}, "v_target": 5}
    scene = load_scene(world, strict=True)
    assert scene.agents[0].model.params.mass == 1400
    unused = {unused.key.rpartition(".")[2] for unused in scene.unused}
    assert unused >= {"body_lwh_m", "wheel_width_m", "roll_stiffness_rear", "gui", "v_target"}


def autoware_file(name):
    return yaml.safe_load((config_dir() / "autoware" / name).read_text())


@pytest.mark.parametrize("key", ["occupancy_map", "projection", "vehicle_info", "calibration"])
def test_another_programs_file_may_have_keys_of_its_own(key):
    keys = {
        "occupancy_map": map_keys(save_image("map.png", [[0]]), origin=[50, 0, 0]),
        "projection": {"projector_type": "MGRS", "mgrs_grid": "54SUE"},
        "vehicle_info": autoware_file("vehicle_info.param.yaml"),
        "calibration": autoware_file("calibration.yaml"),
    }[key]
    keys = with_keys(keys, max(ways_to_maps(keys), key=len), {"surveyed_by": "drone"})

    def scene(value):
        car = {"ros": {"profile": "autoware"}, "vehicle": {key: value}}
        return (
            one_car(agent=car)
            if key in ("vehicle_info", "calibration")
            else one_car(**{key: value})
        )

    file = write(Path("theirs.yaml"), keys | {"notes": "mine"})
    (warning,) = load_scene(scene(file)).warnings
    assert "surveyed_by: is not read here" in warning
    for value, strict in ((file, True), (keys, False)):
        with pytest.raises(SceneError, match="surveyed_by: unknown key"):
            load_scene(scene(value), strict=strict)


def test_a_slip_in_another_programs_file_is_an_error():
    file = write(Path("map.yaml"), map_keys(save_image("map.png", [[0]])) | {"Mode": "raw"})
    with pytest.raises(SceneError, match="did you mean 'mode'"):
        load_scene(one_car(occupancy_map=file))


def test_a_resolved_run_of_the_first_release_opens_with_the_params_that_it_copied():
    scene = load_scene(one_car(sensors=[{"type": "camera"}, {"type": "imu"}]))
    keys = scene_to_dict(scene)
    for sensor in keys["agents"][0]["vehicle"]["sensors"]:
        sensor["params"] = {"exposure": 2.0} | sensor["params"]
    opened = load_scene(write(Path("run.yaml"), yaml.safe_dump(keys, sort_keys=False)))
    assert (opened, len(opened.warnings)) == (scene, 2)
    keys["agents"][0]["vehicle"]["sensors"][0]["params"]["hight"] = 9
    with pytest.raises(SceneError, match="did you mean 'height'"):
        load_scene(write(Path("run.yaml"), yaml.safe_dump(keys, sort_keys=False)))
