"""Writes a sprung car's parameters into its lane, and stands it on the ground."""

from math import pi

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.agents.car.dynamics import hull
from vdsim_ros.agents.car.dynamics.linkage import alignment_tables
from vdsim_ros.agents.car.dynamics.masses import (
    SprungBody,
    sprung_body,
    stop_damping,
    stop_stiffness,
)
from vdsim_ros.agents.car.dynamics.sprung import (
    DRIVEN,
    POSITION_W,
    QUATERNION,
    SPIN,
    STATES,
    TRAVEL,
    VELOCITY_W,
)
from vdsim_ros.agents.car.lanes import fill, start_at
from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.lookup import Pool
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.vdsim.aero import air_loads
from vdsim_ros.world.ground.surface import Surface, gap_to_road

_NEVER_M = 1e9
# The tire meets its rim after sinking by this share of the radius.
_RIM_SINK = 0.2
# Times the weight, it stops the tilt about 0.05 rad past the outriggers' angle.
_OUTRIGGER_ARM_M = 150.0


def configure(block: Record, lane: int, agent: Agent, surface: Surface, tables: Pool) -> None:
    """Writes one car. Only L5 has stops and a hull, and only the others have outriggers."""
    car, free = agent.vehicle.params, agent.level == "L5"
    body, air = sprung_body(car), air_loads(car)
    loads = np.array(car.corner_masses) * GRAVITY
    tire_springs = [tire.tire_vertical_stiffness for tire in agent.vehicle.tires]
    centres = np.repeat([car.roll_center_height_front, car.roll_center_height_rear], 2)
    under_cg = body.car_cg - (0, 0, car.cg_height)
    front, rear = agent.hardpoints
    values = {
        "mass": car.mass,
        "body_mass": body.mass,
        "inertia": body.inertia,
        "car_cg": body.car_cg,
        "wheel_mass": car.unsprung_mass,
        "rest_hub": body.hubs.reshape(-1),
        "radius": car.wheel_radius_nominal,
        "preload": loads - np.array(car.unsprung_mass) * GRAVITY,
        "spring": car.spring_stiffness,
        "damper": car.damper_coefficient,
        "bar": (
            car.arb_stiffness_front / car.track_front**2,
            car.arb_stiffness_rear / car.track_rear**2,
        ),
        "tire_spring": tire_springs,
        "rest_sink": loads / tire_springs,
        "stop_spring": stop_stiffness(car),
        "stop_damper": [stop_damping(car, wheel) for wheel in range(4)],
        "bump_travel": car.bump_travel if free else _NEVER_M,
        "droop_travel": car.droop_travel if free else _NEVER_M,
        "rim_sink": _RIM_SINK * car.wheel_radius_nominal if free else _NEVER_M,
        "outrigger": 0.0 if free else _OUTRIGGER_ARM_M * car.mass * GRAVITY,
        "scrub": centres / [y for _, y in car.wheel_places],
        "anti": np.multiply(
            [car.anti_dive_front, car.anti_squat_rear], car.cg_height / (2 * car.wheelbase)
        ),
        "drag": air.drag,
        "downforce": air.downforce,
        "air_moment": np.cross(under_cg, (-air.drag, 0, -air.downforce))
        + np.array([air.roll, air.pitch, air.yaw]),
        "camber_per_lean": [-1.0 if points else car.camber_per_roll for points in (front, rear)],
        "tables": [
            tables.add(alignment_tables(points, steered=steered)) if points else -1
            for points, steered in ((front, True), (rear, False))
        ],
    }
    fill(block["chassis"], lane, values)
    if free:
        hull.configure(block["hull"], lane, car, body)
    start_at(block["chassis"]["motion"], lane, _at_rest(agent, body, surface))


def _at_rest(agent: Agent, body: SprungBody, surface: Surface) -> Floats:
    """The motion state in which the tires have their static loads. Travel takes up any twist."""
    spawn, car = agent.spawn, agent.vehicle.params
    hubs = body.hubs - body.car_cg
    driven = spawn.x + body.hubs[:, 0]
    floor = surface.heights(np.array([[spawn.x, spawn.y]]))[0]

    def gaps(pose: Floats) -> Floats:
        z, roll, pitch = pose
        axes, out = euler2mat(roll, pitch, spawn.yaw), np.empty(4)
        hubs_w = hubs @ axes.T + (spawn.x, spawn.y, z)
        _gaps(surface.table, surface.data, hubs_w, axes[:, 0].copy(), driven, out)
        return out - car.wheel_radius_nominal

    pose = np.array([floor + car.cg_height, 0.0, 0.0])
    for _ in range(20):
        errors = gaps(pose)
        if np.abs(errors).max() < 1e-12:
            break
        slopes = np.column_stack(
            [(gaps(pose + nudge) - errors) / 1e-6 for nudge in np.eye(3) * 1e-6]
        )
        change = np.linalg.lstsq(slopes, errors, rcond=None)[0]
        pose -= np.clip(change, -pi / 8, pi / 8)
        if np.abs(change).max() < 1e-9:
            break
    axes = euler2mat(pose[1], pose[2], spawn.yaw)
    state, spin = np.zeros(STATES), (0.0, 0.0, spawn.yaw_rate)
    state[POSITION_W:][:3] = (spawn.x, spawn.y, pose[0] + spawn.drop) - axes @ body.car_cg
    state[QUATERNION:][:4] = quaternion_from_rpy((pose[1], pose[2], spawn.yaw))
    state[VELOCITY_W:][:3] = axes @ ((spawn.vx, spawn.vy, 0.0) - np.cross(spin, body.car_cg))
    state[SPIN:][:3] = spin
    state[TRAVEL:][:4] = -gaps(pose)
    state[DRIVEN] = spawn.x
    return state


@kernel
def _gaps(
    grounds: Table, data: Floats, hubs_w: Floats, forward: Floats, driven: Floats, out: Floats
) -> None:
    for w in range(4):
        hub_w = (hubs_w[w, 0], hubs_w[w, 1], hubs_w[w, 2])
        heading = (forward[0], forward[1], forward[2])
        out[w] = gap_to_road(grounds[0], data, hub_w, heading, w % 2, driven[w])[0]
