"""Open paths, and paths from CSV."""

from math import hypot

import pytest
from builders import one_car, run_for, simulate, write
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from vdsim_ros import SceneError
from vdsim_ros.scene.loader import load_scene

POINTS = [(0, 0, 10), (10.5, 0, 12.5), (10.5, 9, 10), (-1.25, 9, 10)]


def route(folder, text, encoding="utf-8", **keys):
    file = folder / "race line.csv"
    file.write_bytes(text.encode(encoding))
    path = {"points": file, **keys} if keys else file
    return load_scene(one_car(agent={"path": path})).agents[0].route


def table(header, row, newline="\n"):
    return newline.join(
        [header, *(row.format(x=x, y=y, v=v, kmh=3.6 * v) for x, y, v in POINTS), ""]
    )


@pytest.mark.parametrize(
    "text",
    [
        table("x,y,vx", "{x},{y},{v}"),
        table("", "{x},{y},{v}"),
        table("x [m]  y [m]  v (km/h)", "{x} {y} {kmh}"),
        table("# made by a planner, 2 laps", "{x} {y}  {v}"),
        table("# x_m,y_m,w_tr_right_m,w_tr_left_m,vx_mps", "{x},{y},5,6,{v}", "\r\n"),
        table(
            "# 7d1f\n# s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2",
            "1; {x}; {y}; 0; 0; {v}; 0",
        ),
        table("Köln;;;\n;;;\nY [m];X [m];Speed (km/h);Note", "{y};{x};{kmh};ok").replace(".", ","),
        table('"name","x","y","v"', '"a, b","{x}","{y}","{v}"') + ",,,\n# end\n",
        table("x\ty\tspeed\t", "{x}\t{y}\t{v}\t"),
        table("sep=;\nx_ref_m;y_ref_m;vx_racetraj_mps", "{x};{y};{v}"),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_race_lines_load_as_people_save_them(tmp_path, text, encoding):
    assert list(route(tmp_path, text, encoding).points) == [approx(point) for point in POINTS]


def test_a_csv_path_is_closed_if_its_ends_are_near_unless_it_is_told(tmp_path):
    square, line = table("x,y", "{x},{y}"), "0,0\n1,0\n2,0\n3,0\n"
    assert (route(tmp_path, square).closed, route(tmp_path, line).closed) == (True, False)
    assert not route(tmp_path, square, closed=False).closed
    assert route(tmp_path, line, closed=True).closed
    assert not route(tmp_path, "0,0\n200,0\n210,5\n215,15\n215,50\n").closed


def test_a_speed_profile_from_rest_to_rest_is_driven_without_a_warning():
    points = [[x, 0, 0 if x in (0, 100) else 8] for x in range(0, 101, 5)]
    sim = simulate(agent={"control": "internal", "path": {"points": points, "closed": False}})
    assert sim.warnings == []
    assert run_for(sim, 25).x == approx(100, abs=0.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no rows of numbers"),
        ("x,y\n0,0\n1,oops\n", ":3: agent 0: y: expected a number, found 'oops'"),
        ("x,y\n0,oops\n1,0\n2,0\n", ":2: agent 0: y: expected a number"),
        ("x,y\n0,0\n#DIV/0!,1\n2,2\n", ":3: agent 0: x: expected a number, found '#DIV/0!'"),
        ("x,y\n0,0\n1\n", ":3: agent 0: y: expected a number"),
        ("x,y\n0,0\n1,nan\n", ":3: agent 0: y: expected a finite number"),
        ("x,y\n0,0\n1,5,2,5\n", ":3: .* expected 2 columns, found 4; decimal commas need ';'"),
        ("lat,lon\n37.1,127.2\n37.2,127.3\n", ":1: .* names the columns x and y.* found lat, lon"),
        ("0,1,2,3,4\n1,1,2,3,4\n", ":1: .* expected a header"),
        ("x (yd),y (yd)\n0,0\n1,1\n", r":1: agent 0: x \(yd\): expected a unit of m, mm"),
        ("x m y m\n0 0\n1 1\n", "has 4 names for 2 columns"),
        ("x,y\n1,1\n1,1\n", "expected at least 2 different points"),
    ],
)
def test_a_bad_csv_is_refused_at_its_line(tmp_path, text, message):
    with pytest.raises(SceneError, match=f"race line.csv.*{message}"):
        route(tmp_path, text)


@given(st.text('xyv019,;.\t #"\n\r-e\0', max_size=40))
def test_any_text_is_a_path_or_is_refused(tmp_path, text):
    try:
        found = route(tmp_path, text)
    except SceneError as error:
        found = error
    assert "race line.csv" in str(found) if isinstance(found, SceneError) else len(found.points) > 1


@pytest.mark.parametrize("level", ["K", "L2", "L5"])
@pytest.mark.parametrize("speed", [3, 12])
def test_a_driver_stops_at_the_end_of_an_open_path(level, speed):
    # It ends beside its start, where a closed path would go on.
    path = {"shape": {"type": "circle", "R": 30, "n": 90}, "closed": False}
    spawn = {"x": 30, "yaw": 1.57, "vx": speed}
    sim = simulate(agent={"control": "internal", "path": path, "spawn": spawn}, level=level)
    state = run_for(sim, 75)
    end = sim.scene.agents[0].route.points[-1]
    assert hypot(state.x - end[0], state.y - end[1]) < 0.8
    assert state.vx == approx(0, abs=1e-6)
    assert sim.metrics(0)["laps"] == 1
    assert sim.metrics(0)["lap_time"] == approx(186.4 / speed + speed / 3, rel=0.06)


def test_a_maps_line_may_be_a_csv(tmp_path):
    file = write(tmp_path / "line.csv", "x;y\n0;0\n50;0\n")
    line = load_scene(
        one_car(map={"driving_line": {"type": "waypoints", "source": file}})
    ).driving_line
    assert (line.points, line.closed) == (((0, 0, 0), (50, 0, 0)), False)


@pytest.mark.parametrize("head", ["x,y,v\nmm,[mm],km/h", "X in mm,Y in mm,Speed in km/h"])
def test_units_may_stand_in_a_row_of_their_own_or_in_words(tmp_path, head):
    assert route(tmp_path, f"{head}\n0,0,36\n10000,0,36").points == ((0, 0, 10), (10, 0, 10))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x;y\n0;0\n1.250;0,5", "unclear beside"),
        ("x,y,speed_kmh,v\n0,0,1,1\n1,0,1,1", "could each"),
    ],
)
def test_a_path_with_two_readings_is_refused(tmp_path, text, words):
    with pytest.raises(SceneError, match=words):
        route(tmp_path, text)


def test_a_speed_in_an_unknown_unit_is_left_out_with_a_warning(tmp_path, caplog):
    assert route(tmp_path, "x,y,speed_knots\n0,0,5\n9,0,5").points == ((0, 0, 0), (9, 0, 0))
    assert "'speed_knots' is left out" in caplog.text
