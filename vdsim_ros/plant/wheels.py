"""What the cars of every level share: a block's steering, driveline and tires, as one part.

A block's `chassis` has the rows `fx` and `fy`: the tire forces along and across the car, in the
road's plane.
"""

from collections.abc import Iterator, Mapping
from math import atan2, hypot, pi
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Record, Table
from vdsim_ros.core.internals import Internals
from vdsim_ros.core.jit import inlined, subroutine
from vdsim_ros.core.state import CREEP_SPEED
from vdsim_ros.core.trig import atan
from vdsim_ros.plant import driveline, steering, tire, tire_setup
from vdsim_ros.plant.lanes import LANES, LATERAL, advance, lane_record
from vdsim_ros.scene.model import Agent, Timing

# Below this, the direction of a wheel's motion is only rounding.
_AT_REST_SPEED = 1e-3


def block_of(**parts: np.dtype[Any]) -> np.dtype[np.void]:
    """The record of a block that has these parts besides."""
    return lane_record(
        count=np.dtype(np.int64),
        body_row=np.dtype((np.int64, LANES)),
        steering=steering.STEERING,
        driveline=driveline.DRIVELINE,
        tires=tire.TIRES,
        **parts,
    )


class Blocks:
    """The given agents, keyed by their rows of the body table, each in a lane of a block."""

    def __init__(
        self, layout: np.dtype[np.void], agents: Mapping[int, Agent], timing: Timing
    ) -> None:
        self.table: Table = np.zeros(-(-len(agents) // LANES), layout)
        self._agents = agents
        self._places = {row: divmod(index, LANES) for index, row in enumerate(agents)}
        tirs = tire_setup.TirTable()
        for row, (block, lane, agent) in zip(agents, self, strict=True):
            block["count"], block["body_row"][lane] = lane + 1, row
            single_track = agent.level in ("K", "L1")
            steering.configure(
                block["steering"], lane, agent.vehicle.params, single_track=single_track
            )
            driveline.configure(block["driveline"], lane, agent.vehicle, single_track=single_track)
            for wheel in range(4):
                tire_setup.configure(block["tires"], wheel, lane, agent, timing.substep_s, tirs)
        self.tirs = tirs.table()

    def __iter__(self) -> Iterator[tuple[Record, int, Agent]]:
        return ((*self.place(row), agent) for row, agent in self._agents.items())

    def place(self, row: int) -> tuple[Record, int]:
        """An agent's block and lane."""
        index, lane = self._places[row]
        return self.table[index], lane

    def internals(self, row: int, body: Record) -> Internals:
        block, lane = self.place(row)
        car = self._agents[row].vehicle.params
        gear = int(np.sign(body["gear_in"]))
        spins = block["driveline"]["spin"]["now"][:, lane].reshape(2, 2).mean(axis=1)
        motor_spin = float(spins @ car.drive_shares) * gear * car.final_drive_ratio

        def wheels(field: str, first: int = 0) -> Any:
            has_tires = self._agents[row].level != "K"
            return tuple((block["tires"][field][first : first + 4, lane] * has_tires).tolist())

        headings = np.arctan2(block["steering"]["sin"][:, lane], block["steering"]["cos"][:, lane])
        return Internals(
            az=float(body["az"]),
            gear=gear,
            engine_rpm=motor_spin * 30 / pi,
            wheel_steer=tuple(headings.tolist()),
            road_mu=wheels("road_mu"),
            tire_fx=wheels("force"),
            tire_fy=wheels("force", LATERAL),
            tire_mz=wheels("moment"),
            peak_fx=wheels("peak"),
            peak_fy=wheels("peak", LATERAL),
            peak_slip_ratio=wheels("slip_at_peak"),
            peak_slip_angle=wheels("slip_at_peak", LATERAL),
            camber=wheels("camber"),
        )


@subroutine
def read_inputs(block: Record, i: int, body: Record, dt: float) -> None:
    """Holds the driver's inputs for the step."""
    if not body.actuated:
        body.steer_applied = body.steer_in
        body.throttle_applied, body.brake_applied = body.throttle_in, body.brake_in
    driveline.apply_pedals(block.driveline, i, body)
    steering.steer(block.steering, i, body.steer_applied)
    for w in range(2):
        angle = block.steering.wheel_angle[w, i]
        body.joint_rate[4 + w] = (angle - body.joint_angle[4 + w]) / dt
        body.joint_angle[4 + w] = angle


@subroutine
def start_rolling(block: Record, speed: Record) -> None:
    """Spins the wheels up to each car's speed, once their loads are known."""
    tire.update_slow_parts(block.tires, block.count)
    spin = block.driveline.spin
    for w in range(4):
        for i in range(block.count):
            spin.now[w, i] = spin.start[w, i] = speed[i] / block.tires.radius[w, i]


@inlined
def begin_substep(block: Record) -> None:
    """What the tires and the brakes hold for a substep."""
    tire.update_slow_parts(block.tires, block.count)
    driveline.update_friction(block.driveline, block.tires, block.count)


@inlined
def set_contact_velocity(block: Record, w: int, i: int, along: float, across: float) -> None:
    """From the car's directions in the road's plane."""
    tires, c, s = block.tires, block.steering.cos[w, i], block.steering.sin[w, i]
    tires.vx[w, i] = along * c + across * s
    tires.vy[w, i] = across * c - along * s
    tires.rim_speed[w, i] = block.driveline.spin.now[w, i] * tires.radius[w, i]


@subroutine
def update_forces(block: Record, tirs: Table, substep_s: float) -> None:
    """One stage of the tires and the wheel spins, and the forces on the chassis."""
    tires, count = block.tires, block.count
    tire.update_forces(tires, tirs, count)
    driveline.update_spin_rates(block.driveline, tires, count, substep_s)
    for w in range(4):
        for i in range(count):
            c, s = block.steering.cos[w, i], block.steering.sin[w, i]
            along, across = tires.force[w, i], tires.force[LATERAL + w, i]
            block.chassis.fx[w, i] = along * c - across * s
            block.chassis.fy[w, i] = along * s + across * c


@subroutine
def advance_all(block: Record, weight_s: float, reach_s: float) -> None:
    """Ends a stage."""
    advance(block.chassis.motion, block.count, weight_s, reach_s)
    advance(block.driveline.spin, block.count, weight_s, reach_s)
    advance(block.tires.deflection, block.count, weight_s, reach_s)


@subroutine
def write_wheels(block: Record, i: int, body: Record, dt: float) -> None:
    """Spins, slips and forces."""
    tires = block.tires
    for w in range(4):
        spin = block.driveline.spin.now[w, i]
        body.joint_angle[w] += dt * (body.joint_rate[w] + spin) / 2
        body.wheel_spin[w] = body.joint_rate[w] = spin
        body.Fz[w] = tires.load[w, i]
        body.Fx[w] = block.chassis.fx[w, i]
        body.Fy[w] = block.chassis.fy[w, i]
        vx, vy = tires.vx[w, i], tires.vy[w, i]
        body.slip_ratio[w] = (tires.rim_speed[w, i] - vx) / max(abs(vx), CREEP_SPEED)
        if vx > _AT_REST_SPEED:
            body.slip_angle[w] = atan(vy / vx)
        else:
            body.slip_angle[w] = atan2(vy, vx) if hypot(vx, vy) > _AT_REST_SPEED else 0.0
    mu = tires.road_mu
    body.road_mu = (mu[0, i] + mu[1, i] + mu[2, i] + mu[3, i]) / 4
    body.wheel_radius = tires.free_radius[0, i]
    body.rack_torque = (tires.moment[0, i] + tires.moment[1, i]) / block.steering.ratio[i]
