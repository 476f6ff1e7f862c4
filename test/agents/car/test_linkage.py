"""Toe and camber from hardpoints, against plane geometry and single rotations."""

from math import atan, atan2, cos, hypot, sin

import numpy as np
import pytest
from builders import one_car, run_for, simulate, write
from pytest import approx
from transforms3d.axangles import axangle2mat

from validation.handling import bicycle_understeer
from validation.rig import NO_LOSSES, parameters
from vdsim_ros import SceneError, Simulation, SpeedCommand
from vdsim_ros.agents.car.dynamics import linkage
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints

TRAVELS = (np.arange(linkage.TRAVEL_NODES) - linkage.TRAVEL_NODES // 2) * linkage.TRAVEL_STEP
STRAIGHT = linkage.STEER_NODES // 2
HUB = np.array([0, 0.8, 0.3])
WHEEL = {"center": HUB.tolist()}


def arm(pivot, ball):
    """A wishbone that swings in the y-z plane."""
    return {"chassis_front": [0.2, *pivot], "chassis_rear": [-0.2, *pivot], "knuckle": [0, *ball]}


LOWER, UPPER = ((0.35, 0.17), (0.75, 0.15)), ((0.47, 0.44), (0.7, 0.48))
# Seen from the front it lies on the lower arm, so it never steers the wheel.
TIE_ROD = {"rack": [-0.15, *LOWER[0]], "knuckle": [-0.15, *LOWER[1]]}
WISHBONES = {"type": "double_wishbone", "wheel": WHEEL, "lca": arm(*LOWER), "uca": arm(*UPPER)}
WISHBONES["tie_rod"] = TIE_ROD
SEMI_TRAILING = {
    "type": "trailing_arm",
    "wheel": WHEEL,
    "arm_pivot": {"chassis_inboard": [0.4, 0.3, 0.36], "chassis_outboard": [0.5, 0.6, 0.3]},
}


def tables(points, steered=False):
    return linkage.alignment_tables(Hardpoints.model_validate(points), steered=steered)


def at_travel(points, travel):
    toe, camber = tables(points)[:, :, STRAIGHT]
    return np.interp(travel, TRAVELS, toe), np.interp(travel, TRAVELS, camber)


def in_front_view(swing, direction_of_knuckle):
    """The hub's rise and the camber, when the lower arm swings. Points are y + i z."""
    pivot, ball = (complex(*point) for point in LOWER)
    moved = pivot + (ball - pivot) * np.exp(1j * swing)
    turn = direction_of_knuckle(moved) / direction_of_knuckle(ball)
    turn /= abs(turn)
    return (moved + (complex(*HUB[1:]) - ball) * turn).imag - HUB[2], -np.angle(turn)


SWINGS = pytest.mark.parametrize("swing", [-0.2, -0.07, 0.05, 0.2])


@SWINGS
def test_double_wishbones_are_a_four_bar_linkage(swing):
    pivot, ball = (complex(*point) for point in UPPER)
    upper, knuckle = abs(ball - pivot), abs(ball - complex(*LOWER[1]))

    def direction(lower_ball):
        span = pivot - lower_ball
        return span * np.exp(
            -1j * np.arccos((knuckle**2 + abs(span) ** 2 - upper**2) / (2 * knuckle * abs(span)))
        )

    rise, camber = in_front_view(swing, direction)
    assert at_travel(WISHBONES, rise) == approx((0, camber), abs=1e-4)


@SWINGS
def test_a_macpherson_strut_slides_through_its_top_mount(swing):
    top, bottom = 0.58 + 0.85j, 0.66 + 0.4j
    strut = {"top": [0, top.real, top.imag], "bottom": [0, bottom.real, bottom.imag]}
    points = {"type": "macpherson", "wheel": WHEEL, "lca": arm(*LOWER), "strut": strut}
    offset = ((complex(*LOWER[1]) - top) / ((bottom - top) / abs(bottom - top))).imag

    def direction(ball):
        return (ball - top) * np.exp(-1j * np.arcsin(offset / abs(ball - top)))

    rise, camber = in_front_view(swing, direction)
    assert at_travel(points | {"tie_rod": TIE_ROD}, rise) == approx((0, camber), abs=1e-4)


def swung_arm(swing):
    """The hub's rise, the toe and the camber of SEMI_TRAILING."""
    inboard, outboard = map(np.array, SEMI_TRAILING["arm_pivot"].values())
    turn = axangle2mat(outboard - inboard, swing)
    x, y, z = turn[:, 1]
    return (inboard + turn @ (HUB - inboard) - HUB)[2], atan2(-x, y), atan2(-z, hypot(x, y))


@SWINGS
def test_a_trailing_arm_turns_the_wheel_about_its_pivots(swing):
    rise, *angles = swung_arm(swing)
    assert at_travel(SEMI_TRAILING, rise) == approx(angles, abs=1e-4)


def test_five_links_that_meet_in_pairs_are_two_wishbones():
    bump_steering = {"rack": [-0.15, 0.4, 0.3], "knuckle": [-0.15, 0.73, 0.27]}
    links = {
        f"{height}_{end}": {"chassis": points[f"chassis_{side}"], "knuckle": points["knuckle"]}
        for height, points in (("upper", arm(*UPPER)), ("lower", arm(*LOWER)))
        for end, side in (("fore", "front"), ("aft", "rear"))
    }
    links["toe_link"] = {"chassis": bump_steering["rack"], "knuckle": bump_steering["knuckle"]}
    expected = tables(WISHBONES | {"tie_rod": bump_steering}, steered=True)
    assert abs(expected[0, 35, STRAIGHT]) > 0.01
    assert tables({"type": "five_link", "wheel": WHEEL, "links": links}, True) == approx(
        expected, abs=1e-8
    )


@pytest.mark.parametrize("column", [10, 27, 45])
def test_caster_leans_a_steered_wheel(column):
    upper = {"chassis_front": [0.2, 0.47, 0.48], "chassis_rear": [-0.2, 0.47, 0.48]}
    upper["knuckle"] = [-0.04, 0.75, 0.48]
    centred = {"wheel": {"center": [-0.02, 0.75, 0.315]}, "uca": upper}
    steer, caster = (column - STRAIGHT) * linkage.STEER_STEP, atan(0.04 / 0.33)
    camber = tables(WISHBONES | centred, steered=True)[1, linkage.TRAVEL_NODES // 2, column]
    assert camber == approx(atan(sin(steer) * sin(caster) / cos(caster)), abs=1e-7)


def test_the_spin_axis_gives_static_toe_and_camber_on_either_side():
    left = SEMI_TRAILING | {"wheel": WHEEL | {"spin_axis": [0.01, 1, 0.02]}}
    right = {
        "type": "trailing_arm",
        "side": "right",
        "wheel": {"center": [0, -0.8, 0.3], "spin_axis": [0.01, -1, 0.02]},
        "arm_pivot": {k: [x, -y, z] for k, (x, y, z) in SEMI_TRAILING["arm_pivot"].items()},
    }
    assert tables(right) == approx(tables(left))
    internals = simulate(
        agent={"vehicle": {"parts": {"rear_chassis": left}}}, level="L4"
    ).internals(0)
    assert internals.wheel_steer[2:] == approx((-0.01, 0.01), rel=1e-3)
    assert internals.camber[2:] == approx((-0.02, 0.02), rel=1e-3)


def test_roll_steer_adds_its_closed_form_to_the_understeer():
    overrides = NO_LOSSES | {"tire.camber_stiffness": 0}
    vehicle = {"blueprint": "sedan_comfort", "parts": {"rear_chassis": SEMI_TRAILING}}
    sim = simulate(25, agent={"vehicle": vehicle | {"overrides": overrides}}, level="L4")
    params, tire = parameters(sim)
    s = run_for(sim, 8, SpeedCommand(25, 0.002))
    rise, toe, _ = swung_arm(1e-5)
    rear_steer = toe / rise * (s.susp[2] - s.susp[3]) / 2
    needed = params.wheelbase * s.yaw_rate / s.vx + bicycle_understeer(params, tire) * s.ay
    assert abs(rear_steer) > 0.05 * 0.002
    assert 0.002 - rear_steer == approx(needed, rel=0.003)


def test_without_hardpoints_l4_is_l3_and_says_so():
    sims = [simulate(20, agent={"vehicle": {"blueprint": "sports"}}, level=k) for k in ("L3", "L4")]
    assert run_for(sims[0], 2, SpeedCommand(20, 0.03)) == run_for(
        sims[1], 2, SpeedCommand(20, 0.03)
    )
    assert "L4 equals L3" in sims[1].warnings[0]


def test_a_world_file_names_its_hardpoints_by_path_or_by_stem(tmp_path):
    agent = {
        "vehicle": {},
        "tire": {},
        "level": "L4",
        "front_susp": "old/place/mp_front_sedan.yaml",
    }
    agent["rear_susp"] = write(tmp_path / "rear.yaml", SEMI_TRAILING)
    front, rear = (
        Simulation.load({"vehicles": [agent]}, strict=True).scene.agents[0].model.hardpoints
    )
    assert (front.type, rear.type) == ("macpherson", "trailing_arm")


@pytest.mark.parametrize(
    ("points", "message"),
    [
        (WISHBONES | {"uca": arm(*LOWER)}, "front_chassis: these hardpoints leave the wheel loose"),
        (WISHBONES | {"tie_rod": {"rack": [0, 0, 0], "knuckle": [0, 0, 0]}}, "these hardpoints"),
        (WISHBONES | {"uca": arm((0.69, 0.48), (0.7, 0.48))}, "these hardpoints lock within"),
        (WISHBONES | {"uca": None}, "uca: missing; a double_wishbone linkage needs it"),
        (WISHBONES | {"wheel": {"center": [0, 800, 300]}}, "wheel.center: expected metres"),
        (WISHBONES | {"side": "right"}, "wheel.center: y is positive to the left"),
        (WISHBONES | {"type": "twist_beam"}, "expected one of macpherson"),
    ],
)
def test_hardpoints_that_guide_no_wheel_are_refused(points, message):
    with pytest.raises(SceneError, match=message):
        Simulation.load(
            one_car(agent={"vehicle": {"parts": {"front_chassis": points}}}, level="L4")
        )
