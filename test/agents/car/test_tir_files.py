"""The forces of .tir files: their ranges, modes and gaps, and real ones against MFeval."""

from math import atan, cos, sin
from pathlib import Path

import numpy as np
import pytest
from builders import one_car, run_for, sample, simulate, write
from pytest import approx

from validation.rig import magic_formula
from validation.tires import TireRig
from vdsim_ros import Command
from vdsim_ros.scene.files.export import scene_to_dict
from vdsim_ros.scene.loader import load_scene

PLAIN = {"FNOMIN": 4000, "UNLOADED_RADIUS": 0.32, "PCX1": 1.6, "PDX1": 1.1, "PKX1": 22, "QDZ1": 0.1}
PLAIN |= {"PCY1": 1.3, "PDY1": 1, "PDY2": -0.1, "PKY1": -15, "PKY2": 2}
WEIGHTS = {"RBX1": 12, "RBY1": 8}


def tire(overrides=None, **keys):
    lines = (f"{name} = {value}  $ a comment\n" for name, value in (PLAIN | keys).items())
    file = write(Path("tire.tir").absolute(), "".join(lines))
    return {"backend": "mf2002", "tir_path": str(file), "tir": overrides or {}}


def rig(overrides=None, **keys):
    return TireRig(tire(overrides, **keys))


def on(part):
    return {"vehicle": {"parts": {"tire": part}}}


def lateral_force(load, angle):
    peak = (1 - 0.1 * (load / 4000 - 1)) * load
    slope = -15 * 4000 * sin(2 * atan(load / 8000))
    return peak * magic_formula(slope / (1.3 * peak), 1.3, 0, angle)


@pytest.mark.parametrize("limit", [{"FZMAX": 2000}, {"FZMIN": 9000}, {"ALPMAX": 0.01}])
def test_the_formula_goes_on_beyond_the_ranges_that_were_measured(limit):
    assert rig(**limit).steady(0, 0.1, load=7000)[1] == approx(lateral_force(7000, 0.1))


def test_far_above_them_the_forces_are_in_proportion_to_the_load():
    assert rig().steady(0, 0.1, load=60000)[1] == approx(5 * lateral_force(12000, 0.1), 1e-3)
    # This slip stiffness would fall beyond 1.5 nominal loads, and change its sign at 3.
    fading = rig(PKX2=-11, FZMAX=3000)
    assert fading.steady(0.02, load=12000)[0] == approx(2 * fading.steady(0.02, load=6000)[0], 1e-3)


@pytest.mark.parametrize("limit", [{"FZMAX": 2000}, {"FZMIN": 9000}])
def test_a_car_that_rests_outside_the_load_range_is_told(limit):
    (warning,) = simulate(agent=on(tire(**limit, **WEIGHTS))).warnings
    assert f"its {next(iter(limit))} of" in warning


def test_camber_acts_beyond_its_range_until_the_formula_runs_away():
    narrow = rig(CAMMIN=0, CAMMAX=0, PVY3=-0.5, PDY3=4)
    assert narrow.steady(camber=0.1, load=4000)[1] == approx(0.5 * 0.1 * 4000)
    assert narrow.steady(0, 0.1, camber=1.2) == approx(narrow.steady(0, 0.1, camber=0.25))


@pytest.mark.parametrize(
    ("side", "overrides", "sign"),
    [
        ("RIGHT", {}, -1),
        ("RIGHT", {"USE_MODE": 4}, -1),
        ("RIGHT", {"USE_MODE": 3}, -1),
        ("RIGHT", {"USE_MODE": -4}, 1),
        ("RIGHT", {"TYRESIDE": "left"}, 1),
        ("UNKNOWN", {"USE_MODE": 14}, 1),
    ],
)
def test_only_the_side_and_the_modes_sign_mirror_a_tire(side, overrides, sign):
    part = tire(overrides, TYRESIDE=f"'{side}'", USE_MODE=4, PVY1=0.05)
    assert TireRig(part).steady(load=4000)[1] == approx(sign * 0.05 * 4000)
    scene = load_scene(one_car(agent=on(part)))
    assert load_scene(scene_to_dict(scene)) == scene


