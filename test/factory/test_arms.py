import json
from math import cos, pi, radians, sin
from pathlib import Path

import mujoco
import numpy as np
import pytest
from builders import cli, write
from factories import cell, lone_arm, running, step_until
from pytest import approx
from transforms3d.axangles import mat2axangle
from transforms3d.euler import euler2mat

from vdsim_ros import SceneError
from vdsim_ros.factory.topics.arms import arm_description

MODELS = ["arm.ur10e", "arm.kr6_r900"]
SPEEDS = {
    "arm.ur10e": [120, 120, 180, 180, 180, 180],
    "arm.kr6_r900": [360, 300, 360, 381, 388, 615],
}
RANGES = {
    "arm.ur10e": [(-360, 360)] * 2 + [(-180, 180)] + [(-360, 360)] * 3,
    "arm.kr6_r900": [(-170, 170), (-190, 45), (-120, 156), (-185, 185), (-120, 120), (-350, 350)],
}


def arm_of(model="arm.ur10e", **keys):
    sim = running(lone_arm(model, **keys))
    return sim, sim.factory.arm("arm")


def random_joints(model, count):
    return np.random.default_rng(1).uniform(*np.radians(RANGES[model]).T, (count, 6))


def angle_between(rpy, other):
    return abs(mat2axangle(euler2mat(*rpy).T @ euler2mat(*other))[1])


def test_the_ur10e_follows_its_makers_denavit_hartenberg_table():
    lengths, offsets = [0, -0.6127, -0.57155, 0, 0, 0], [0.1807, 0, 0, 0.17415, 0.11985, 0.11655]
    twists = [pi / 2, 0, 0, pi / 2, -pi / 2, 0]
    _, arm = arm_of(tool_length=0)
    for joints in random_joints("arm.ur10e", 20):
        pos, rot = np.zeros(3), np.eye(3)
        for q, a, d, twist in zip(joints, lengths, offsets, twists, strict=True):
            pos, rot = pos + rot @ (a * cos(q), a * sin(q), d), rot @ euler2mat(twist, 0, q)
        found = arm.forward(joints)
        assert (found.pos, euler2mat(*found.rpy)) == (approx(pos), approx(rot))


def test_the_kr6_stretches_to_its_published_lengths():
    _, arm = arm_of("arm.kr6_r900", tool_length=0)
    assert arm.forward([0] * 6).pos == approx((0.025 + 0.455 + 0.42 + 0.08, 0, 0.435))
    assert arm.forward([pi / 2, -pi / 2, pi / 2, 0, 0, 0]).pos == approx((0, -0.525, 0.89))


@pytest.mark.parametrize("model", MODELS)
def test_mujoco_reads_the_same_arm_from_its_urdf(model):
    sim, arm = arm_of(model)
    spec = mujoco.MjSpec.from_string(arm_description(sim.system("factory").production, "arm"))
    spec.compiler.fusestatic, spec.compiler.boundmass, spec.compiler.boundinertia = False, 1, 1
    data = mujoco.MjData(read := spec.compile())
    assert read.jnt_range == approx(np.radians(RANGES[model]))
    for data.qpos in random_joints(model, 5):
        mujoco.mj_kinematics(read, data)
        found, tool = arm.forward(data.qpos), data.body("arm/tool")
        assert (found.pos, euler2mat(*found.rpy).ravel()) == (approx(tool.xpos), approx(tool.xmat))


@pytest.mark.parametrize("model", MODELS)
def test_inverse_kinematics_solves_99_of_100_reachable_poses(model):
    (_, arm), solved = arm_of(model), 0
    for joints in random_joints(model, 1000):
        wanted = arm.forward(joints)
        try:
            reached = arm.forward(arm.inverse(**wanted._asdict()))
        except SceneError:
            continue
        is_near = np.linalg.norm(np.subtract(reached.pos, wanted.pos)) < 1e-4
        solved += is_near and angle_between(reached.rpy, wanted.rpy) < radians(0.01)
    assert solved >= 990


def test_a_target_out_of_reach_or_past_a_limit_is_refused_and_leaves_the_arm():
    sim, arm = arm_of("arm.kr6_r900")
    before = arm.joints
    for target, words in [
        ({"pos": (3, 0, 0)}, "out of reach"),
        ({"pos": (0.93, 0, 0.4)}, "out of reach"),
        ({"joints": (0, 1, 0, 0, 0, 0)}, "joint 2 would be at 57.3 degrees"),
        ({"pos": (0.6, 0, 0.3), "rpy": (0, -pi / 2, 0)}, "joint 5 .* past its limit"),
        ({"pos": (float("nan"), 0, 0)}, "finite"),
    ]:
        with pytest.raises(SceneError, match=words):
            arm.move(**target)
    sim.step(50)
    assert arm.joints == before


def test_a_move_is_a_quintic_on_which_all_joints_start_and_end_together():
    sim, arm = arm_of()
    start, way = np.array(arm.joints), np.array([0.5, 0.2, -0.3, 0.1, 0.4, -0.6])
    arm.move(joints=start + way, seconds=2)
    for t in np.arange(1, 201) / 200:
        assert arm.is_busy
        sim.step()
        assert arm.joints == approx(start + way * (6 * t**5 - 15 * t**4 + 10 * t**3))
        assert arm.speeds == approx(way * 15 * t**2 * (1 - t) ** 2)
    assert (arm.joints, arm.speeds, arm.is_busy) == (tuple(start + way), (0,) * 6, False)


