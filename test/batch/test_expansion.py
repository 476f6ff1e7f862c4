from pathlib import Path

import pytest
from builders import ROOT, numbered, sample, write
from campaigns import campaign_file, resolved, single, sweep

from vdsim_ros import SceneError
from vdsim_ros.batch.definition.campaign import load_campaign
from vdsim_ros.batch.definition.resolving import Resolver


def runs_of(keys):
    return list(load_campaign(campaign_file(keys)).runs())


def scene_of(base, overrides):
    return resolved(single(base, overrides))[0].scene


def test_the_example_expands_as_in_vdsim():
    campaign = load_campaign(str(ROOT / "examples/campaign.yaml"))
    runs = list(campaign.runs())
    assert len(runs) == len(campaign) == 213
    assert [run.id for run in (*runs[:3], runs[13], runs[-1])] == [
        "skidpad",
        "skidpad__final_drive_ratio=4.0_mu=0.8_v=25",
        "skidpad__final_drive_ratio=4.0_mu=0.8_v=30",
        "skidpad__mc0000",
        "skidpad__mc0199",
    ]
    assert runs[13].axes["vehicle.mass"] == 1512.731605832484


def test_the_newer_form_numbers_its_runs_and_gives_each_vdsims_seed():
    keys = {"base": "step_steer", "sweep": {"list": [{"mu": 0.5}, {"level": "L1"}], "repeat": 2}}
    runs = runs_of(keys)
    assert [run.id for run in runs] == ["000", "001", "002", "003"]
    assert [run.axes for run in runs] == [{"mu": 0.5}] * 2 + [{"level": "L1"}] * 2
    assert runs[0].seed == 266643737
    assert len({run.scene.seed for run in resolved(keys)}) == 4
    assert load_campaign("campaign.yaml").output == Path("results/campaign")


def test_ids_that_would_share_a_file_are_told_apart():
    names = ["a/b", "a:b", "A_B", "summary", "../up", "x" * 400]
    ids = [run.id for run in runs_of({"runs": [{"scenario": {"name": n}} for n in names]})]
    assert len({name.casefold() for name in ids} - {"summary"}) == len(names)
    assert all("/" not in name and name[0] != "." and len(name) < 200 for name in ids)


def test_each_kind_of_override_reaches_the_run():
    overrides = {"vehicle.mass": 1700, "tire.mu_nominal": 0.9, "maneuver.v": 11, "mu": 0.6}
    scene = scene_of("skidpad", overrides | {"level": "L3", "grade": 0.02, "duration": 3})
    (agent,) = scene.agents
    assert (agent.model.params.mass, agent.maneuver.v, agent.model.level) == (1700, 11, "L3")
    assert [tire.mu_nominal for tire in agent.model.tires] == [0.9] * 4
    assert (scene.ground.mu, scene.ground.grade, scene.timing.t_end) == (0.6, 0.02, 3)


def test_a_road_surface_is_swept_by_name():
    runs = resolved(sweep("oval_lap", {"road.surface": ["minor_road", "belgian_pave"]}))
    assert runs[0].scene.ground.psd != runs[1].scene.ground.psd
    assert runs[0].scene.driving_line == runs[1].scene.driving_line is not None


def test_on_a_scene_overrides_mean_the_first_agent_unless_they_name_another():
    write(Path("two.yaml"), numbered({"name": "a"}, {"name": "b", "spawn": {"y": 9}}))
    overrides = {"vehicle.mass": 1600, "agents.b.vehicle.mass": 1400, "agents.b.spawn.x": 7}
    scene = scene_of("two.yaml", overrides | {"maneuver": "accel", "sim.t_end": 2, "seed": 5})
    first, second = scene.agents
    assert (first.model.params.mass, second.model.params.mass) == (1600, 1400)
    assert (first.maneuver.type, second.maneuver) == ("accel", None)
    assert (second.spawn.x, second.spawn.y, scene.seed) == (7, 9, 5)


