"""The MuJoCo model of a scene's AMRs, its belts, all cargo and the free obstacles."""

from collections.abc import Mapping
from math import cos, sin, tan
from typing import TYPE_CHECKING, Any, NamedTuple

import mujoco
import numpy as np

from vdsim_ros.core.state import GRAVITY
from vdsim_ros.multibody.car_reactions import add_car_bodies
from vdsim_ros.multibody.materials import (
    CARGO_BITS,
    FIRM,
    ON_BELT,
    ON_FLOOR,
    RIGID_FRICTION,
    SOLID,
    STEP_S,
    contact_law,
)
from vdsim_ros.multibody.obstacle_bodies import ObstacleBody, add_obstacle_bodies, resist_rolling
from vdsim_ros.scene.factory.equipment import BELT_M
from vdsim_ros.scene.factory.keys import Factory, Product, beside
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.world.ground import Ground

if TYPE_CHECKING:
    from vdsim_ros.agents.robot.model import Amr

TOLERANCE = 1e-6
SIDES = ("left", "right")
# The geoms on the floor, in the order of the state's wheels.
FEET = (*SIDES, "front", "rear")
# The casters clear the floor by this, so that the driven wheels carry the load.
CASTER_GAP_M = 0.0004
_BOX, _SPHERE = mujoco.mjtGeom.mjGEOM_BOX, mujoco.mjtGeom.mjGEOM_SPHERE


class Extras(NamedTuple):
    """What comes and goes during a run, in the model's order. The usual `memory` is -1 bytes."""

    obstacles: tuple[ObstacleBody, ...]
    cars: int
    proxies: int
    memory: int


def box_count(factory: Factory) -> int:
    """The most boxes that can be in the hall at once."""
    return min(factory.keys.in_line, sum(orders.count for orders in factory.keys.orders))


def fit_boxes(model: Any, products: Mapping[int, Product]) -> None:
    """Makes these of the model's boxes into these products."""
    for index, product in products.items():
        body, geom = model.body(f"box{index}"), model.geom(f"box{index}")
        size = np.array(product.size)
        body.mass, body.inertia = product.mass, _box_inertia(size, product.mass)
        geom.size, geom.rbound = size / 2, np.linalg.norm(size / 2)
        geom.friction[0] = product.friction
        model.geom_aabb[geom.id, 3:] = size / 2
    # mj_setConst would undo our tolerance, and take belts that stand for ones that never run.
    kept = model.stat.meaninertia, model.flg_surfacevel
    mujoco.mj_setConst(model, mujoco.MjData(model))
    model.stat.meaninertia, model.flg_surfacevel = kept


def _box_inertia(size: Any, mass: float) -> Any:
    return mass / 12 * ((size**2).sum() - size**2)


def build_model(
    robots: Mapping[int, "Agent[Amr]"],
    ground: Ground,
    factory: Factory | None,
    extras: Extras,
) -> Any:
    """Compiles the model. A robot's bodies, joints and geoms are named `<row>/<part>`.

    The extras come last, so that nothing else has its number from how many they are.
    """
    spec = mujoco.MjSpec()
    spec.memory = extras.memory
    spec.option.timestep = STEP_S
    spec.option.gravity = [0, 0, -GRAVITY]
    # A pyramid's friction would depend on the heading.
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    spec.option.impratio = 10
    spec.option.tolerance = TOLERANCE
    # An automatic reset would silently put the whole world back to its start.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET
    # The midphase's bounding boxes are fixed when compiling, and proxies change size.
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        pos=[0, 0, ground.height],
        zaxis=[-tan(ground.grade), -tan(ground.bank), 1],
        size=[0, 0, 1],
        contype=0,
        # `floor.py` finds the contacts with any other ground.
        conaffinity=ON_FLOOR if ground.shape == "plane" else 0,
        condim=1,
    )
    masses = [agent.model.params.mass for agent in robots.values()]
    if factory:
        _add_factory(spec, factory, ground.height)
        masses += [product.mass for product in factory.keys.products]
    for row, agent in robots.items():
        _add_robot(spec, f"{row}/", agent.model)
    add_obstacle_bodies(spec, extras.obstacles)
    masses += [obstacle.mass for obstacle in extras.obstacles]
    add_car_bodies(spec, extras.cars)
    for _ in range(extras.proxies):
        spec.worldbody.add_body(mocap=True).add_geom(
            type=_BOX, size=[1] * 3, contype=SOLID, conaffinity=0
        )
    model = spec.compile()
    resist_rolling(model, extras.obstacles)
    # The solver's tolerance scales with this, and the servos' flywheels must not count.
    model.stat.meaninertia = min(masses, default=1.0) / 4
    return model


