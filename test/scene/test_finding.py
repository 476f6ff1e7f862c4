"""Which file a name stands for."""

from pathlib import Path

import pytest
from builders import cli, one_car, write

from vdsim_ros import SceneError
from vdsim_ros.batch.definition.campaign import load_campaign
from vdsim_ros.batch.definition.resolving import Resolver
from vdsim_ros.scene.files.copy import copy_scene
from vdsim_ros.scene.loader import load_scene

SLOTS = {
    slot: f"{slot}.sedan" for slot in ("body", "aero", "ride", "brake", "steering", "drivetrain")
}
BLUEPRINT = {"id": "vehicle.mine", "parts": SLOTS | {"tire": "tire.default_pacejka"}}


def part(name, kind, **body):
    schema = {"body": "body_v1", "tire": "pacejka_mf96_v1"}[kind]
    return {"id": name, "type": kind, "schema": schema, "version": 1, "label": "x", "body": body}


def tree(root, files, listed=None):
    lines = [{"id": name, "path": path} for name, path in (listed or {}).items()]
    write(root / "configs/catalog/manifest.yaml", {"parts": lines})
    for name, keys in files.items():
        write(root / "configs" / name, keys)
    return root / "configs"


def light_tree(root, mass):
    files = {"b.yaml": part("body.sedan", "body", mass=mass), "blueprints/mine.yaml": BLUEPRINT}
    return tree(root, files, {"body.sedan": "b.yaml"})


def car(blueprint, **parts):
    return {"id": 0, "vehicle": {"blueprint": blueprint, "parts": parts}}


def masses(scene):
    return [agent.model.params.mass for agent in scene.agents]


@pytest.mark.parametrize(
    ("name", "content", "keys"),
    [
        ("car.yaml", {"mass": 1400}, one_car(agent=car("car.yaml"))),
        ("tire.yaml", {"B_lat": 9}, one_car(agent=car("sedan", tire="tire.yaml"))),
        ("line.csv", "0,0\n9,0\n", one_car(agent={"path": "line.csv"})),
        ("comms/rig.yaml", {"channels": []}, one_car(comms="rig")),
        ("maps/figure8.yaml", {"road": {}}, one_car(map="figure8")),
        ("noise.yaml", {"enabled": True}, one_car() | {"sensors": "noise.yaml"}),
        ("driver.py", "def drive(t, s): ...", one_car(controller="driver.py:drive")),
        ("driver.py", "def drive(t, s): ...", one_car(controller="driver:drive")),
    ],
)
def test_a_file_beside_the_scene_wins_and_the_working_directory_is_the_fallback(
    tmp_path, name, content, keys
):
    scene = write(tmp_path / "s.yaml", keys)
    for folder in (Path.cwd(), tmp_path):
        file = write(folder / name, content)
        assert file in [found.path for found in load_scene(scene).found]


def test_a_campaigns_base_and_overrides_are_those_beside_it(tmp_path):
    for folder, kind, mass in ((Path.cwd(), "experiments", 1100), (tmp_path, "scenes", 1200)):
        write(folder / kind / "mine.yaml", one_car(sim={"t_end": 1}, mu=mass / 2000))
        write(folder / "car.yaml", {"mass": mass})
    campaign = load_campaign(
        write(tmp_path / "c.yaml", {"base": "mine", "set": {"vehicle": "car.yaml"}})
    )
    scene = Resolver(campaign).scene(next(campaign.runs()))
    assert (scene.ground.mu, masses(scene)) == (0.6, [1200])


def test_a_controllers_package_is_the_one_beside_the_scene(tmp_path):
    for folder, says in ((Path.cwd(), "here"), (tmp_path, "beside")):
        write(folder / "mine/__init__.py", "")
        write(folder / "mine/pid.py", f"print({says!r})\ndef drive(time, state): ...")
    write(tmp_path / "s.yaml", one_car(controller="mine.pid:drive", sim={"t_end": 1}))
    assert cli("batch", "run", tmp_path / "s.yaml", "--dry").stdout.split()[0] == "beside"


def test_a_name_that_no_file_gives_counts_from_the_working_directory(tmp_path):
    for folder, square in ((Path.cwd(), "54SUE"), (tmp_path, "32UMV")):
        write(folder / "p.yaml", {"projector_type": "MGRS", "mgrs_grid": square})
    scene = load_scene(write(tmp_path / "s.yaml", one_car()), projection="p.yaml")
    assert scene.projection.mgrs_grid == "54SUE"


def test_a_shipped_scene_means_the_same_from_anywhere():
    before = load_scene("figure8")
    write(Path("paths/figure8_centerline.yaml"), {"shape": {"type": "circle"}})
    write(Path("vehicles/sedan_comfort.yaml"), {"mass": 999})
    assert load_scene("figure8") == before


def test_a_blueprint_takes_the_parts_of_its_own_tree(tmp_path):
    mine = str(light_tree(tmp_path / "a", 1100) / "blueprints/mine.yaml")
    assert masses(load_scene({"agents": [car(mine)]})) == [1100]
    light_tree(tmp_path / "b", 1200)
    agents = [car(mine), car("mine") | {"id": 1}, car("sedan") | {"id": 2}]
    scene = load_scene(write(tmp_path / "b/s.yaml", {"agents": agents}))
    assert masses(scene) == [1100, 1200, 1200]
    copy_scene(scene, tmp_path / "copy")
    assert masses(load_scene(tmp_path / "copy")) == [1100, 1200, 1200]


