"""The system of the cars that stay in the road's plane: K, or L1 and L2."""

from collections.abc import Callable
from math import cos, sin

from vdsim_ros.agents.car.dynamics import readout, wheels
from vdsim_ros.agents.car.dynamics.group import CarGroup, block_of
from vdsim_ros.agents.car.dynamics.impacts import impact_accelerations, show_impact
from vdsim_ros.agents.car.dynamics.planar import equations, kinematic, road_plane
from vdsim_ros.agents.car.dynamics.planar.equations import VX, VY, YAW_RATE
from vdsim_ros.agents.car.dynamics.wheel_planes import friction_under
from vdsim_ros.agents.car.lanes import FLAG, STANDSTILL, fill, get, start_at
from vdsim_ros.agents.car.model import Car
from vdsim_ros.agents.car.tires import tire
from vdsim_ros.core.bodies import Bodies, Body, Floats, Record, Table
from vdsim_ros.core.jit import kernel, subroutine
from vdsim_ros.core.math.vectors import moved
from vdsim_ros.scene.model import Agent
from vdsim_ros.world.ground.surface import PLANE

BLOCK = block_of(kinematic=FLAG, chassis=equations.CHASSIS)


class PlanarCars(CarGroup):
    """Either all of its cars are K, or none is."""

    block, is_sprung = BLOCK, False

    def _configure(self, block: Record, _row: int, agent: Agent[Car]) -> None:
        chassis, spawn = block["chassis"], agent.spawn
        block["kinematic"] = agent.model.level == "K"
        equations.configure(chassis, agent.model)
        c, s = cos(spawn.yaw), sin(spawn.yaw)
        level = {"origin_w": (spawn.x, spawn.y, 0), "axes_w": (c, s, 0, -s, c, 0, 0, 0, 1)}
        fill(chassis, level)
        start_at(chassis["motion"], (0, 0, 1, 0, spawn.vx, spawn.vy, spawn.yaw_rate))

    def _impact_kernel(self) -> Callable[[Table, Bodies, Table, float], None]:
        return _apply_impacts

    def _kernel(self) -> Callable[..., int]:
        return _step


@kernel
def _step(
    blocks: Table,
    bodies: Bodies,
    flat_bodies: Floats,
    tirs: Table,
    grounds: Table,
    data: Floats,
    stages: Floats,
    dt: float,
    substeps: int,
) -> int:
    """One step of every car. With no substeps, puts them on the ground and fills the body table."""
    ground = grounds[0]
    diverged = 0
    for block in blocks:
        for i in range(block.count):
            if substeps == 0:
                road_plane.settle(block, i, ground, data)
            if not bodies[block.body_row[i]].diverged:
                wheels.read_inputs(block, i, bodies[block.body_row[i]], dt)
                _read_friction(block, i, bodies[block.body_row[i]], ground, data)
                equations.read_force(block.chassis, i, bodies[block.body_row[i]])
        if block.kinematic:
            for i in range(block.count):
                for _ in range(max(substeps, 1)):
                    kinematic.advance(block, i, dt / substeps if substeps else 0.0)
        elif substeps == 0:
            equations.update_loads(block.chassis, block.tires, block.count)
            wheels.start_rolling(block, block.chassis.motion.now[VX])
            _substep(block, tirs, STANDSTILL, dt)
        else:
            for _ in range(substeps):
                _substep(block, tirs, stages, dt / substeps)
        equations.normalise_heading(block.chassis, block.count)
        for i in range(block.count):
            body = bodies[block.body_row[i]]
            if body.diverged:
                continue
            if readout.is_sound(block, i, VX, YAW_RATE):
                if (ground.shape != PLANE or block.planes.was_on_solid[i]) and substeps:
                    road_plane.follow_ground(block, i, ground, data, dt)
                _write_motion(block.chassis, i, body)
                wheels.write_wheels(block, i, body, dt if substeps else 0.0)
            else:
                readout.write_diverged(body, flat_bodies[block.body_row[i]])
                diverged += 1
    return diverged


@kernel
def _apply_impacts(blocks: Table, bodies: Bodies, impacts: Table, dt: float) -> None:
    for block in blocks:
        for i in range(block.count):
            body, impact = bodies[block.body_row[i]], impacts[block.body_row[i]]
            if impact.is_due and not body.diverged:
                earlier = impact_accelerations(body)
                equations.apply_impact(block.chassis, i, impact)
                _write_motion(block.chassis, i, body)
                show_impact(body, impact, earlier, dt)


@subroutine
def _substep(block: Record, tirs: Table, stages: Floats, substep_s: float) -> None:
    equations.update_loads(block.chassis, block.tires, block.count)
    tire.update_grip(block.tires, block.count)
    wheels.begin_substep(block)
    for stage in range(len(stages)):
        equations.update_wheel_velocities(block, block.count)
        wheels.update_forces(block, tirs, substep_s)
        equations.update_motion_rates(block.chassis, block.tires, block.count)
        wheels.advance_all(block, stages[stage, 0] * substep_s, stages[stage, 1] * substep_s)


@subroutine
def _read_friction(block: Record, i: int, body: Body, ground: Record, data: Floats) -> None:
    """A single-track car's axle has the mean of its two sides."""
    chassis, mu = block.chassis, block.tires.road_mu
    pose = road_plane.pose_w(chassis, i)
    for w in range(4):
        place = road_plane.contact_w(chassis, w, i, pose)
        mu[w, i] = (
            1.0
            if block.kinematic
            else friction_under(block.planes, w, i, ground, data, body, place)
        )
    if chassis.wheel_y[0, i] == 0.0:
        for left in (0, 2):
            mu[left, i] = mu[left + 1, i] = (mu[left, i] + mu[left + 1, i]) / 2


@subroutine
def _write_motion(chassis: Record, i: int, body: Body) -> None:
    now, up = chassis.motion.now, get(chassis.axes_w, 6, i)
    foot, forward, left = road_plane.pose_w(chassis, i)
    readout.write_pose(body, moved(foot, chassis.cg_height[i], up), forward, left, up)
    body.road_climb = forward[2]
    # The body's lean on its springs is an estimate; it shows here and moves no frame.
    body.roll += chassis.roll_gain[i] * chassis.felt_ay[i]
    body.pitch += chassis.pitch_gain[i] * chassis.felt_ax[i]
    readout.write_rates(
        body,
        (now[VX, i], now[VY, i], 0.0),
        (chassis.tilt_rate[0, i], chassis.tilt_rate[1, i], now[YAW_RATE, i]),
        (chassis.ax[i], chassis.ay[i], chassis.az[i]),
        (0.0, 0.0, chassis.motion.rate[YAW_RATE, i]),
    )
