"""A factory's robots, as its dispatcher may use them."""

from vdsim_ros.control.pilot import Pilot
from vdsim_ros.core.bodies import Table
from vdsim_ros.factory.state import Activity
from vdsim_ros.factory.transfers import Spot
from vdsim_ros.scene.amr import Goal
from vdsim_ros.scene.factory import Factory, Product
from vdsim_ros.scene.model import Scene
from vdsim_ros.sim.robots import Robots


class FactoryRobots:
    """Meets the dispatcher's `Carriers`."""

    def __init__(
        self, scene: Scene, factory: Factory, bodies: Table, robots: Robots | None
    ) -> None:
        self._bodies, self._robots, self._agents = bodies, robots, scene.agents
        self._decks = {
            row: a.amr.params.height for row, a in enumerate(scene.agents) if a.amr and a.internal
        }
        self._rows = {scene.agents[row].name: row for row in self._decks}
        self.names = [a.name for a in scene.agents if factory.keys.docks and a.takes_errands]
        self.bystanders = [name for name in self._rows if name not in self.names]

    def deck(self, robot: str) -> Spot:
        row = self._rows[robot]
        x, y, z = self._bodies["base_pos_w"][row].tolist()
        return Spot(x, y, z + self._decks[row], float(self._bodies["yaw"][row]))

    def home(self, robot: str) -> Goal:
        spawn = self._agents[self._rows[robot]].spawn
        return Goal(spawn.x, spawn.y, spawn.yaw)

    def activity(self, robot: str) -> Activity:
        pilot = self._pilot(robot)
        blocker = pilot.beacon.waiting_for if pilot.state == "waiting" else None
        # A docked robot cannot give way either, but it leaves when its arm is done.
        is_passing = blocker and blocker.name in self.names and self._pilot(blocker.name).held_for
        if pilot.hindrance and not is_passing:
            return Activity("blocked", pilot.hindrance)
        if pilot.state in ("waiting", "giving_way"):
            return Activity("waiting", pilot.reason)
        return Activity("driving" if pilot.goals else "idle")

    def has_goal(self, robot: str) -> bool:
        return bool(self._pilot(robot).goals)

    def send(self, robot: str, goal: Goal) -> None:
        self._pilot(robot).set_goals([goal])

    def hold(self, robot: str, reason: str) -> None:
        self._pilot(robot).held_for = reason

    def load(self, robot: str, cargo: Product | None) -> None:
        assert self._robots
        self._robots.set_load(self._rows[robot], cargo.as_load if cargo else None)

    def _pilot(self, robot: str) -> Pilot:
        assert self._robots
        return self._robots.minds.pilots[self._rows[robot]]