@pytest.mark.parametrize("mode", [0, 1, 2, 12, 15, 124])
def test_a_mode_that_leaves_forces_out_still_gives_all_that_the_file_has(mode):
    assert rig(USE_MODE=mode, **WEIGHTS).steady(0.05, 0.1) == approx(
        rig(**WEIGHTS).steady(0.05, 0.1)
    )


@pytest.mark.parametrize("blank", [0, ""])
def test_a_tire_that_was_fitted_in_cornering_alone_brakes_with_that_friction(blank):
    part = tire(USE_MODE=2, PDY1=-1.6, PDY2=0.2, PCX1=blank, PDX1=blank, PKX1=blank)
    peak = (1.6 - 0.2 * 0.5) * 6000
    expected = peak * magic_formula(20 * 6000 / (1.65 * peak), 1.65, 0, -0.1)
    assert TireRig(part).steady(-0.1, load=6000)[0] == approx(expected)
    sim = simulate(10, agent=on(part))
    assert "has no fit of Fx" in sim.warnings[0]
    assert run_for(sim, 4, Command(brake=0.5)).vx == approx(0, abs=1e-3)


@pytest.mark.parametrize("overrides", [{}, {"USE_MODE": 4}])
def test_a_locked_wheel_of_such_a_tire_does_not_steer(overrides):
    zeros = dict.fromkeys(("PCX1", "PDX1", "PKX1", "RBX1", "RBX2", "RCX1", "RBY1", "RCY1"), 0)
    cornering = rig(overrides, USE_MODE=2, **zeros)
    rolling, locked = (cornering.steady(kappa, 0.1, load=4000)[1] for kappa in (0, -1))
    assert rolling == approx(lateral_force(4000, 0.1))
    assert locked == approx(rolling * cos(atan(10 * cos(atan(10 * 0.1)))))


def test_a_file_whose_side_force_ignores_braking_says_so():
    (warning,) = simulate(agent=on(tire(RBX1=10, RBY1=0, RCY1=0))).warnings
    assert "a locked wheel keeps its side force" in warning
    cured = tire({"RBY1": 10, "RCY1": 1}, RBX1=10, RBY1=0, RCY1=0)
    assert not simulate(agent=on(cured)).warnings
    assert TireRig(cured).steady(-1, 0.1, load=4000)[1] == approx(
        lateral_force(4000, 0.1) * cos(atan(10))
    )


def test_an_empty_value_counts_as_absent():
    empty = dict.fromkeys(("FZMAX", "LMUY", "CAMMIN", "USE_MODE", "FITTYP", "LENGTH"), "")
    assert rig(**empty, TYRESIDE="''").steady(0.05, 0.1) == approx(rig().steady(0.05, 0.1))
    assert "lacks PDX1" in simulate(agent=on(tire(PDX1=""))).warnings[0]


def test_a_file_without_combined_slip_gets_mfevals_weights_and_says_so():
    pure = rig().steady(-0.1)[0]
    assert rig().steady(-0.1, 0.08)[0] == approx(pure * cos(atan(20 * cos(atan(1.5)) * 0.08)))
    assert "has no fit of combined slip" in simulate(agent=on(tire())).warnings[0]
    for keys in ({"RBX1": 0}, {"USE_MODE": 3}, {"USE_MODE": 2}):
        assert rig(**keys).steady(-0.1, 0.08)[0] == approx(pure)


@pytest.mark.parametrize(
    ("name", "forces"),
    [
        ("mf_185_80R14", 3),
        ("335_65R22_5_G275MSA_60psi", 3),
        ("MagicFormula52_Parameters", 3),
        # MFeval multiplies the trail by LFZO, which in these is not 1.
        ("Sedan_Pac02Tire", 2),
        ("HMMWV_Pac02Tire", 2),
    ],
)
def test_real_files_give_the_forces_of_mfeval(name, forces):
    file = sample(f"samples/dynamics/tires/{name}.tir")
    rows = np.loadtxt(file.with_suffix(".reference.csv"), delimiter=",", skiprows=1)[::11]
    real = TireRig(str(file))
    ours = np.array([real.steady(k, alpha, -gamma, fz) for fz, k, alpha, gamma in rows[:, :4]])
    errors = np.abs(ours - rows[:, 5:8]).max(axis=0) / np.abs(rows[:, 5:8]).max(axis=0)
    assert errors[:forces].max() < 1e-3
