import csv
from math import degrees
from pathlib import Path

import pytest
from builders import cli, write
from PIL import Image


def test_compare_gives_the_closed_forms_of_a_kinematic_car_and_draws_the_overlay():
    for name, arm in (("short", 1.0), ("=long", 1.5)):
        write(Path(f"{name}.yaml"), {"cg_to_front": arm, "cg_to_rear": arm})
    shown = cli("compare", "short.yaml", "=long.yaml", "--level=K", "--out=out").stdout
    with Path("out/compare.csv").open() as file:
        short, long = csv.DictReader(file)
    assert long["vehicle"] == "'=long.yaml"
    for row, wheelbase in ((short, 2), (long, 3)):
        assert float(row["step_steer.r_ss[rad/s]"]) == pytest.approx(0.6 / wheelbase, rel=5e-3)
        assert float(row["skidpad.delta_ack[deg]"]) == pytest.approx(degrees(wheelbase / 40), 1e-5)
        assert float(row["skidpad.K_us[deg/g]"]) == pytest.approx(0, abs=0.01)
        assert row["dlc.completed"] == "true"
        assert row["step_steer.r_ss[rad/s]"] in shown
    assert Image.open("out/compare.png").width > 1000
    assert "not empty" in cli("compare", "sedan", "--out=out", status=2).stderr


def test_compare_takes_vdsims_list_of_maneuvers_and_refuses_an_unknown_car():
    shown = cli("compare", "sedan", "--maneuvers", "step_steer", "dlc").stdout
    assert "dlc.peak_r" in shown
    assert "skidpad" not in shown
    assert "sedan" in cli("compare", "sedna", status=2).stderr
