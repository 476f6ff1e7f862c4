"""Scenes with shapes, and the same shapes in MuJoCo, which judges our rays and contacts."""

import mujoco
import numpy as np
from PIL import Image
from transforms3d.euler import euler2mat, euler2quat

from vdsim_ros import Simulation
from vdsim_ros.formats.meshes.mesh import make_mesh
from vdsim_ros.formats.meshes.packing import packed

# A car whose base_link starts at the world's origin.
CG_TO_REAR = 1.5
CAR = {"cg_to_front": 1.2, "cg_to_rear": CG_TO_REAR, "wheelbase": 2.7}
BODY = {"front_overhang": 0.9, "rear_overhang": 1.0, "body_width": 1.8, "body_height": 1.5}
NOSE = 3.6


def box(pos, size=(1, 1, 1), **keys):
    return {"shape": "box", "pos": list(pos), "size": list(size), **keys}


def cylinder(pos, radius, height, **keys):
    return {"shape": "cylinder", "pos": list(pos), "radius": radius, "height": height, **keys}


def mesh(vertices, triangles, **keys):
    data = packed(make_mesh(vertices, triangles))
    return {"id": "mesh", "shape": "mesh", "data": data, "pos": [0, 0, 0], **keys}


def sheet(corner, along, up, columns, rows, **keys):
    """A rectangle of single triangles."""
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    vertices = corner + np.outer(u, along) + np.outer(v, up)
    cells = np.arange(u.size).reshape(u.shape)[:-1, :-1].reshape(-1, 1, 1)
    halves = [(0, 1, columns + 2), (0, columns + 2, columns + 1)]
    return mesh(vertices, cells + halves, **keys)


def car(number=0, x=0.0, y=0.0, yaw=0.0, vx=0.0, sensors=(), **keys):
    """x and y are base_link's, on flat ground."""
    spawn = {"x": x + CG_TO_REAR * np.cos(yaw), "y": y + CG_TO_REAR * np.sin(yaw), "yaw": yaw}
    return {
        "id": number,
        "spawn": {key: float(value) for key, value in spawn.items()} | {"vx": vx},
        "vehicle": {"overrides": CAR | BODY, "sensors": list(sensors)},
        **keys,
    }


def mounted(kind, pos=(0, 0, 1), rpy=(0, 0, 0), rate=10, **params):
    mount = {"pos": list(pos), "rpy": list(rpy)}
    return {"type": kind, "mount": mount, "rate": rate, "params": params}


def looking(*sensors, others=(), **top):
    return Simulation.load({"agents": [car(sensors=sensors), *others], **top}, strict=True)


def random_shapes(rng, count, spread, largest=3.0):
    shapes = []
    for _ in range(count):
        pos = (*rng.uniform(-spread, spread, 2).tolist(), rng.uniform(0, 4))
        size, rpy = rng.uniform(0.05, largest, 3).tolist(), rng.uniform(-np.pi, np.pi, 3).tolist()
        is_box = rng.random() < 0.5
        shapes.append(box(pos, size, rpy=rpy) if is_box else cylinder(pos, *size[:2], rpy=rpy))
    return shapes


def mujoco_world(shapes, *, floor=True):
    spec = mujoco.MjSpec()
    for shape in shapes:
        is_box = shape["shape"] == "box"
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX if is_box else mujoco.mjtGeom.mjGEOM_CYLINDER,
            size=np.divide(shape["size"], 2)
            if is_box
            else [shape["radius"], shape["height"] / 2, 0],
            pos=shape["pos"],
            quat=euler2quat(*shape.get("rpy", (0, 0, 0))),
        )
    if floor:
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0, 0, 1])
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    return model, data


def mujoco_distances(world, origin, directions):
    """In lengths of each direction; infinite for a miss."""
    geom, origin = np.zeros(1, np.int32), np.array(origin, float)
    found = np.array([mujoco.mj_ray(*world, origin, ray, None, 1, -1, geom) for ray in directions])
    return np.where(found < 0, np.inf, found)


def beam_directions(azimuths_deg, elevations_deg=(0,), rpy=(0, 0, 0)):
    azimuth, elevation = np.meshgrid(np.radians(azimuths_deg), np.radians(elevations_deg))
    across = np.cos(elevation)
    rays = np.stack([across * np.cos(azimuth), across * np.sin(azimuth), np.sin(elevation)], -1)
    return rays.reshape(-1, 3) @ euler2mat(*rpy).T


def save_image(path, pixels):
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)
    return str(path)


def map_keys(image, **keys):
    thresholds = {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    return {"image": str(image), "resolution": 0.5, "origin": [0, 0, 0], **thresholds, **keys}
