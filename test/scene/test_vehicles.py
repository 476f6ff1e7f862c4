from pathlib import Path

import pytest
from builders import one_car, sample, write

from vdsim_ros import SceneError
from vdsim_ros.scene.loader import load_scene


def vehicle(**keys):
    return load_scene({"fleet": [{"id": 0, **keys}]}, strict=True).agents[0].model


def part(name, kind="tire", schema="pacejka_mf96_v1", **body):
    return {"id": name, "type": kind, "schema": schema, "version": 1, "label": "x", "body": body}


@pytest.fixture
def tree(tmp_path):
    """A catalog of one tire, and a function that loads a scene inside it."""
    configs = tmp_path / "configs"
    listed = [
        {"id": "tire.default_pacejka", "path": "parts/mine.yaml"},
        {"id": "tire.lost", "path": "no.yaml"},
    ]
    write(
        configs / "catalog/manifest.yaml",
        {"parts": listed, "packages": [{"id": "gone", "path": "gone.yaml"}]},
    )
    write(configs / "parts/mine.yaml", part("tire.default_pacejka", B_lat=5))

    def load(**keys):
        scene = write(configs / "scenes/deep/s.yaml", {"fleet": [{"id": 0, **keys}]})
        return load_scene(scene).agents[0].model

    return configs, load


def test_a_trees_ids_win_and_the_rest_are_built_in(tree):
    car = tree[1]()
    assert (car.tires[0].B_lat, car.params) == (5, vehicle().params)


def test_packages_add_ids_and_never_replace_them(tree):
    configs, load = tree
    package = configs / "catalog/packages/extra"
    write(package / "t.yaml", part("tire.extra", B_lat=6))
    write(package / "manifest.yaml", {"parts": [{"id": "tire.extra", "path": "t.yaml"}]})
    assert load(parts={"tire": "tire.extra"}).tires[3].B_lat == 6
    write(package / "manifest.yaml", {"parts": [{"id": "tire.default_pacejka", "path": "t.yaml"}]})
    with pytest.raises(
        SceneError, match=r"repeated id 'tire.default_pacejka'.*catalog/manifest.yaml"
    ):
        load()


def test_a_part_is_checked_when_it_is_used(tree):
    configs, load = tree
    with pytest.raises(SceneError, match=r"the file of 'tire\.lost' is missing"):
        load(parts={"tire": "lost"})
    write(configs / "parts/mine.yaml", part("tire.other"))
    with pytest.raises(SceneError, match=r"mine.yaml:\d+: agent 0: id: expected the manifest's id"):
        load()


@pytest.mark.parametrize(
    ("slots", "expected"),
    [
        ({"tire": 1}, [1, 1, 1, 1]),
        ({"tire": 1, "tire_fr": 2, "tire_rear": 3}, [1, 2, 3, 3]),
        ({"tire": 1, "tire_rear": 3, "tire_rl": 4}, [1, 1, 4, 3]),
        ({"tire": 1, "tire_rl": 4}, [1, 1, 4, 1]),
    ],
)
def test_each_corner_takes_its_first_filled_slot(slots, expected):
    tires = vehicle(parts={slot: {"B_lat": b} for slot, b in slots.items()}).tires
    assert [tire.B_lat for tire in tires] == expected


def test_a_swap_replaces_the_whole_part_and_the_last_writer_wins():
    car = vehicle(parts={"brake": {"brake_bias_front": 0.9, "frontal_area": 3}}).params
    assert (car.brake_bias_front, car.max_brake_torque, car.frontal_area) == (0.9, 2000, 3)
    assert vehicle(parts={"body": {"frontal_area": 3}}).params.frontal_area != 3


def test_the_agents_overrides_follow_the_blueprints_and_reach_tires():
    slots = dict.fromkeys(("body", "aero", "ride", "brake", "steering", "drivetrain"), "sedan")
    blueprint = {
        "parts": slots | {"tire": "low_mu"},
        "overrides": {"cg_height": 0.7, "frontal_area": 1},
    }
    car = vehicle(
        blueprint=blueprint,
        overrides={"frontal_area": 2, "tire.lugre.sigma0": 1e5, "tire": {"B_lat": 7}},
    )
    assert (car.params.cg_height, car.params.frontal_area) == (0.7, 2)
    assert {(t.lugre.sigma0, t.lugre.m_eff, t.B_lat) for t in car.tires} == {(1e5, 100, 7)}


def test_overrides_reach_single_corners():
    overrides = {"tire.B_lat": 1, "tire_rear.B_lat": 2, "tire_rr.B_lat": 3}
    assert [tire.B_lat for tire in vehicle(overrides=overrides).tires] == [1, 1, 2, 3]


def test_overriding_mass_moves_the_sprung_mass():
    stock, heavy = vehicle().params, vehicle(overrides={"mass": 2000}).params
    assert heavy.mass - heavy.mass_sprung == stock.mass - stock.mass_sprung


def test_masses_that_nearly_agree_only_warn():
    (warning,) = load_scene(one_car(0, {"mass": 1500, "mass_sprung": 1400})).warnings
    assert "add up to 1560 kg" in warning


def test_own_files_may_be_flat_or_enveloped():
    write(
        Path("my car.yaml"), {"mass": 900, "cg_to_front": 1, "cg_to_rear": 1, "drive_type": "fwd"}
    )
    write(Path("tires/t.yaml"), part("anything", D_lat=1.3))
    car = vehicle(blueprint="my car.yaml", parts={"tire": "tires/t.yaml"})
    assert (car.params.mass_sprung, car.params.wheelbase, car.params.drive_type) == (740, 2, "FWD")
    assert car.params.wheel_inertia == (0.5 * 40 * 0.32**2,) * 4
    assert car.tires[0].D_lat == 1.3