def _add_factory(spec: Any, factory: Factory, floor_z: float) -> None:
    """The belts come first, and then the boxes, as `belt<k>` and `box<k>`."""
    belts = spec.worldbody.add_body(name="belts")
    for k, belt in enumerate(factory.keys.conveyors):
        belts.add_geom(
            name=f"belt{k}",
            type=_BOX,
            size=[belt.length / 2, belt.width / 2, BELT_M / 2],
            pos=[*belt.point(belt.length / 2), floor_z + belt.height - BELT_M / 2],
            quat=yaw_quat(belt.yaw),
            contype=0,
            conaffinity=ON_BELT,
            # MuJoCo looks at these only if one was set when it compiled.
            surfacevel=[belt.speed, 0, 0, 0, 0, 0],
        )
    for k in range(box_count(factory)):
        load = factory.keys.products[0].as_load
        box = _add_free_box(spec, f"box{k}", np.array(load.size), load.mass, np.zeros(3), load)
        box.geoms[0].contype = CARGO_BITS


def _add_robot(spec: Any, name: str, amr: "Amr") -> None:
    p = amr.params
    size = np.array([p.length, p.width, p.height - p.ground_clearance])
    mass = p.mass - 2 * p.wheel_mass
    cg = (p.mass * np.array(p.cg) - [0, 0, 2 * p.wheel_mass * p.wheel_radius]) / mass
    body = _add_free_box(spec, f"{name}body", size, mass, cg, p, priority=1)
    body.geoms[0].pos = [0, 0, p.height - size[2] / 2]
    caster_radius = p.wheel_radius / 2
    for foot, x in (("front", p.caster_x), ("rear", -p.caster_x)):
        place = [x, 0, caster_radius + CASTER_GAP_M]
        _add_foot(body, name + foot, caster_radius, pos=place, condim=1)
    flywheels = spec.worldbody.add_body(name=f"{name}servos", **_inertial(1.0, np.ones(3)))
    for k, side in enumerate(SIDES):
        _add_drive(spec, body, flywheels, name + side, amr, 1 - 2 * k)
    if cargo := amr.cargo:
        centre = np.array(cargo.center_of_mass)
        _add_free_box(spec, f"{name}cargo", np.array(cargo.size), cargo.mass, centre, cargo)


def _add_drive(spec: Any, body: Any, flywheels: Any, name: str, amr: "Amr", to_left: int) -> None:
    """A wheel with rolling resistance, and a speed servo that saturates at the motor's torque.

    The servo is a friction clutch to a flywheel that turns at the commanded speed. The solver
    handles that like any contact, so it has no gain to tune and cannot chatter.
    """
    p, limits = amr.params, amr.drive.limits(1.0)
    per_newton = p.wheel_radius / 2
    wheel = body.add_body(
        name=name,
        pos=[0, to_left * p.wheel_separation / 2, p.wheel_radius],
        **_inertial(p.wheel_mass, np.full(3, p.wheel_mass * p.wheel_radius**2 / 2)),
    )
    wheel.add_joint(
        name=name, axis=[0, 1, 0], frictionloss=limits.rolling_force * per_newton, **RIGID_FRICTION
    )
    _add_foot(wheel, name, p.wheel_radius, condim=3, userdata=[p.wheel_friction])
    inertia = 1e4 * (p.mass + amr.payload_kg) * p.wheel_radius**2
    flywheels.add_joint(name=f"{name}_servo", axis=[to_left > 0, to_left < 0, 0], armature=inertia)
    clutch = spec.add_tendon(frictionloss=limits.drive_force * per_newton, **RIGID_FRICTION)
    clutch.wrap_joint(name, 1.0)
    clutch.wrap_joint(f"{name}_servo", -1.0)


def _add_foot(body: Any, name: str, radius: float, **options: Any) -> None:
    """A ball, because a wheel meets a flat floor in one point and nothing else at all."""
    contact = {"contype": ON_FLOOR, "conaffinity": 0, "solref": [0.01, 1.0], "solimp": FIRM}
    body.add_geom(name=name, type=_SPHERE, size=[radius] * 3, priority=1, **contact, **options)


def _add_free_box(
    spec: Any, name: str, size: Any, mass: float, cg: Any, material: Any, priority: int = 2
) -> Any:
    body = spec.worldbody.add_body(name=name, **_inertial(mass, _box_inertia(size, mass), cg))
    body.add_freejoint(name=name)
    body.add_geom(
        name=name,
        type=_BOX,
        size=size / 2,
        contype=SOLID | ON_FLOOR,
        conaffinity=SOLID,
        priority=priority,
        **contact_law(material.friction, material.restitution),
    )
    return body


def _inertial(mass: float, inertia: Any, cg: Any = (0, 0, 0)) -> dict[str, Any]:
    return {"explicitinertial": True, "mass": mass, "inertia": inertia, "ipos": cg}


def yaw_quat(yaw: float) -> tuple[float, float, float, float]:
    """A turn about z, in MuJoCo's order."""
    return cos(yaw / 2), 0.0, 0.0, sin(yaw / 2)


def base_at_spawn(agent: Agent) -> tuple[float, float]:
    """Where a robot's base_link starts, since the spawn places its centre of gravity."""
    spawn, (ahead, left, _) = agent.spawn, agent.model.cg
    return beside((spawn.x, spawn.y), spawn.yaw, -ahead, -left)
