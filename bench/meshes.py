"""Rays against triangles beside Embree, and the time and memory that a large mesh takes to load."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import trimesh
from sensing import MOUNT, lidar, lidar_rays, median_seconds, random_shapes, sensing_scene
from transforms3d.euler import euler2mat

from vdsim_ros import Simulation

CHANNELS, BEAMS = 32, 1024
FORMATS = {"STL": "stl", "STL as text": "stl_ascii", "OBJ": "obj", "COLLADA": "dae", "glTF": "glb"}
_WAREHOUSE = (
    "samples/robots/aws-robomaker-small-warehouse-world/worlds/no_roof_small_warehouse.world"
)
_FLOOR = 200.0 * np.array(
    [[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]]
)


def hall(folder: Path) -> tuple[str, dict[str, Any]]:
    """The name and scene keys of the AWS warehouse if VDSIM_SAMPLES has it, or else of a hall."""
    if (world := Path(os.environ.get("VDSIM_SAMPLES", folder), _WAREHOUSE)).is_file():
        return "the AWS warehouse", {"world": str(world)}
    trimesh.creation.box((42, 42, 9)).export(walls := folder / "walls.stl")
    trimesh.creation.annulus(0.3, 0.7, 2, sections=8).export(drum := folder / "drum.stl")
    drums = [{"file": str(drum), "pos": s["pos"], "rpy": s["rpy"]} for s in random_shapes(60, 40)]
    places = [{"file": str(walls), "pos": [0, 0, 4]}, *drums]
    return "a generated hall", {"obstacles": [{"shape": "mesh", **place} for place in places]}


def lidar_timers(keys: dict[str, Any]) -> tuple[Callable[[], float], Callable[[], float]]:
    """Embree's and ours. Embree gets the same triangles and floor, and rays made beforehand."""
    from embreex import mesh_construction, rtcore_scene

    robot = {"blueprint": "amr.standard", "sensors": [lidar(CHANNELS, BEAMS) | {"rate": 200}]}
    sim = Simulation.load({"agents": [{"id": 0, "vehicle": robot}], **keys})
    floor_z = sim.scene.ground.height
    triangles = [np.add(_FLOOR, (0, 0, floor_z))]
    for obstacle in sim.obstacles.values():
        for part in (part for part in obstacle.parts if part.mesh and part.solid):
            own = part.mesh.vertices * part.scale @ euler2mat(*part.rpy).T + part.pos
            triangles.append((own @ euler2mat(*obstacle.rpy).T + obstacle.pos)[part.mesh.triangles])
    scene, rays = rtcore_scene.EmbreeScene(), lidar_rays(CHANNELS, BEAMS).astype(np.float32)
    mesh_construction.TriangleMesh(scene, np.concatenate(triangles).astype(np.float32))
    origins = np.full_like(rays, MOUNT["pos"] + sim.bodies["base_pos_w"][0])
    return (
        lambda: median_seconds(lambda: scene.run(origins, rays, query="DISTANCE")),
        lambda: median_seconds(lambda: sim.measure(0, "lidar").points, sim.step),
    )


def million_triangles(folder: Path, kind: str) -> Path:
    """A file of a ring that lies around the origin."""
    ring = trimesh.creation.torus(20, 4, major_sections=1000, minor_sections=500)
    # Without SciPy, trimesh would take minutes to find the normals that its COLLADA has.
    ring.vertex_normals = ring.vertices / 20
    ring.export(file := folder / f"{kind}.{kind[:3]}", kind)
    return file


def load_cost(file: Path) -> tuple[float, float]:
    """Seconds and peak megabytes in a new process, whose cache lies beside the file."""
    cache = os.environ | {"NUMBA_CACHE_DIR": str(file.with_suffix(".cache"))}
    seconds, megabytes = subprocess.check_output(
        [sys.executable, __file__, file], env=cache
    ).split()
    return float(seconds), float(megabytes)


def _load(file: str) -> None:
    from vdsim_ros.scene.loader import load_scene
    from vdsim_ros.world.geometry.obstacles import Obstacles

    start = time.perf_counter()
    scene = load_scene(sensing_scene([{"shape": "mesh", "file": file, "pos": [0, 0, 0]}]))
    assert Obstacles(scene.obstacles).shapes.meshes
    seconds, status = time.perf_counter() - start, Path("/proc/self/status").read_text()
    print(seconds, int(status.partition("VmHWM:")[2].split()[0]) / 1024)


if __name__ == "__main__":
    _load(sys.argv[1])
