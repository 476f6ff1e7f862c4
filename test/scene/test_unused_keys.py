"""A key is reported as having no effect exactly when it changes nothing."""

from itertools import product

import pytest
from builders import one_car

from validation.rig import TIRES, start
from vdsim_ros import Command
from vdsim_ros.scene.loader import load_scene

# They are checked against other keys, or give the size of the car's picture and hull.
UNSTEPPED = {"wheelbase", "front_overhang", "rear_overhang", "body_width", "body_height"}
# Each changes the model's form, and has tests of its own.
BLOCKS = {
    "aero",
    "powertrain",
    "actuator",
    "front_chassis",
    "rear_chassis",
    "backend",
    "tir",
    "tir_path",
}
OTHER_VALUES = {
    "drive_type": "FWD",
    "differential": "Locked",
    "max_steer_angle_wheel": 0.1,
    "max_motor_rpm": 1500,
    "tire_low_speed": "relaxed",
    "low_speed_mode": "tire_vlow",
    "bump_travel": 0.01,
    "droop_travel": 0.01,
    "ground_clearance": 0,
    "drive_reaction_front": "unsprung",
    "drive_reaction_rear": "unsprung",
    "brake_reaction_front": "sprung",
    "brake_reaction_rear": "sprung",
}
LEVELS = ("L2", "K", "L1", "L3", "L4", "L5")
DRIVE = (Command(0.15, throttle=1), Command(-0.1, brake=1), Command(handbrake=True))


def changed_keys(form, prefix=""):
    for key, value in form:
        if key in UNSTEPPED | BLOCKS:
            continue
        if key in ("lugre", "belt"):
            yield from changed_keys(value, f"{prefix}{key}.")
        elif key in OTHER_VALUES:
            yield prefix + key, OTHER_VALUES[key]
        elif isinstance(value, bool):
            yield prefix + key, not value
        elif isinstance(value, tuple):
            yield prefix + key, [0.97 * each for each in value]
        else:
            yield prefix + key, 0.97 * value or 0.05


@pytest.mark.parametrize(("level", "tire"), list(product(LEVELS, TIRES)))
def test_a_key_is_reported_exactly_when_it_changes_nothing(level, tire):
    parts, base = TIRES[tire]
    base = {"ground_clearance": 0.02, "camber_per_roll": -0.5} | base

    def agent(overrides):
        vehicle = {"blueprint": "sedan_l3", "parts": parts, "overrides": base | overrides}
        return {"level": level, "spawn": {"vx": 15, "drop": 0.1}, "vehicle": vehicle}

    vehicle = start([agent({})]).scene.agents[0].model
    changes = dict([*changed_keys(vehicle.params), *changed_keys(vehicle.tires[0], "tire.")])
    if level in ("K", "L1"):
        # A single track still feels the road's tilt and friction across its width.
        del changes["track_front"], changes["track_rear"]
    # At these levels they act in a crash only.
    del changes["body_restitution"]
    if level != "L5":
        del changes["body_friction"], changes["ground_clearance"]
    if level == "K":
        del changes["inertia_diag"]
    sim = start([agent({}), *(agent({key: value}) for key, value in changes.items())])
    for command in DRIVE:
        for name in sim.agents:
            sim.set_input(name, command)
        sim.step(150)
    reported = {
        (unused.agent, unused.key.partition("overrides.")[2]) for unused in sim.scene.unused
    }
    reported = {(label, key) for label, key in reported if key}
    wrong = [
        key
        for index, key in enumerate(changes, 1)
        if (sim.state(index) == sim.state(0))
        != any((f"agent {index}", name) in reported for name in (key, key.rpartition(".")[0]))
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("scene", "key", "reason"),
    [
        (one_car(iso_class=2), "iso_class", "at L2; roughness needs L3"),
        (one_car(rough_amp=0.1, iso_class=2, level="L3"), "rough_amp", "beside a spectrum"),
        (one_car(level="L3"), "body.camber_stiffness", "neither camber_per_roll nor hardpoints"),
        (one_car(mu=0.5, level="K"), "mu", "at K; it needs L1"),
        (one_car(grade=0.1, stunt={"ground": "banked"}), "grade", "on a banked ground"),
        (one_car(stunt={"ground": "ramp", "radius_m": 5}), "stunt.radius_m", "on a ramp ground"),
        (one_car(stunt={"radius_m": 5}), "stunt", "without stunt.ground"),
        (one_car(sim={"l5_spatial_suspension": False}), "sim.l5_spatial_suspension", "always"),
        (one_car(agent={"spawn": {"drop": 3}}), "agents[0].spawn.drop", "at L2; it needs L3"),
    ],
)
def test_the_scenes_own_keys_are_reported_too(scene, key, reason):
    assert [key] == [u.key for u in load_scene(scene).unused if u.key == key and reason in u.reason]


def test_only_an_override_without_effect_warns():
    assert load_scene(one_car()).warnings == ()
    (warning,) = load_scene(one_car(0, {"damper_coefficient": 1})).warnings
    assert warning.endswith("overrides.damper_coefficient: has no effect at L2; it needs L3")
