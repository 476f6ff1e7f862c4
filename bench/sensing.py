"""Lidars and cameras, beside MuJoCo's rays and its renderer on the same shapes."""

import os
import time
from collections.abc import Callable
from statistics import median
from typing import Any

# Mesa's software renderer, with no display.
os.environ.setdefault("MUJOCO_GL", "egl")
os.environ.setdefault("EGL_PLATFORM", "surfaceless")
os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"

import mujoco
import numpy as np
from transforms3d.euler import euler2mat, euler2quat

from vdsim_ros import Simulation

# The side of the square that 200 shapes lie in.
SIDE_M = 60.0
MOUNT = {"pos": [1.2, 0, 1.0], "rpy": [0.01, 0.02, 0]}
LIDARS = {"2D, 1,080 beams": (1, 1080), "32 x 1,024": (32, 1024)}
_RANGE_M = 100.0
_CLEARING_M = 4.0
_REPEATS = 30


def random_shapes(count: int, side_m: float) -> list[dict[str, Any]]:
    """Boxes and cylinders of 0.3 to 2 m at any angle, around a clearing for the car."""
    rng, shapes = np.random.default_rng(1), []
    while len(shapes) < count:
        x, y = rng.uniform(-side_m / 2, side_m / 2, 2).tolist()
        size, rpy = rng.uniform(0.3, 2, 3).tolist(), rng.uniform(-np.pi, np.pi, 3).tolist()
        if np.hypot(x - 1.2, y) > _CLEARING_M:
            is_box = len(shapes) % 2
            form = {"size": size} if is_box else {"radius": size[0] / 2, "height": size[1]}
            pose = {"pos": [x, y, rng.uniform(0.3, 1.5)], "rpy": rpy}
            shapes.append({"shape": "box" if is_box else "cylinder", **form, **pose})
    return shapes


def lidar(channels: int, beams: int) -> dict[str, Any]:
    """A sensor's entry."""
    params = {"channels": channels, "beams": beams, "range_max": _RANGE_M}
    return {"type": "lidar", "mount": MOUNT, "params": params}


CAMERA = {"type": "camera", "mount": MOUNT}


def sensing_scene(shapes: list[dict[str, Any]], *sensors: dict[str, Any]) -> dict[str, Any]:
    """A car on a road, with its base_link at the origin."""
    car = {"id": 0, "spawn": {"x": 1.53}, "vehicle": {"sensors": list(sensors)}}
    return {"map": "figure8", "agents": [car], "obstacles": shapes}


def median_seconds(work: Callable[[], object], before: Callable[[], object] = int) -> float:
    """The time that `work` takes, with `before` done ahead of each call."""
    times = []
    for _ in range(_REPEATS):
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def our_timer(shapes: list[dict[str, Any]], sensor: dict[str, Any]) -> Callable[[], float]:
    """Times the first read of a new sample through the public API: what its topic would carry."""
    sim = Simulation.load(sensing_scene(shapes, sensor | {"rate": 200}))
    field = "points" if sensor.get("params", {}).get("channels", 1) > 1 else "time"
    return lambda: median_seconds(lambda: getattr(sim.measure(0, sensor["type"]), field), sim.step)


def _mujoco_world(shapes: list[dict[str, Any]]) -> tuple[Any, Any]:
    spec = mujoco.MjSpec()
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    for shape in shapes:
        is_box = shape["shape"] == "box"
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX if is_box else mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=np.divide(shape.get("size") or [2 * shape["radius"], shape["height"], 0], 2),
            pos=shape["pos"],
            quat=euler2quat(*shape["rpy"]),
        )
    _, left, up = euler2mat(*MOUNT["rpy"]).T
    fovy = np.degrees(2 * np.arctan(0.75))
    spec.worldbody.add_camera(pos=MOUNT["pos"], xyaxes=[*-left, *up], fovy=fovy)
    spec.visual.quality.shadowsize = spec.visual.quality.offsamples = 0
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    return model, data


def lidar_rays(channels: int, beams: int) -> np.ndarray:
    """The directions of a lidar's rays in the world."""
    elevations = np.radians(np.linspace(-15, 15, channels) if channels > 1 else [0])
    azimuth, elevation = np.meshgrid(np.linspace(-np.pi, np.pi, beams, endpoint=False), elevations)
    across = np.cos(elevation)
    rays = np.stack([across * np.cos(azimuth), across * np.sin(azimuth), np.sin(elevation)], -1)
    return rays.reshape(-1, 3) @ euler2mat(*MOUNT["rpy"]).T


def multi_ray_timer(shapes: list[dict[str, Any]], channels: int, beams: int) -> Callable[[], float]:
    """Times `mj_multiRay` alone: its directions and outputs are made beforehand."""
    world, count = _mujoco_world(shapes), channels * beams
    rays, origin = lidar_rays(channels, beams).ravel(), np.array(MOUNT["pos"], float)
    found = (np.empty(count, np.int32), np.empty(count), None)
    return lambda: median_seconds(
        lambda: mujoco.mj_multiRay(*world, origin, rays, None, 1, -1, *found, count, _RANGE_M)
    )


def renderer_timer(shapes: list[dict[str, Any]]) -> Callable[[], float]:
    """Times a colour frame without shadows, reflections or multisampling. Needs Mesa's EGL."""
    model, data = _mujoco_world(shapes)
    renderer = mujoco.Renderer(model, 480, 640)
    renderer.update_scene(data, 0)
    for flag in (mujoco.mjtRndFlag.mjRND_SHADOW, mujoco.mjtRndFlag.mjRND_REFLECTION):
        renderer.scene.flags[flag] = False
    return lambda: median_seconds(renderer.render)