@pytest.mark.parametrize(
    ("short", "full"),
    [
        ("sedan", "sedan_comfort"),
        ("sports", "sports_aggressive"),
        ("race_car", "race_gt"),
        ("fsk_formula", "fsk_formula"),
    ],
)
def test_short_names_and_top_level_presets(short, full):
    scene = {
        "vehicle": f"configs/vehicles/{short}.yaml",
        "tire": "tires/low_mu.yaml",
        "fleet": [{"id": 0}],
    }
    expected = vehicle(blueprint=f"vehicle.{full}", parts={"tire": "tire.low_mu"})
    assert load_scene(scene).agents[0].model == expected


def engine(key, value):
    return {"blueprint": "sedan_powertrain", "overrides": {f"powertrain.{key}": value}}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"blueprint": "vehicle.sedan_confort"}, "did you mean 'vehicle.sedan_comfort'"),
        ({"parts": {"tire": "tire.zzzzzzzzzzzz"}}, "unknown part .*tire.low_mu"),
        ({"parts": {"tyre": "tire.low_mu"}}, "unknown key; did you mean 'tire'"),
        ({"parts": {"tire": "body.sedan"}}, "expected a tire part"),
        ({"parts": {"brake": "steering.sports"}}, "expected a brake part"),
        ({"blueprint": "amr.standart"}, "did you mean 'amr.standard'"),
        ({"parts": {"tire": "a.tir"}}, "parts.tire: 'a.tir' was not found"),
        ({"parts": {"front_chassis": "tire.low_mu"}}, "kinematics_l3_native_v1"),
        ({"parts": {"tire": part("x", schema="mf")}}, "schema: expected one of"),
        ({"blueprint": {"parts": {"chassis": "x"}}}, "required slots body, .*older 'chassis'"),
        ({"overrides": {"mas": 1}}, "overrides.mas: unknown key; did you mean 'mass'"),
        ({"overrides": {"mass": -1}}, "overrides.mass: expected a number above 0, found '-1'"),
        ({"overrides": {"mass": 100}}, "more than the unsprung 160 kg"),
        ({"overrides": {"mass": 1500, "mass_sprung": 1000}}, "within 5%"),
        ({"overrides": {"mass.x": 1}}, "cannot go inside"),
        ({"overrides": {"spring_stiffness": [1, 2, 3]}}, "expected a list of 4, found a list of 3"),
        ({"overrides": {"differential": "torsen"}}, "expected one of Open, Locked, LSD"),
        ({"overrides": {"tire.backend": "mf2002"}}, "backend: 'mf2002' needs a .tir file"),
        (
            {"overrides": {"powertrain.engine.idle_rpm": 900}},
            "powertrain.engine.rpm_breaks: missing",
        ),
        ({"overrides": {"cg_to_front": 3}}, "cg_to_front: 3 m .* outside the wheelbase of 2.75"),
        ({"overrides": {"cg_to_rear": -0.1}}, "cg_to_rear: expected a number above 0"),
        ({"overrides": {"actuator.steer.tau": 1}}, "unknown key; did you mean 'tau_s'"),
        ({"overrides": {"actuator.brake.tau_s": float("inf")}}, "tau_s: expected a finite"),
        ({"overrides": {"actuator.brake": {"out_min": 1, "out_max": 0}}}, "out_max: expected at"),
        ({"overrides": {"actuator.brake.thermal.mu_T_temp": [1]}}, "mu_T_scale: expected 1 values"),
        ({"overrides": {"aero.elements": [{"x": 0, "z": 1}]}}, "beside aero.elements"),
        ({"overrides": {"aero.elements": [{"x": 0, "Z": 1}]}}, r"elements\[0\].Z: unknown key"),
        (engine("engine.torque_map", [[1, 2]]), r"torque_map: expected 4 rows .* found 1 of 2"),
        (engine("engine.rpm_breaks", [1]), "rpm_breaks: expected a list of at least 2"),
        (engine("engine.throttle_breaks", [1, 0.5]), "expected rising values, found 0.5 after 1"),
        (engine("engine.redline_rpm", 700), "redline_rpm: expected more than idle_rpm"),
        (engine("shift.mode", "cvt"), "expected one of manual, auto_rpm, auto"),
        (engine("shift.start_gear", 7), "start_gear: expected one of the gearbox's 6"),
        (engine("shift.upshift_rpm", 7000), "upshift_rpm: expected at most engine.redline_rpm"),
        (engine("shift.downshift_rpm", 6000), "downshift_rpm: expected less than upshift_rpm"),
    ],
)
def test_bad_vehicles_are_refused_by_name(keys, message):
    with pytest.raises(SceneError, match=message):
        vehicle(**keys)


def test_vdsims_own_catalog_resolves_strictly():
    configs = sample("vdsim-configs/configs")
    scene = load_scene(configs / "scenes/two_vehicle_race.yaml", strict=True)
    assert [(a.model.params.mass, a.model.tires[0].B_lat) for a in scene.agents] == [
        (1500, 8),
        (1320, 9),
    ]
    assert all(found.path.is_relative_to(configs) for found in scene.found)
    for file in (
        *configs.glob("comms/*"),
        *configs.glob("maps/*"),
        *configs.glob("sensors/*"),
        *configs.glob("paths/*"),
        *configs.glob("solvers/*"),
    ):
        keys = {
            "comms": {"comms": file},
            "maps": {"map": file},
            "sensors": {"sensors": file},
            "solvers": {"sim": {"solver": file}},
        }
        agent = {"path": file} if file.parent.name == "paths" else {}
        assert (
            load_scene(one_car(agent=agent) | keys.get(file.parent.name, {}), strict=True).warnings
            == ()
        )
