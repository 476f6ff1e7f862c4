"""All the cars of a scene as one body group: actuators, then powertrains, then each chassis."""

from collections.abc import Callable

from vdsim_ros.agents.car.dynamics.actuators import ActuatorChains
from vdsim_ros.agents.car.dynamics.planar.cars import PlanarCars
from vdsim_ros.agents.car.dynamics.powertrain import Powertrains
from vdsim_ros.agents.car.dynamics.sprung.cars import SprungCars
from vdsim_ros.agents.car.internals import Internals
from vdsim_ros.core.bodies import Share, Table, joined
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.actuators import Actuators
from vdsim_ros.world.ground.surface import Surface


class Cars:
    """A part that no car has is neither compiled nor called."""

    def __init__(self, scene: Scene, surface: Surface, bodies: Table) -> None:
        def having(test: Callable[[Agent], object]) -> dict[int, Agent]:
            return {row: agent for row, agent in cars.items() if test(agent)}

        cars = {row: agent for row, agent in enumerate(scene.agents) if not agent.amr}
        for row, agent in cars.items():
            car = agent.vehicle.params
            bodies["cg_pos_b"][row] = (car.cg_to_rear, 0.0, car.cg_height)
        self._chassis = [
            (agents.keys(), kind(agents, scene.timing, surface, bodies))
            for kind, agents in (
                (PlanarCars, having(lambda agent: agent.level == "K")),
                (PlanarCars, having(lambda agent: agent.level in ("L1", "L2"))),
                (SprungCars, having(lambda agent: agent.is_sprung)),
            )
            if agents
        ]
        ideal = Actuators.model_construct()
        self._drives = [
            (agents.keys(), kind(agents, scene.timing.dt, bodies))
            for kind, agents in (
                (ActuatorChains, having(lambda agent: agent.vehicle.params.actuator != ideal)),
                (Powertrains, having(lambda agent: agent.vehicle.params.powertrain)),
            )
            if agents
        ]
        self._parts = [part for _, part in (*self._drives, *self._chassis)]

    def step(self) -> int:
        diverged = 0
        for part in self._parts:
            diverged += part.step()
        return diverged

    def tables(self) -> list[Table]:
        return [table for part in self._parts for table in part.tables()]

    def share(self, row: int) -> Share:
        parts = (*self._drives, *self._chassis)
        return joined(part.share(row) for rows, part in parts if row in rows)

    def internals(self, row: int) -> Internals:
        internals = next(part.internals(row) for rows, part in self._chassis if row in rows)
        for rows, drive in self._drives:
            if row in rows:
                internals = internals._replace(**drive.internals(row))
        return internals
