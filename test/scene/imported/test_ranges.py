"""What a lidar measures in imported worlds."""

from pathlib import Path

import numpy as np
import pytest
import yaml
from builders import sample
from mesh_files import embree_distances, triangles_of
from PIL import Image
from worlds import beam_directions, car, mounted

from vdsim_ros import Simulation
from vdsim_ros.scene.loader import load_scene

ROBOTS = "samples/robots"
SANDBOX = f"{ROBOTS}/nav2_minimal_turtlebot_simulation/nav2_minimal_tb3_sim/worlds"
WAREHOUSE = f"{ROBOTS}/aws-robomaker-small-warehouse-world/worlds/no_roof_small_warehouse.world"


def scan(world, x, y, z):
    """The ranges from a point, by whole degrees from +x. The car that holds the lidar is afar."""
    keys = {"world": world, "ground_height": 0}
    lidar = mounted("lidar", (x, y - 50, z), beams=360, range_max=30, range_min=0.05)
    sim = Simulation.load({"agents": [car(y=50, sensors=[lidar | {"id": "l"}])], **keys})
    return np.roll(sim.measure(0, "l").ranges, 180)


def test_the_example():
    ranges = scan(Path(__file__).parents[3] / "examples/workshop/worlds/workshop.sdf", -2, 0, 0.2)
    assert ranges[::90] == pytest.approx([3.95, 3, 3, 1.3], abs=0.001)


@pytest.mark.parametrize(("sees", "expected"), [("collision", 2), ("visual", 3)])
def test_a_lidar_sees_the_collision_or_the_visual(sees, expected):
    Path("a.obj").write_text("v 1 -1 0\nv 1 1 0\nv 1 0 1\nf 1 2 3\n")
    mesh = "<geometry><mesh><uri>a.obj</uri><scale>{} 1 1</scale></mesh></geometry>"
    link = f"<collision>{mesh.format(2)}</collision><visual>{mesh.format(3)}</visual>"
    Path("w.sdf").write_text(f"<sdf><model><static>1</static><link>{link}</link></model></sdf>")
    assert scan({"file": "w.sdf", "lidar_sees": sees}, 0, 0, 0.2)[0] == pytest.approx(expected)


def test_nav2s_sandbox_agrees_with_its_map():
    ranges = scan(sample(f"{SANDBOX}/tb3_sandbox.sdf.xacro"), -2, -0.5, 0.15)
    assert ranges[::90] == pytest.approx([4.616, 2.116, 0.644, 1.116], abs=0.005)
    file = sample(f"{ROBOTS}/navigation2/nav2_bringup/maps/tb3_sandbox.yaml")
    keys = yaml.safe_load(file.read_text())
    cells = np.argwhere(np.asarray(Image.open(file.with_name(keys["image"])))[::-1].T < 50)
    walls = (cells + 0.5) * keys["resolution"] + keys["origin"][:2]
    ends = -2 - 0.5j + ranges * np.exp(1j * np.radians(np.arange(360)))
    assert np.abs(ends[:, None] - walls @ [1, 1j]).min(axis=1).max() < 0.1


def test_the_aws_warehouse():
    ranges = scan(sample(WAREHOUSE), 0, 0, 0.2)
    assert ranges[::90] == pytest.approx([6.851, 8.120, 6.861, 10.321], abs=0.005)
    scene = load_scene(sample(WAREHOUSE))
    assert scene.ground.height == pytest.approx(0.034, abs=0.001)
    assert sum(any(part.solid for part in o.parts) for o in scene.obstacles) == 24


@pytest.mark.parametrize(("x", "y"), [(0, 0), (-3, -7), (1, 6)])
def test_a_lidar_in_the_aws_warehouse_agrees_with_embree_within_a_millimetre(x, y):
    fan = {"beams": 1024, "channels": 32, "v_fov_min_deg": -15, "v_fov_max_deg": 15}
    lidar = mounted("lidar", (x, y - 50, 21), range_min=0, range_max=40, **fan)
    keys = {"world": sample(WAREHOUSE), "ground_height": -20}
    sim = Simulation.load({"agents": [car(y=50, sensors=[lidar])], **keys})
    rays = beam_directions(np.arange(1024) * 360 / 1024 - 180, np.linspace(-15, 15, 32))
    expected = embree_distances(triangles_of(sim.obstacles.values()), (x, y, 1), rays)
    assert np.isfinite(expected).mean() > 0.5
    np.testing.assert_allclose(sim.measure(0, "lidar").ranges.ravel(), expected, atol=1e-3)
