"""The body group of L1 and L2 cars."""

from collections.abc import Mapping
from math import cos, sin

import numpy as np

from vdsim_ros.core.bodies import Floats, Record, Table
from vdsim_ros.core.jit import kernel, subroutine
from vdsim_ros.plant import driveline, planar, readout, steering, tire
from vdsim_ros.plant.lanes import LANES, STAGES, advance, lane_record
from vdsim_ros.plant.stability import moving_mass
from vdsim_ros.scene.model import Agent, Timing
from vdsim_ros.world.ground import Plane

BLOCK = lane_record(
    count=np.dtype(np.int64),
    body_row=np.dtype((np.int64, LANES)),
    chassis=planar.CHASSIS,
    steering=steering.STEERING,
    driveline=driveline.DRIVELINE,
    tires=tire.TIRES,
)


class PlanarCars:
    """Steps the given agents, keyed by their rows of the body table."""

    def __init__(
        self, agents: Mapping[int, Agent], timing: Timing, plane: Plane, bodies: Table
    ) -> None:
        self._blocks = np.zeros(-(-len(agents) // LANES), BLOCK)
        for index, (row, agent) in enumerate(agents.items()):
            block, lane = self._blocks[index // LANES], index % LANES
            block["count"] = lane + 1
            block["body_row"][lane] = row
            _configure(block, lane, agent, timing, plane)
            _place(block, lane, agent, plane)
        flat_bodies = bodies.view(np.float64).reshape(len(bodies), -1)
        shared = (
            self._blocks,
            bodies,
            flat_bodies,
            plane.table,
            STAGES[timing.integrator],
            timing.dt,
        )
        self._arguments = (*shared, timing.substeps)
        _step(*shared, 0)

    def step(self) -> int:
        return _step(*self._arguments)

    def tables(self) -> list[Table]:
        return [self._blocks]


@kernel
def _step(
    blocks: Table,
    bodies: Table,
    flat_bodies: Floats,
    roads: Table,
    stages: Floats,
    dt: float,
    substeps: int,
) -> int:
    """One step of every car. With no substeps, only fills the body table."""
    road = roads[0]
    diverged = 0
    for block in blocks:
        for i in range(block.count):
            _read_inputs(block, i, bodies[block.body_row[i]], road, dt)
        for _ in range(substeps):
            _substep(block, road, stages, dt / substeps)
        if substeps == 0:
            _update_loads(block)
            _update_rates(block, road, dt)
        planar.normalise_heading(block.chassis, block.count)
        for i in range(block.count):
            body = bodies[block.body_row[i]]
            if body.diverged:
                continue
            if readout.is_sound(block, i):
                readout.write_pose(block.chassis, i, road, body)
                readout.write_wheels(block, i, body, dt if substeps else 0.0)
            else:
                readout.write_diverged(body, flat_bodies[block.body_row[i]])
                diverged += 1
    return diverged


@subroutine
def _substep(block: Record, road: Record, stages: Floats, substep_s: float) -> None:
    _update_loads(block)
    for stage in range(len(stages)):
        _update_rates(block, road, substep_s)
        weight_s, reach_s = stages[stage, 0] * substep_s, stages[stage, 1] * substep_s
        advance(block.chassis.motion, block.count, weight_s, reach_s)
        advance(block.driveline.spin, block.count, weight_s, reach_s)
        advance(block.tires.deflection, block.count, weight_s, reach_s)


@subroutine
def _update_loads(block: Record) -> None:
    planar.update_loads(block.chassis, block.tires, block.count)
    tire.update_grip(block.tires, block.count)
    driveline.update_friction(block.driveline, block.tires, block.count)


@subroutine
def _update_rates(block: Record, road: Record, substep_s: float) -> None:
    planar.update_wheel_velocities(block.chassis, block.driveline, block.tires, block.count)
    tire.update_forces(block.tires, block.count)
    planar.update_motion_rates(block.chassis, block.tires, road, block.count)
    driveline.update_spin_rates(block.driveline, block.tires, block.count, substep_s)


@subroutine
def _read_inputs(block: Record, i: int, body: Record, road: Record, dt: float) -> None:
    """Holds the driver's inputs and the road's friction for the step."""
    if body.diverged:
        return
    chassis = block.chassis
    driveline.apply_pedals(
        block.driveline, i, body.throttle_in, body.brake_in, body.gear_in, body.handbrake_in
    )
    for w, angle in enumerate(steering.steer(block.steering, i, body.steer_in)):
        chassis.steer_cos[w, i], chassis.steer_sin[w, i] = cos(angle), sin(angle)
        body.joint_rate[4 + w] = (angle - body.joint_angle[4 + w]) / dt
        body.joint_angle[4 + w] = angle
    for axle in range(2):
        left, right = 2 * axle, 2 * axle + 1
        axle_y = (
            body.base_pos_w[1]
            + (body.cg_pos_b[0] + chassis.wheel_x[left, i]) * body.base_rot_w[1, 0]
        )
        offset = chassis.half_track[axle, i] * body.base_rot_w[1, 1]
        mu_left = road.mu if axle_y + offset >= road.mu_boundary_y else road.mu_right
        mu_right = road.mu if axle_y - offset >= road.mu_boundary_y else road.mu_right
        if chassis.wheel_y[left, i] == 0.0:
            mu_left = mu_right = (mu_left + mu_right) / 2
        block.tires.road_mu[left, i], block.tires.road_mu[right, i] = mu_left, mu_right


def _configure(block: Record, lane: int, agent: Agent, timing: Timing, plane: Plane) -> None:
    car = agent.vehicle.params
    single_track = agent.level == "L1"
    normal_gravity = -float(plane.table["gravity_r"][0, 2])
    planar.configure(block["chassis"], lane, car, normal_gravity, single_track=single_track)
    block["chassis"]["steer_cos"][:, lane] = 1.0
    steering.configure(block["steering"], lane, car, timing.dt, single_track=single_track)
    driveline.configure(block["driveline"], lane, agent.vehicle, single_track=single_track)
    substep_s = timing.dt / timing.substeps
    for wheel, params in enumerate(agent.vehicle.tires):
        tire.configure(block["tires"], wheel, lane, params, moving_mass(car, wheel), substep_s)


def _place(block: Record, lane: int, agent: Agent, plane: Plane) -> None:
    car, spawn = agent.vehicle.params, agent.spawn
    x, y, heading = plane.pose_r(spawn.x, spawn.y, spawn.yaw, car.cg_height)
    for stage in ("now", "start"):
        block["chassis"]["motion"][stage][:, lane] = (
            x,
            y,
            cos(heading),
            sin(heading),
            spawn.vx,
            0,
            0,
        )
        block["driveline"]["spin"][stage][:, lane] = spawn.vx / car.wheel_radius_nominal
