"""`world:` with DXF floor plans."""

from math import pi
from pathlib import Path

import numpy as np
import pytest
from builders import one_car, sample

from vdsim_ros.core.errors import SceneError
from vdsim_ros.scene.loader import load_scene

ezdxf = pytest.importorskip("ezdxf")
WALLS = {"layer": "Walls"}


@pytest.fixture
def drawing():
    return ezdxf.new(units=ezdxf.units.M)


def load(drawing, form="asc", **keys):
    drawing.saveas("plan.dxf", fmt=form)
    return load_scene(one_car(world={"file": "plan.dxf", **keys}))


def length(scene):
    return sum(part.size[0] for part in scene.obstacles[0].parts)


@pytest.mark.parametrize(
    ("draw", "expected"),
    [
        (lambda space: [space.add_line((0, 0, 7), (3, 4, 7)), space.add_line((3, 4), (0, 0))], 5),
        (lambda space: space.add_lwpolyline([(0, 0), (3, 0), (3, 4)], close=True), 12),
        (lambda space: space.add_lwpolyline([(0, 0, 1), (4, 0, 0)], format="xyb"), 2 * pi),
        (lambda space: space.add_polyline2d([(0, 0), (3, 0), (3, 4)]), 7),
        (lambda space: space.add_arc((0, 0), 4, 0, 90), 2 * pi),
        (lambda space: space.add_circle((0, 0), 3), 6 * pi),
        (lambda space: space.add_open_spline([(0, 0), (1, 0), (2, 0), (6, 0)]), 6),
    ],
)
def test_each_curve_gives_walls_of_its_length(drawing, draw, expected):
    draw(drawing.modelspace())
    assert length(load(drawing)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("form", ["asc", "bin"])
def test_a_block_is_placed_on_the_layer_of_its_insert(drawing, form):
    drawing.blocks.new("piece").add_line((0, 0), (100, 0))
    drawing.modelspace().add_blockref("piece", (50, 0), WALLS | {"rotation": 90, "xscale": 2})
    drawing.modelspace().add_line((0, 0), (900, 900))
    scene = load(drawing, form, layers=["walls"], unit="in", height=3, thickness=0.2)
    assert np.allclose(scene.obstacles[0].bounds, [(1.17, 0, 0), (1.37, 5.08, 3)])
    assert scene.world.summary()["layer 0"] == "left out: 1 entity in 22.86 by 22.86 m"


def test_a_wide_polyline_is_a_thick_wall_and_a_frozen_layer_is_none(drawing):
    drawing.layers.add("old").freeze()
    drawing.modelspace().add_line((0, 0), (9, 9), {"layer": "old"})
    drawing.modelspace().add_lwpolyline([(0, 0), (5, 0)], dxfattribs={"const_width": 0.3})
    assert load(drawing).obstacles[0].size == (5, 0.3, 2.5)


def test_a_doubtful_unit_is_named(drawing):
    drawing.units = ezdxf.units.MM
    drawing.modelspace().add_line((0, 0), (800, 0))
    (warning,) = load(drawing).warnings
    assert "0.8 m across with the unit 'mm'" in warning
    assert "'in' (20.3 m)" in warning
    assert not load(drawing, unit="in").warnings


def test_a_bad_plan_gets_one_line(drawing):
    drawing.modelspace().add_line((0, 0), (5, 0), WALLS)
    with pytest.raises(SceneError, match="no layer 'Wals' has lines; did you mean 'Walls'"):
        load(drawing, layers=["Wals"])
    Path("cut.dxf").write_bytes(Path("plan.dxf").read_bytes()[:-3000])
    with pytest.raises(SceneError, match="its end is missing"):
        load_scene("cut.dxf")
    drawing.blocks.new("loop").add_blockref("loop", (1, 0))
    drawing.modelspace().add_blockref("loop", (0, 0))
    with pytest.raises(SceneError, match="'loop' contains itself"):
        load(drawing)


def test_a_real_plan_in_inches():
    file = sample("samples/robots/dxf/test/resources/floorplan.dxf")
    layers = ["xref-Bishop-Overland-08$0$A-WALL"]
    scene = load_scene({"world": {"file": file, "layers": layers, "unit": "in"}})
    assert scene.obstacles[0].size == pytest.approx((796 * 0.0254, 564 * 0.0254, 2.5), abs=0.02)
    low, high = scene.obstacles[0].bounds
    assert low[0] < scene.agents[0].spawn.x < high[0]
