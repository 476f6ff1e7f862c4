"""Cars of one kind of chassis in their blocks, and the kernel that steps them."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from math import pi
from typing import Any

import numpy as np

from vdsim_ros.agents.car.dynamics import driveline, steering, wheel_planes
from vdsim_ros.agents.car.dynamics.solid_ground import any_needs_planes, find_planes
from vdsim_ros.agents.car.lanes import LANES, LATERAL, STAGES, lane_record
from vdsim_ros.agents.car.model import Car
from vdsim_ros.agents.car.tires import tire, tire_setup
from vdsim_ros.agents.car.tires.backends import TIR
from vdsim_ros.core.bodies import Bodies, Indices, Record, Table, flat_rows
from vdsim_ros.core.system import Phase, Placement, System
from vdsim_ros.core.tables import Pool, grown
from vdsim_ros.scene.model import BODY_FIELDS, Agent
from vdsim_ros.world.ground.solids import Solids, no_solids

log = logging.getLogger(__name__)


def block_of(**parts: np.dtype[Any]) -> np.dtype[np.void]:
    """The record of a block that has these parts besides."""
    return lane_record(
        count=np.dtype(np.int64),
        body_row=np.dtype((np.int64, LANES)),
        steering=steering.STEERING,
        driveline=driveline.DRIVELINE,
        tires=tire.TIRES,
        planes=wheel_planes.WHEEL_PLANES,
        **parts,
    )


@cache
def _words(layout: np.dtype[np.void]) -> tuple[Indices, Indices]:
    """In a block seen as 8-byte words: where its first lane lies, and where its flags do."""
    leaves, lane, flags = [np.arange(layout.itemsize // 8).view(layout)], [], []
    for leaf in leaves:
        if leaf.dtype.names:
            leaves += [leaf[name] for name in leaf.dtype.names if name != "count"]
        elif leaf.ndim > 1:
            lane += leaf.view(np.int64)[..., 0].reshape(-1).tolist()
        else:
            flags += leaf.tolist()
    return np.array(lane), np.array(flags)


class CarGroup(System):
    """Each car has a lane of a block. The lanes in use have no gaps, so that kernels stay dense."""

    phases = (Phase.PHYSICS,)
    tables = {"_places": np.dtype(np.int64)}  # counted through the lanes of all blocks
    saved: tuple[str, ...] = ("_blocks", "_count", "_tirs", "_had_solids")
    agent_fields = BODY_FIELDS
    agents: Mapping[int, Agent[Car]]
    block: np.dtype[np.void]
    is_sprung: bool
    _places: Indices

    def setup(self) -> None:
        self._blocks: Table = np.zeros(0, self.block)
        self._count, self._tirs = 0, Pool(TIR)
        self._lane_words, self._flag_words = _words(self.block)
        self._revision = -1
        self._had_solids = self._has_searched = False

    def _configure(self, block: Record, row: int, agent: Agent[Car]) -> None:
        """Writes a car's chassis into the first lane."""
        raise NotImplementedError

    def _kernel(self) -> Callable[..., int]:
        """It returns how many cars diverged. Given no substeps, it fills their bodies."""
        raise NotImplementedError

    def _impact_kernel(self) -> Callable[[Table, Bodies, Table, float], None]:
        """It takes the blocks, the bodies, the impacts by row, and the step."""
        raise NotImplementedError

    def apply_impacts(self, impacts: Table) -> None:
        """Changes the cars whose impacts are due, in their lanes and in the body table."""
        self._impact_kernel()(self._blocks, self.engine.bodies, impacts, self.dt)

    def add(self, row: int, _agent: Agent) -> None:
        self._places[row], self._count = self._count, self._count + 1
        self._blocks = grown(self._blocks, -(-self._count // LANES))
        block, lane = self._block_and_lane(row)
        block["count"], block["body_row"][lane] = lane + 1, row

    def place(self, placements: Mapping[int, Placement]) -> None:
        """Starts each car in a block of its own, since the kernel starts a whole block."""
        bodies, timing = self.engine.bodies, self.engine.scene.timing
        for row, (spawn, _) in placements.items():
            agent, place = replace(self.agents[row], spawn=spawn), self._places[row]
            self.clear(row)
            self._places[row] = place
            own = np.zeros(1, self.block)
            block, body, car = own[0], bodies[row], agent.model
            block["count"], block["body_row"][0] = 1, row
            body["cg_pos_b"] = car.cg
            if (mu := _first_mu(agent)) is not None:
                body["has_own_mu"], body["own_mu"] = 1.0, mu
            steering.configure(block["steering"], car)
            driveline.configure(block["driveline"], car)
            add_tir = partial(self._tirs.add, owner=row)
            for wheel in range(4):
                tire_setup.configure(block["tires"], wheel, car, timing.substep_s, add_tir)
            wheel_planes.configure(block["planes"], agent, self.engine.world)
            self._configure(block, row, agent)
            self._call(own, 0)()
            self._copy_lane(own.view(np.int64), 0, row)
            self._had_solids |= bool(block["planes"]["was_on_solid"][0])
        self._revision = -1

    def remove(self, row: int, _agent: Agent) -> None:
        """The last car takes its lane."""
        self._count -= 1
        index, lane = divmod(self._count, LANES)
        last = self._blocks[index : index + 1]
        self._places[last["body_row"][0, lane]] = self._places[row]
        self._copy_lane(last.view(np.int64), lane, row)
        last["count"] = lane
        if not lane:
            last[...] = 0
        self.clear(row)

    def step(self, _phase: Phase) -> None:
        engine = self.engine
        if self._revision != engine.revision:
            blocks = self._blocks[: -(-self._count // LANES)]
            self._advance = self._call(blocks, engine.scene.timing.substeps)
            self._revision = engine.revision
        # A car whose ground has been deleted must learn that too.
        if (solids := engine.world.solid_ground.solids) or self._had_solids:
            self._find_planes(solids or no_solids())
        if self._advance():
            names = ", ".join(engine.diverged)
            log.error("Diverged by %.3f s (step %d): %s", engine.time, engine.steps, names)

    def _find_planes(self, solids: Solids) -> None:
        """It searches at least once, so that a live run does not stall for the compiler later."""
        tables, surface = (self._blocks, self.engine.bodies), self.engine.world.surface
        is_needed = any_needs_planes(*tables, self.dt, solids.leaves, solids.bounds)
        if is_needed or not self._has_searched:
            find_planes(*tables, surface.table, surface.data, self.dt, self.is_sprung, solids)
        self._had_solids = self._has_searched = True

    def lane(self, row: int) -> tuple[Indices, Indices]:
        """An array, and the indices in it of all that the chassis knows of a car."""
        index, lane = divmod(self._places[row], LANES)
        return self._blocks[index : index + 1].view(np.int64), self._lane_words + lane

    def _copy_lane(self, block_words: Indices, lane: int, row: int) -> None:
        words, indices = self.lane(row)
        words[indices] = block_words[self._lane_words + lane]
        words[self._flag_words] |= block_words[self._flag_words]

    def _block_and_lane(self, row: int) -> tuple[Record, int]:
        index, lane = divmod(int(self._places[row]), LANES)
        return self._blocks[index], lane

    def _call(self, blocks: Table, substeps: int) -> Callable[[], int]:
        engine = self.engine
        bodies, surface, timing = engine.bodies, engine.world.surface, engine.scene.timing
        tables = (blocks, bodies, flat_rows(bodies), self._tirs.table, surface.table, surface.data)
        return partial(self._kernel(), *tables, STAGES[timing.integrator], timing.dt, substeps)

    def internals(self, row: int) -> dict[str, Any]:
        (block, lane), body = self._block_and_lane(row), self.engine.bodies[row]
        car = self.agents[row].model.params
        gear = int(np.sign(body["gear_in"]))
        spins = block["driveline"]["spin"]["now"][:, lane].reshape(2, 2).mean(axis=1)
        motor_spin = float(spins @ car.drive_shares) * gear * car.final_drive_ratio

        def wheels(field: str, first: int = 0) -> Any:
            has_tires = self.agents[row].model.level != "K"
            return tuple((block["tires"][field][first : first + 4, lane] * has_tires).tolist())

        headings = np.arctan2(block["steering"]["sin"][:, lane], block["steering"]["cos"][:, lane])
        return {
            "az": float(body["az"]),
            "gear": gear,
            "engine_rpm": motor_spin * 30 / pi,
            "wheel_steer": tuple(headings.tolist()),
            "road_mu": wheels("road_mu"),
            "tire_fx": wheels("force"),
            "tire_fy": wheels("force", LATERAL),
            "tire_mz": wheels("moment"),
            "peak_fx": wheels("peak"),
            "peak_fy": wheels("peak", LATERAL),
            "peak_slip_ratio": wheels("slip_at_peak"),
            "peak_slip_angle": wheels("slip_at_peak", LATERAL),
            "camber": wheels("camber"),
        }


def _first_mu(agent: Agent[Car]) -> float | None:
    """The friction that a car has in place of the ground's at its start, if any."""
    if agent.internal and agent.maneuver and (rows := agent.maneuver.mu_profile):
        return max(float(np.interp(0.0, [row.t for row in rows], [row.mu for row in rows])), 0.0)
    return agent.road_mu