@pytest.mark.parametrize("name", ["van", "vehicle.van", "vehicles/van.yaml"])
def test_a_trees_vehicle_is_found_by_name_and_runs_on_the_tire_that_it_names(tmp_path, name):
    van = {"mass": 2300, "tire_yaml": "parts/tire/icy.yaml"}
    configs = tree(tmp_path, {"vehicles/van.yaml": van, "parts/tire/icy.yaml": {"mu_nominal": 0.4}})
    agents = [car(name), car(name, tire={"mu_nominal": 0.7}) | {"id": 1}]
    scene = load_scene(write(configs / "scenes/s.yaml", {"agents": agents}))
    copy_scene(scene, Path("copy"))
    for each in (scene, load_scene("copy")):
        assert masses(each) == [2300, 2300]
        assert [a.model.tires[3].mu_nominal for a in each.agents] == [0.4, 0.7]


@pytest.mark.parametrize(
    ("name", "grip"), [("icy", 0.4), ("tire.icy", 0.4), ("sport_grip", 0.5), ("tire.winter", 0.6)]
)
def test_a_part_that_the_manifest_does_not_list_is_found_by_name(tmp_path, name, grip):
    files = {"icy": {"mu_nominal": 0.4}, "sport_grip": {"mu_nominal": 0.5}}
    files["w2"] = part("tire.winter", "tire", mu_nominal=0.6)
    tree(tmp_path, {f"parts/tire/{stem}.yaml": keys for stem, keys in files.items()})
    scene = load_scene(write(tmp_path / "s.yaml", {"agents": [car("sedan", tire=name)]}))
    assert scene.agents[0].model.tires[0].mu_nominal == grip


def test_a_vehicle_beside_the_scene_wins_over_a_built_in_one_of_its_name(tmp_path):
    write(tmp_path / "vehicles/sports.yaml", {"mass": 1234})
    write(tmp_path / "parts/tire/low_mu.yaml", {"mu_nominal": 0.21})
    scene = load_scene(write(tmp_path / "s.yaml", {"agents": [car("sports", tire="low_mu")]}))
    assert (masses(scene), scene.agents[0].model.tires[0].mu_nominal) == ([1234], 0.21)


def test_a_linked_scene_keeps_its_own_files_and_its_tree(tmp_path):
    configs = light_tree(tmp_path / "tree", 1100)
    for folder, mass in ((Path.cwd(), 1300), (configs / "scenes", 1200)):
        write(folder / "car.yaml", {"mass": mass})
    agents = [car("sedan"), car("car.yaml") | {"id": 1}]
    (tmp_path / "link.yaml").symlink_to(write(configs / "scenes/s.yaml", {"agents": agents}))
    assert masses(load_scene(tmp_path / "link.yaml")) == [1100, 1200]


def test_a_file_that_a_name_does_not_lead_to_is_told(tmp_path):
    (warning,) = load_scene(one_car(vehicle="cars/sports.yaml")).warnings
    assert "'cars/sports.yaml' was not found, so this is the catalog's 'sports'" in warning
    listed = BLUEPRINT | {"id": "vehicle.race_gt"}
    configs = tree(tmp_path, {"gt.yaml": listed, "vehicles/race_car.yaml": {"mass": 999}})
    lines = [{"id": "vehicle.race_gt", "path": "gt.yaml"}]
    write(configs / "catalog/manifest.yaml", {"blueprints": lines})
    (warning,) = load_scene(write(tmp_path / "s.yaml", {"agents": [car("race_car")]})).warnings
    assert "the manifest's vehicle.race_gt; write vehicle.race_car for" in warning


def test_two_unlisted_parts_with_one_id_are_refused():
    tree(Path(), {f"parts/tire/{stem}.yaml": part("tire.winter", "tire") for stem in "ab"})
    with pytest.raises(SceneError, match="both have this id"):
        load_scene({"agents": [car("sedan", tire="winter")]})


def test_a_copy_keeps_its_controller_and_an_experiments_own_car(tmp_path):
    write(tmp_path / "code/driver.py", "def drive(t, s): ...")
    tree(tmp_path, {"vehicles/sedan.yaml": {"mass": 1234}})
    scene = load_scene(write(tmp_path / "s.yaml", "duration: 1\ncontroller: code/driver.py:drive"))
    copy_scene(scene, Path("copy"))
    again = load_scene("copy")
    assert (masses(again), again.controller.source) == ([1234], b"def drive(t, s): ...")
    assert again.controller.file.is_relative_to(Path.cwd() / "copy")


def test_a_maps_surface_is_the_one_that_it_names():
    def ground(**surface):
        return load_scene(one_car(map={"road": {"surface": surface}})).ground

    assert ground(ref="iso8608_E").psd.gd_n0 == 16e-6 * 4**4
    assert ground(ref={"psd": {"gd_n0": 1e-5}}, mu=0.5).mu == 0.5
    with pytest.raises(SceneError, match="disagrees with 'class: B'"):
        ground(ref="iso8608_E", **{"class": "B"})
