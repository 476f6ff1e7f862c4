import json
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from builders import cli, write
from hypothesis import given
from hypothesis import strategies as st

from vdsim_ros import SceneError
from vdsim_ros.factory.line_review import review
from vdsim_ros.scene.factory.line import read_line

STEPS = [
    {"name": "Cut", "time": 20.5},
    {"name": "Weld <é>", "time": 90, "stations": 2},
    {"name": "Pack", "time": 9.5},
]


def test_the_figures_of_a_line_worked_by_hand():
    file = write(Path("l.yaml"), {"target_cycle": 40, "steps": STEPS})
    found = json.loads(cli("line", file, "--json").stdout)
    assert (found["throughput_per_hour"], found["bottleneck"]) == (80, ["Weld <é>"])
    assert found["balance_efficiency"] == pytest.approx(120 / (4 * 45))
    assert (found["fewest_stations"], found["stations_needed"], found["meets_target"]) == (
        3,
        5,
        False,
    )
    assert "Weld <é>" in ET.parse("line.svg").getroot().itertext()
    assert "45 s, met" in cli("line", file, "--cycle=45").stdout
    write(Path("mine.svg"), "<svg/>")
    assert "no earlier chart" in cli("line", file, "--chart=mine.svg", status=2).stderr


def test_decimals_count_as_written():
    file = write(Path("l.yaml"), {"target_cycle": 0.3, "steps": [{"time": 0.1}, {"time": 0.2}]})
    assert review(read_line(file)).fewest_stations == 1


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("step,time,stations,target_cycle\nCut,20.5,,40\nWeld <é>,90,2,\nPack,9.5,1,\n", "utf-8"),
        (
            (
                "sep=;\r\nTarget cycle;40;\r\n;;\r\nStation;Cycle time (s);Parallel\r\n"
                "Cut;20,5;1\r\nWeld <é>;90;2\r\nPack;9,5;1\r\nTotal;120;4"
            ),
            "utf-8",
        ),
        (
            (
                "Step\tName\tTime\tStations\n1\tCut\t0:20.5\t1\n"
                "2\tWeld <é>\t00:01:30\t2\n3\tPack\t9.5 s\t\n\tTakt time\t40\t\n"
            ),
            "utf-8",
        ),
        (
            (
                '"Name","Time [min]","Stations","Target [s]"\r"Cut","20.5 s",1,40\r'
                '"Weld\n<é>",1.5,2,40\rPack,0:09.5,1,40\r'
            ),
            "utf-8-sig",
        ),
    ],
)
def test_a_spreadsheets_csv_gives_the_same_line(text, encoding):
    Path("l.CSV").write_bytes(text.encode(encoding))
    assert read_line(Path("l.CSV")) == read_line(
        write(Path("l.yaml"), {"target_cycle": 40, "steps": STEPS})
    )


@pytest.mark.parametrize("time", ["0", "-3", "", "#DIV/0!", "soon"])
def test_a_bad_time_names_its_row(time):
    with pytest.raises(SceneError, match=r"l.csv:4: row 4 \('Weld'\): time"):
        read_line(write(Path("l.csv"), f"step,time\nCut,1\n\nWeld,{time}\n"))
    with pytest.raises(SceneError, match=r"l.yaml:\d: step 2 \('Weld'\): time"):
        read_line(write(Path("l.yaml"), f"steps:\n- time: 1\n- name: Weld\n  time: {time}\n"))


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("Operation,Operator name,Time (s),Operators\nWeld,Ann,90,3", None),
        ("Step,Setup time (min),Cycle time (s),Part count,Number of station\nWeld,15,90,7,3", None),
        ("Step,Time (hr),Workstations\nWeld,0.025,3\nGrand Total,0.025,3\nTotal time,1,", None),
        ("Step,Time [m],Stations,Target output (pcs/h)\nWeld,1.5,3,120", None),
        ("Step,Time (h:mm),Stations\nWeld,0:01.5,3", None),
        ("Takt time,0.5,min\nStep,Time,Unit,Stations\nWeld,1.5,min,3", 30),
        ("Stations,Time,Step\n3,1.5min,Weld\n,40,Target cycle", 40),
        ("step,time_min,stations\nWeld,90s,3", None),
    ],
)
def test_other_titles_units_and_rows_give_the_right_step(text, target):
    line = read_line(write(Path("l.csv"), text))
    assert [(step.name, step.time, step.stations) for step in line.steps] == [("Weld", 90, 3)]
    assert line.target_cycle == target


def test_a_column_that_is_left_out_is_told_and_a_step_may_begin_with_target():
    result = cli("line", write(Path("l.csv"), "Step,Time,Qty\nTarget alignment,50,2"))
    assert "leaves out 'Qty'" in result.stderr
    assert "Bottleneck: Target alignment" in result.stdout


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Step,Setup time,Machining time\nWeld,1,2",
            "'Setup time' and 'Machining time' could each",
        ),
        ("Step,Time (days)\nWeld,1", "found 'days'"),
        ("Step;Time\nCut;12,5\nWeld;1.200", "l.csv:3: time: '1.200' is unclear beside '12,5'"),
        ("Step,Time\n", "has no steps"),
    ],
)
def test_a_sheet_with_two_readings_is_refused(text, words):
    with pytest.raises(SceneError, match=words):
        read_line(write(Path("l.csv"), text))


SHEET = 'Takt time;0,5;min\nStep;Time (m:ss);Unit;Stations\n"Weld";1,5e0;min;3\nCut;0:20;;\nTotal;1'


@given(st.integers(0, len(SHEET)), st.integers(0, 9), st.text('0-:,.;e"(\n\0a', max_size=5))
def test_a_damaged_sheet_is_reviewed_or_refused(at, lost, inserted):
    try:
        found = review(read_line(write(Path("l.csv"), SHEET[:at] + inserted + SHEET[at + lost :])))
    except SceneError as error:
        found = error
    assert (
        "l.csv" in str(found)
        if isinstance(found, SceneError)
        else 0 < found.balance_efficiency <= 1
    )