def test_a_base_is_an_experiment_before_a_scene_before_a_table():
    table = {"initial_vx": 3, "duration": 1, "controls": []}
    files = {"experiments": {"duration": 3}, "scenes": numbered({}, sim={"t_end": 2})}
    for folder, keys in reversed((files | {"maneuvers": table}).items()):
        write(Path(folder, "mine.yaml"), keys)
        expected = {"maneuvers": 1, "scenes": 2, "experiments": 3}[folder]
        assert scene_of("mine", {}).timing.t_end == expected


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (sweep("skidpad", {"vehicle.mas": [1]}), "vehicle.mas.*'mass'"),
        (sweep("skidpad", {"tire.mu_nomial": [1]}), "mu_nominal"),
        (sweep("skidpad", {"maneuver.vv": [1]}), "maneuver.vv"),
        (sweep("skidpad", {"road.surfcae": ["minor_road"]}), "'surface'"),
        (sweep("skidpad", {"levle": ["L1"]}), "'level'"),
        (sweep("skidpad", {"level": ["L1", "L9"]}), "L9"),
        (sweep("skidpad", {"agents.nobody.speed": [1]}), "no agent is called 'nobody'"),
        (sweep("skidpad", {"mu": []}), "at least one value"),
        ({"run": [{"scenario": "skidpad"}]}, "'runs'"),
        (single("skidpat"), "'skidpad'"),
        (single("skidpad", metrics=["peak_a"]), "'peak_ay'"),
        (single("skidpad", metrics=["nowhere:f"]), "cannot be imported"),
        (single("skidpad", expect=[{"metric": "vmax"}]), "'min', 'max' or both"),
        (single("skidpad", expect=[{"metric": "vmax", "max": 1, "runs": "z*"}]), "no run's id"),
        (single("skidpad", outptu="x"), "'output'"),
        (single("figure8", {"sim.t_end": 0}), "give the campaign a 'duration'"),
        ({"base": "skidpad", "sweep": {"grid": {"mu": [1]}, "list": [{}]}}, "beside grid"),
        ({"runs": [{"monte_carlo": {"base": "skidpad", "n": 2, "vary": {"mu": {}}}}]}, "lo and hi"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(keys, words):
    with pytest.raises(SceneError, match=words) as refusal:
        Resolver(load_campaign(campaign_file(keys))).check()
    assert "campaign.yaml" in str(refusal.value)


@pytest.mark.parametrize(
    "name",
    [
        "campaigns/mu_sweep",
        "experiments/accel_brake",
        "experiments/oval_lap",
        "experiments/step_steer",
        "maneuvers/skidpad",
        "maneuvers/step_steer",
    ],
)
def test_vdsims_own_files_resolve(name):
    campaign = load_campaign(str(sample(f"vdsim-configs/configs/{name}.yaml")))
    resolver = Resolver(campaign)
    resolver.check()
    assert all(resolver.resolve(run).scene.agents[0].maneuver for run in campaign.runs())


@pytest.mark.parametrize(
    ("fixed", "key", "value", "found"),
    [
        ({"mu": 0.5}, "road.mu", 0.7, lambda scene: scene.ground.mu),
        ({"environment.mu": 0.5}, "mu", 0.7, lambda scene: scene.ground.mu),
        ({"sim.t_end": 9}, "duration", 2, lambda scene: scene.timing.t_end),
        (
            {"agents.ego.vehicle.mass": 1800},
            "vehicle.mass",
            1400,
            lambda scene: scene.agents[0].model.params.mass,
        ),
    ],
)
def test_what_varies_wins_over_any_spelling_of_the_same_key(fixed, key, value, found):
    assert found(resolved(sweep("skidpad", {key: [value]}, set=fixed))[0].scene) == value


def test_a_nested_map_changes_only_its_own_keys():
    nested = {"vehicle": {"mass": 1700}, "tire": {"mu_nominal": 0.9}, "maneuver": {"v": 30}}
    dotted = {"vehicle.mass": 1700, "tire.mu_nominal": 0.9, "maneuver.v": 30}
    assert scene_of("skidpad", nested) == scene_of("skidpad", dotted)


def test_a_threshold_adds_its_metric_only_where_it_applies_and_a_files_name_changes_nothing():
    limit = {"metric": "cones_hit", "max": 0, "runs": "*=1"}
    keys = sweep("skidpad", {"mu": [0.5, 1]}, expect=[limit])
    runs = resolved(keys)
    assert ["cones_hit" in run.metrics for run in runs] == [False, True]
    renamed = load_campaign(campaign_file(keys, "other.yaml"))
    assert Resolver(renamed).resolve(next(renamed.runs())).fingerprint == runs[0].fingerprint
