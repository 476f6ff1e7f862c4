"""Writes a sprung car's parameters into its lane, and stands it on the ground."""

from math import pi

import numpy as np
from transforms3d.euler import euler2mat

from vdsim_ros.agents.car.dynamics import linkage, masses
from vdsim_ros.agents.car.dynamics.sprung import equations, hull
from vdsim_ros.agents.car.dynamics.wheel_planes import gap_under
from vdsim_ros.agents.car.lanes import fill, start_at
from vdsim_ros.agents.car.model import Car
from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import kernel
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.math.vectors import vector
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.core.tables import AddTable
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.vdsim.aero import air_loads
from vdsim_ros.world.ground.surface import Surface, roughened

_NO_STOP_M = 1e9
# The tire meets its rim after sinking by this share of the radius.
_RIM_SINK = 0.2
# Times the weight, it stops the tilt about 0.05 rad past the outriggers' angle.
_OUTRIGGER_ARM_M = 150.0


def configure(block: Record, agent: Agent[Car], surface: Surface, add_table: AddTable) -> None:
    """Writes one car. Only L5 has stops and a hull, and only the others have outriggers."""
    car, has_stops = agent.model.params, agent.model.level == "L5"
    body, air = masses.sprung_body(car), air_loads(car)
    loads = np.array(car.corner_masses) * GRAVITY
    tire_springs = [tire.tire_vertical_stiffness for tire in agent.model.tires]
    centres = np.repeat([car.roll_center_height_front, car.roll_center_height_rear], 2)
    under_cg = body.car_cg - (0, 0, car.cg_height)
    bars = (car.arb_stiffness_front, car.arb_stiffness_rear)
    front, rear = agent.model.hardpoints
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
        "bar": [bars[0] / car.track_front**2, bars[1] / car.track_rear**2],
        "tire_spring": tire_springs,
        "rest_sink": loads / tire_springs,
        "stop_spring": masses.stop_stiffness(car),
        "stop_damper": [masses.stop_damping(car, wheel) for wheel in range(4)],
        "bump_travel": car.bump_travel if has_stops else _NO_STOP_M,
        "droop_travel": car.droop_travel if has_stops else _NO_STOP_M,
        "rim_sink": _RIM_SINK * car.wheel_radius_nominal if has_stops else _NO_STOP_M,
        "outrigger": 0.0 if has_stops else _OUTRIGGER_ARM_M * car.mass * GRAVITY,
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
            add_table(linkage.alignment_tables(points, steered=steered)) if points else -1
            for points, steered in ((front, True), (rear, False))
        ],
    }
    fill(block["chassis"], values)
    if has_stops:
        hull.configure(block["hull"], car, body)
    start_at(block["chassis"]["motion"], _at_rest(agent, body, surface, block["planes"]))


def _at_rest(
    agent: Agent[Car], body: masses.SprungBody, surface: Surface, planes: Record
) -> Floats:
    """The motion state in which the tires have their static loads. Travel takes up any twist."""
    spawn, car = agent.spawn, agent.model.params
    hubs = body.hubs - body.car_cg
    driven = spawn.x + body.hubs[:, 0]
    floor = surface.heights(np.array([[spawn.x, spawn.y]]))[0]
    if len(on_solid := np.flatnonzero(planes["has_plane"][:, 0])):
        east, north, up = planes["normal_w"][3 * on_solid[0] :, 0][:3]
        floor = (planes["level_w"][on_solid[0], 0] - east * spawn.x - north * spawn.y) / up

    def gaps(pose: Floats) -> Floats:
        z, roll, pitch = pose
        axes, out = euler2mat(roll, pitch, spawn.yaw), np.empty(4)
        hubs_w = hubs @ axes.T + (spawn.x, spawn.y, z)
        _gaps(planes, surface.table, surface.data, hubs_w, axes[:, 0].copy(), driven, out)
        return out - car.wheel_radius_nominal

    pose = np.array([floor + car.cg_height, 0.0, 0.0])
    for _ in range(20):
        errors = gaps(pose)
        if np.abs(errors).max() < 1e-12:
            break
        slopes = [(gaps(pose + nudge) - errors) / 1e-6 for nudge in np.eye(3) * 1e-6]
        change = np.linalg.lstsq(np.column_stack(slopes), errors, rcond=None)[0]
        pose -= np.clip(change, -pi / 8, pi / 8)
        if np.abs(change).max() < 1e-9:
            break
    axes = euler2mat(pose[1], pose[2], spawn.yaw)
    state, spin = np.zeros(equations.STATES), (0.0, 0.0, spawn.yaw_rate)
    cg_w = (spawn.x, spawn.y, pose[0] + spawn.drop)
    state[equations.POSITION_W :][:3] = cg_w - axes @ body.car_cg
    state[equations.QUATERNION :][:4] = quaternion_from_rpy((pose[1], pose[2], spawn.yaw))
    velocity = (spawn.vx, spawn.vy, 0.0) - np.cross(spin, body.car_cg)
    state[equations.VELOCITY_W :][:3] = axes @ velocity
    state[equations.SPIN :][:3] = spin
    state[equations.TRAVEL :][:4] = -gaps(pose)
    state[equations.DRIVEN] = spawn.x
    return state


@kernel
def _gaps(
    planes: Record,
    grounds: Table,
    data: Floats,
    hubs_w: Floats,
    forward: Floats,
    driven: Floats,
    out: Floats,
) -> None:
    for w in range(4):
        hub_w, heading = vector(hubs_w[w]), vector(forward)
        smooth = gap_under(planes, w, 0, grounds[0], data, hub_w)
        out[w] = roughened(grounds[0], data, smooth, hub_w, heading, w % 2, driven[w])[0]
