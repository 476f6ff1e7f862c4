"""Tire property files as suppliers write them."""

import pytest
from builders import one_car, write
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from vdsim_ros import SceneError
from vdsim_ros.scene.files.copy import copy_scene
from vdsim_ros.scene.loader import load_scene

FILE = """\
[MDI_HEADER]
FILE_TYPE = 'tir'
! : COMMENT : Prüfstand, 20 °C; PDX1 = 9
(COMMENTS)
{comment_string}
'Size = 205/55'
$------------------------------------------------units
[UNITS]
 LENGTH ='meter'
 FORCE  ='newton'
 ANGLE  ='radians'
 MASS   ='kg'
[MODEL]
PROPERTY_FILE_FORMAT ='PAC2002'
FITTYP   = 6
USE_MODE = 14   $ with relaxation
TYRESIDE = 'LEFT'
[DIMENSION]
UNLOADED_RADIUS = 0.32
[SHAPE]
{radial width}
 1.0  0.0
 0.9  1.0
[VERTICAL]
FNOMIN = 4500
VERTICAL_STIFFNESS = 2.1e+005
FZMAX = 9000
[LATERAL_COEFFICIENTS]
pdy1\t=\t+.95\t! lower case
PKY1 = -17
PKY1 = -1.85D+01 $ the last one wins
!PKY2 = 7
"""


def load(folder, text=FILE, encoding="utf-8", **overrides):
    (folder / "my tire.TIR").write_bytes(text.encode(encoding))
    vehicle = {"parts": {"tire": str(folder / "my tire.TIR")}, "overrides": overrides}
    return load_scene(one_car(agent={"vehicle": vehicle}), strict=True)


def coefficients(*args, **overrides):
    return load(*args, **overrides).agents[0].model.tires[0].tir


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_comments_tables_and_line_ends_do_not_matter(tmp_path, newline, encoding):
    c = coefficients(tmp_path, FILE.replace("\n", newline), encoding)
    assert (c.FNOMIN, c.UNLOADED_RADIUS, c.PDY1, c.PKY1, c.USE_MODE) == (
        4500,
        0.32,
        0.95,
        -18.5,
        14,
    )
    assert (c.PDX1, c.PKY2, c.LMUY, c.PHY1) == (1, 2, 1, 0)


@pytest.mark.parametrize(
    ("length", "metres", "force", "newtons"),
    [
        ("mm", 1e-3, "kN", 1e3),
        ("inches", 0.0254, "pound_force", 4.44822),
        ("Meters", 1, "kg_force", 9.80665),
    ],
)
def test_declared_units_are_converted(tmp_path, length, metres, force, newtons):
    c = coefficients(tmp_path, FILE.replace("meter", length).replace("newton", force))
    expected = (0.32 * metres, 4500 * newtons, 9000 * newtons, -18.5)
    assert approx(expected) == (c.UNLOADED_RADIUS, c.FNOMIN, c.FZMAX, c.PKY1)


def test_a_right_hand_tire_keeps_its_side_and_overrides_win(tmp_path):
    c = coefficients(tmp_path, FILE.replace("LEFT", "Right"), **{"tire.tir.PDY1": 0.7})
    assert (c.TYRESIDE, c.USE_MODE, c.PDY1, c.PKY1) == ("RIGHT", 14, 0.7, -18.5)


def test_what_the_tires_own_keys_decide_is_reported(tmp_path):
    unused = {entry.key: entry for entry in load(tmp_path).unused}
    assert "tire_vertical_stiffness decides" in unused["VERTICAL_STIFFNESS"].reason
    assert unused["VERTICAL_STIFFNESS"].place.endswith("my tire.TIR:26")


def test_a_tire_file_finds_its_tir_beside_it_and_init_copies_both(tmp_path):
    write(tmp_path / "tires/wet.yaml", {"backend": "magic_formula", "tir_path": "data/wet.tir"})
    write(tmp_path / "tires/data/wet.tir", "").write_bytes(FILE.encode("cp1252"))
    file = write(
        tmp_path / "scene.yaml", one_car(agent={"vehicle": {"parts": {"tire": "tires/wet.yaml"}}})
    )
    scene = load_scene(file)
    copy_scene(scene, tmp_path / "elsewhere/copy")
    assert scene.agents[0].model.tires[0].tir.FNOMIN == 4500
    assert load_scene(tmp_path / "elsewhere/copy/scene.yaml") == scene


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("radians", "degrees", ":11: agent 0: ANGLE: expected radian, found 'degrees'"),
        ("meter", "furlong", "LENGTH: expected one of meter, .* found 'furlong'"),
        ("= 6", "= 61", "FITTYP: .* does not support fit type 61"),
        ("'PAC2002'", "'FIALA'", "PROPERTY_FILE_FORMAT: .* 'FIALA'"),
        ("+.95", "0,95", ":29: agent 0: PDY1: expected a number, found '0,95'"),
        ("FNOMIN =", "FNOMIN", "FNOMIN: expected 'KEY = number'"),
        ("4500", "-4500", "FNOMIN: expected a number above 0"),
        ("-1.85D", "1.85D", ":31: agent 0: PKY1: expected PKY1 and PKY2 of opposite signs"),
        ("FZMAX = 9000", "CAMMIN = 0.6", "CAMMIN: expected at most CAMMAX"),
        ("= 14", "= 17", "USE_MODE: expected a mode ending in 0 to 5, found 17"),
        (FILE, "mass: 3", "holds no Magic Formula coefficients"),
    ],
)
def test_a_bad_file_is_refused_at_its_line_and_key(tmp_path, old, new, message):
    with pytest.raises(SceneError, match=f"my tire.TIR.*{message}"):
        load(tmp_path, FILE.replace(old, new))


@given(st.integers(0, len(FILE)), st.integers(0, 9), st.text("=$!'-.e9\n\0nanif", max_size=6))
def test_a_damaged_file_loads_or_is_refused(tmp_path, at, lost, inserted):
    try:
        c = coefficients(tmp_path, FILE[:at] + inserted + FILE[at + lost :])
    except SceneError as error:
        c = error
    assert "my tire.TIR" in str(c) if isinstance(c, SceneError) else c.PKY1 * c.PKY2 < 0 < c.FNOMIN


def test_a_file_without_its_main_coefficients_warns(tmp_path):
    (warning,) = load(tmp_path).warnings
    assert "my tire.TIR: agent 0: lacks PCX1, PDX1, PKX1, PCY1" in warning