@pytest.mark.parametrize("model", MODELS)
def test_a_move_is_stretched_until_its_slowest_joint_is_just_within_its_limit(model):
    sim, arm = arm_of(model)
    path = [arm.joints]
    arm.move(joints=np.add(arm.joints, [2.5, 1, -1.5, 2, -1, 3]), seconds=0)
    while arm.is_busy:
        sim.step()
        path.append(arm.joints)
    shares = np.abs(np.diff(path, axis=0)) / sim.dt / np.radians(SPEEDS[model])
    assert 0.995 < shares.max() <= 1


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("axis", range(6))
def test_a_jog_moves_one_coordinate_at_its_limit_and_leaves_the_others(model, axis):
    sim, arm = arm_of(model, poses=[{"id": "home", "pos": [0.5, 0.1, 0.4], "rpy": [2.9, 0.2, 0.3]}])
    start, rates = np.concatenate(arm.forward()), -5 * np.eye(6)[axis]
    arm.jog(rates[:3], rates[3:], seconds=1)
    for _ in range(110):
        sim.step()
        moved = np.concatenate(arm.forward()) - start
        expected = rates / 5 * (0.12 if axis < 3 else radians(45)) * min(sim.time, 1)
        assert moved == approx(expected, abs=1e-6)


def test_a_jog_of_several_coordinates_keeps_to_the_same_speeds():
    sim, arm = arm_of()
    for linear, angular in (((1, 1, -1), (0, 0, 0)), ((0, 0, 0), (1, 1, 1))):
        before = arm.forward()
        arm.jog(linear, angular)
        sim.step()
        after = arm.forward()
        way = np.linalg.norm(np.subtract(after.pos, before.pos)) / 0.12
        assert way + angle_between(after.rpy, before.rpy) / radians(45) == approx(sim.dt, rel=0.01)


@pytest.mark.parametrize(
    ("jog", "words"),
    [({"linear": (1, 0, 0)}, "edge of its reach"), ({"angular": (0, 0, 1)}, "joint 6")],
)
def test_a_jog_stops_at_the_edge_and_at_a_joint_limit(jog, words):
    sim, arm = arm_of("arm.kr6_r900", poses=[{"id": "home", "pos": [0.5, 0, 0.3]}])
    arm.jog(**jog, seconds=30)
    while arm.is_busy:
        sim.step()
        assert (np.abs(arm.speeds) <= np.radians(SPEEDS["arm.kr6_r900"])).all()
    assert words in arm.refusal
    assert arm.forward(arm.joints).pos[1:] == approx((0, 0.3), abs=1e-6)


def test_a_program_repeats_and_goes_on_after_commands():
    poses = [{"id": "a", "pos": [0.6, 0.3, 0.9], "frame": "world"}]
    program = ["a", {"wait": 0.5}, {"to": "home", "seconds": 2}]
    sim, arm = arm_of(poses=poses, program=program, repeat=True)
    sim.step(120)
    assert arm.forward().pos == approx((0.6, 0.3, 0.4))
    sim.step(230)
    assert arm.joints == arm.poses["home"]
    arm.jog((0, 0, 0.1))
    sim.step(200)
    arm.teach("higher")
    arm.play("home", "higher")
    sim.step(200)
    assert arm.forward().pos == approx(np.add(arm.forward(arm.poses["home"]).pos, (0, 0, 0.05)))
    arm.resume()
    sim.step(100)
    assert arm.joints == arm.poses["a"]


def test_a_pose_or_a_station_out_of_reach_is_refused_at_load():
    with pytest.raises(SceneError, match=r"poses\[0\]: arm cannot take 'far'"):
        running(lone_arm(poses=[{"id": "far", "pos": [2, 0, 0]}]))
    with pytest.raises(SceneError, match=r"stations\[0\].to: arm cannot reach table"):
        running(cell(buffers=[{"id": "table", "pos": [3.4, -0.55]}]))


SWING = {
    "poses": [{"id": "left", "pos": [0, 0.9, 0.1]}, {"id": "right", "pos": [0, -0.9, 0.1]}],
    "program": ["left", "right"],
}
TALL = {"blueprint": "amr.standard", "overrides": {"height": 0.9}}


@pytest.mark.parametrize(
    ("kind", "other", "top", "second"),
    [
        (
            "obstacle",
            "post",
            {
                "obstacles": [
                    {
                        "id": "post",
                        "shape": "cylinder",
                        "radius": 0.02,
                        "height": 1,
                        "pos": [0.85, -0.3, 0.5],
                    }
                ]
            },
            [],
        ),
        (
            "agent",
            "bot",
            {"agents": [{"id": 0, "name": "bot", "spawn": {"x": 1.1}, "vehicle": TALL}]},
            [],
        ),
        (
            "arm",
            "twin",
            {},
            [{"id": "twin", "model": "arm.kr6_r900", "pos": [1.1, 0, 0], "yaw": pi}],
        ),
        (None, None, {}, []),
    ],
)
def test_a_sweep_through_something_is_in_the_clearance_and_is_a_contact(kind, other, top, second):
    keys = lone_arm(top=top, **SWING)
    keys["factory"]["arms"] += second
    sweeps = json.loads(cli("clearance", write(Path("s.yaml"), keys), "--json").stdout)["sweeps"]
    sim = running(keys)
    step_until(sim, lambda: not sim.factory.arm("arm").is_busy)
    expected = {("arm", kind, other)} if kind else set()
    assert {(s["arm"], s["kind"], s["other"]) for s in sweeps} == expected
    assert {(c.agent, c.kind, c.other) for c in sim.contacts} == expected
    assert sim.factory.counts()["arm_contacts"] == len(sim.contacts)
