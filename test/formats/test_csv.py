"""What the one CSV reader does alike for paths and for production lines."""

import csv
from pathlib import Path

import numpy as np
import pytest
from builders import sample

from vdsim_ros import SceneError
from vdsim_ros.formats.csv.path import read_path_csv
from vdsim_ros.scene.factory.line import read_line

NOTE = 'first; "second",\n\n# 3; 4\r\n5; 6'
# With a row of units under each header.
PATH = [["x", "note", "y", "v"], ["mm", "", "[m]", "km/h"], [0, NOTE, 1, 36], [2500, NOTE, 3, 72]]
LINE = [["Step", "Note", "Time"], ["-", "", "(min)"], ["Cut\nlong", NOTE, 2], ["Wéld", NOTE, 3]]


def saved(rows, encoding="utf-8", **dialect):
    with Path("a.csv").open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows(rows)
    return Path("a.csv")


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_quoted_line_breaks_and_a_row_of_units_are_read(delimiter, quoting, encoding):
    points = read_path_csv(saved(PATH, encoding, delimiter=delimiter, quoting=quoting))
    assert points.plain() == [{"x": 0, "y": 1, "vx": 10}, {"x": 2.5, "y": 3, "vx": 20}]
    assert [point.line for point in points.value] == [3, 7]
    line = read_line(saved(LINE, encoding, delimiter=delimiter, quoting=quoting))
    assert [(step.name, step.time) for step in line.steps] == [("Cut long", 120), ("Wéld", 180)]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(("read", "rows"), [(read_path_csv, PATH), (read_line, LINE)])
def test_another_encoding_is_refused_with_the_way_to_save_it(read, rows, encoding):
    with pytest.raises(SceneError, match=r"a\.csv.*save\w* (it )?as UTF-8"):
        read(saved([["Köln"], *rows], encoding))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_path_csv, 'x,y,note\n0,0,"open\n1,1,\n2,2,\n', "a.csv:2: not valid CSV"),
        (read_line, 'step,time\n"Cut,1\n"Weld",2\n', "a.csv:2: not valid CSV"),
        (read_path_csv, "x_m,y_m\nmm,mm\n0,0\n1,1\n", "a.csv:2: x: 'mm' disagrees"),
        (read_line, "step,time (s)\n,min\nCut,1\n", "a.csv:2: time: 'min' disagrees"),
        (read_path_csv, "x,y,v\nm,m,knots\n0,0,1\n1,1,1\n", "expected a unit of .* found 'knots'"),
        (read_line, "step,time\n,days\nCut,1\n", "found 'days'"),
        (read_line, "step,time,stations\nCut,h,2\nWeld,2,1\n", "a.csv:2: .* found 'h'"),
        (read_path_csv, "lat;lon;fix\n1;2;rtk\n", "found lat, lon, fix"),
        (read_path_csv, "x_in,y_in\n0,0\n1,1\n", "found x_in, y_in"),
        (read_line, "PK\x03\x04", "is a workbook.*save its sheet as CSV"),
    ],
)
def test_what_would_lose_or_misread_rows_is_refused(read, text, message):
    Path("a.csv").write_text(text)
    with pytest.raises(SceneError, match=message):
        read(Path("a.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "x,y,tags\n0,0,a;b\n1,2,c;d\n",
        "x,y\nmetres,metres\n0,0\n1,2\n",
        "x y\n[mm] [mm]\n0 0\n1000 2000\n",
        "# x and y in metres\n0, 0\n1, 2\n",
        "0;0\n1,0;2,0\n",
    ],
)
def test_the_header_tells_the_delimiter_or_else_the_first_numbers_do(text):
    Path("a.csv").write_text(text)
    assert read_path_csv(Path("a.csv")).plain() == [{"x": 0, "y": 0}, {"x": 1, "y": 2}]


def test_a_long_name_stays_whole():
    name = "weld " * 200 + "last"
    assert read_line(saved([["step", "time"], [name, 1]])).steps[0].name == name


@pytest.mark.parametrize("name", ["plan_9mps2", "raceline", "track"])
def test_a_real_track_has_the_points_that_numpy_reads(name):
    file = sample(f"samples/dynamics/tracks/Spielberg_{name}.csv")
    points = [[point["x"], point["y"]] for point in read_path_csv(file).plain()]
    assert points == np.loadtxt(file, delimiter=",")[:, :2].tolist()
