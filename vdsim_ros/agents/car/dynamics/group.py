"""Cars of one kind of chassis in their blocks, and the kernel that steps them."""

from collections.abc import Callable, Iterator, Mapping
from math import pi
from typing import Any

import numpy as np

from vdsim_ros.agents.car.dynamics import driveline, steering
from vdsim_ros.agents.car.internals import Internals
from vdsim_ros.agents.car.lanes import LANES, LATERAL, STAGES, lane_record
from vdsim_ros.agents.car.tires import tire, tire_setup
from vdsim_ros.core.bodies import Floats, Record, Share, Table, leaf_fields
from vdsim_ros.scene.model import Agent, Timing
from vdsim_ros.world.ground.surface import Surface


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


class CarGroup:
    """The given agents, keyed by their rows of the body table, each in a lane of a block.

    A subclass writes each lane's chassis, and then calls `_start`.
    """

    def __init__(
        self,
        layout: np.dtype[np.void],
        agents: Mapping[int, Agent],
        timing: Timing,
        surface: Surface,
        bodies: Table,
    ) -> None:
        self._blocks: Table = np.zeros(-(-len(agents) // LANES), layout)
        self._agents = agents
        self._bodies = bodies
        self._substeps = timing.substeps
        self._places = {row: divmod(index, LANES) for index, row in enumerate(agents)}
        tirs = tire_setup.TirTable()
        for row, (block, lane, agent) in zip(agents, self._lanes(), strict=True):
            block["count"], block["body_row"][lane] = lane + 1, row
            car, single_track = agent.vehicle, agent.is_single_track
            steering.configure(block["steering"], lane, car.params, single_track=single_track)
            driveline.configure(block["driveline"], lane, car, single_track=single_track)
            for wheel in range(4):
                tire_setup.configure(block["tires"], wheel, lane, agent, timing.substep_s, tirs)
        self._arguments: tuple[object, ...] = (
            self._blocks,
            bodies,
            bodies.view(np.float64).reshape(len(bodies), -1),
            tirs.table(),
            surface.table,
            surface.data,
            STAGES[timing.integrator],
            timing.dt,
        )

    def _start(self, kernel: Callable[..., int], *own_tables: Floats) -> None:
        """Given no substeps, a kernel makes its cars ready and fills the body table."""
        self._kernel = kernel
        kernel(*own_tables, *self._arguments, 0)
        self._arguments = (*own_tables, *self._arguments, self._substeps)

    def _lanes(self) -> Iterator[tuple[Record, int, Agent]]:
        return ((*self._place(row), agent) for row, agent in self._agents.items())

    def _place(self, row: int) -> tuple[Record, int]:
        index, lane = self._places[row]
        return self._blocks[index], lane

    def step(self) -> int:
        return self._kernel(*self._arguments)

    def tables(self) -> list[Table]:
        return [self._blocks]

    def share(self, row: int) -> Share:
        index, lane = self._places[row]
        fields = leaf_fields(self._blocks[index : index + 1], but=("body_row", "tir_row", "tables"))
        # The others are flags of the whole block.
        return Share([field[..., lane] for field in fields if field.ndim > 1], [])

    def internals(self, row: int) -> Internals:
        (block, lane), body = self._place(row), self._bodies[row]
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
