"""`clearance` fails a route on which the robot would run into what it cannot see."""

import json
from pathlib import Path

import pytest
from builders import cli, write
from factories import ferry, pallet, running
from worlds import box

from validation.layouts import block, floor_scene, hall, robot, run_to_goals
from vdsim_ros.factory.clearance.survey import legs_of
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.world.world import World


def problems(keys):
    scene = load_scene(keys, strict=True)
    return [leg.problem for leg in legs_of(scene, World(scene, scene.obstacles))]


def lidar(z, **params):
    return {"id": "lidar", "type": "lidar", "mount": [0, 0, z], "params": params}


CAMERA = {
    "id": "cam",
    "type": "camera",
    "mount": [0.45, 0, 0.25],
    "params": {"width": 160, "height": 120},
}
SHELF = box((3, 0, 0.5), (0.4, 1.5, 0.1), id="shelf")
POST_ON_PALLET = [pallet(3, 0), box((3, -0.35, 1), (0.1, 0.1, 2), id="post")]
RAMP = box((3, 0, 0), (1, 3, 0.1), rpy=[0.13, 0, 0], id="ramp")


@pytest.mark.parametrize(
    ("obstacles", "vehicle", "unseen"),
    [
        ([pallet(3, 0)], {}, "pallet"),
        ([pallet(3, 2)], {}, None),
        ([pallet(3, 0)], {"sensors": [lidar(0.1)]}, None),
        ([pallet(3, 0)], {"sensors": [lidar(0.18), CAMERA]}, None),
        ([pallet(3, 0)], {"sensors": [lidar(0.18, channels=16)]}, None),
        ([pallet(3, 0)], {"sensors": [lidar(0.18, channels=8, v_fov_min_deg=0)]}, "pallet"),
        (POST_ON_PALLET, {}, "pallet"),
        ([RAMP], {}, "ramp"),
        ([SHELF], {}, None),
        ([SHELF], {"payload_kg": 50}, "shelf"),
    ],
)
def test_it_fails_the_routes_on_which_a_run_has_a_contact(obstacles, vehicle, unseen):
    keys = floor_scene(obstacles, robot(0, (0, 0), (6, 0), **vehicle))
    assert problems(keys) == [f"it cannot see {unseen}" if unseen else ""]
    sim = running(keys)
    run_to_goals(sim, 12)
    assert [contact.other for contact in sim.contacts[:1]] == [unseen] * bool(unseen)


@pytest.mark.parametrize(("gap", "unseen"), [(0.4, "pallet"), (0.52, "pallet"), (0.56, None)])
def test_the_turn_with_which_it_sets_off_counts(gap, unseen):
    """Its corners are 0.541 m from its middle."""
    keys = floor_scene([pallet(0, gap + 0.4)], robot(0, (0, 0), (0, -4)))
    assert problems(keys) == [f"it cannot see {unseen}" if unseen else ""]
    assert [contact.other for contact in running(keys, 3).contacts[:1]] == [unseen] * bool(unseen)


def test_it_may_drive_straight_away_from_what_it_cannot_see():
    assert problems(floor_scene([pallet(-1.1, 0)], robot(0, (0, 0), (4, 0)))) == [""]


@pytest.mark.parametrize(
    ("speed", "problem"), [(1.0, "it sees 0.80 m ahead, and needs 1.04 to stop"), (0.5, "")]
)
def test_it_must_see_as_far_as_it_needs_to_stop(speed, problem):
    """Its radius is 0.54 m, and it brakes at 1 m/s^2."""
    driver = robot(0, (0, 0), (4, 0), sensors=[lidar(0.18, range_max=0.8)]) | {"speed": speed}
    keys = floor_scene([block(2, -0.5, 2.3, 0.5)], driver)
    assert problems(keys) == [problem]
    assert bool(running(keys, 6).contacts) == bool(problem)


def test_the_way_back_to_the_first_of_repeated_goals_counts():
    keys = floor_scene([pallet(3, 2)], robot(0, (0, -2), (0, 0), (6, 0), (6, 4)))
    assert not any(problems(keys))
    keys["agents"][0]["repeat_goals"] = True
    assert problems(keys) == ["it cannot see pallet", "", ""]


def test_a_factorys_robot_is_tried_on_its_way_home_too():
    assert problems(ferry((0, -6)) | {"obstacles": [pallet(2, -3)]}) == ["", "it cannot see pallet"]


def test_a_robot_without_a_lidar_or_a_camera_gets_nowhere():
    keys = floor_scene([], robot(0, (0, 0), (6, 0), sensors=[{"id": "imu", "type": "imu"}]))
    scene = load_scene(keys)
    assert legs_of(scene, World(scene, ()))[0].problem == "it has no lidar or camera"


def test_a_high_lidar_shuts_a_way_under_which_the_body_would_pass():
    beam = box((3, 2, 0.8), (0.2, 4, 0.2))
    keys = floor_scene([*hall(6, 4), beam], robot(0, (1, 2), (5, 2), sensors=[lidar(0.8)]))
    assert problems(keys) == ["its own map shows it no way"]
    assert running(keys, 3).status(0).state == "no_route"


def test_a_way_round_that_is_far_from_the_goals_is_found():
    assert problems(floor_scene([block(2, -80, 3, 80)], robot(0, (0, 0), (5, 0)))) == [""]


@pytest.mark.parametrize(("y", "status"), [(0, 1), (2, 0)])
def test_the_command_names_what_is_unseen_and_fails_if_it_is_in_the_way(y, status):
    scene = write(Path("s.yaml"), floor_scene([pallet(3, y)], robot(0, (0, 0), (6, 0))))
    done = cli("clearance", scene, "--require-clear", "--json", status=status)
    assert json.loads(done.stdout)["goals"][0]["unseen"] == ["pallet"]
    assert "pallet" in done.stderr
