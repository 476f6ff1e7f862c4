"""A factory's robots, as its dispatcher may use them."""

from vdsim_ros.agents.robot.navigation.navigator import Navigator
from vdsim_ros.agents.robot.system import Robots
from vdsim_ros.core.bodies import Table
from vdsim_ros.factory.arms.transfers import Spot
from vdsim_ros.factory.state import Activity
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.factory.keys import Factory, Product
from vdsim_ros.scene.model import Scene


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
        navigator = self._navigator(robot)
        blocker = navigator.beacon.waiting_for if navigator.state == "waiting" else None
        # A docked robot cannot give way either, but it leaves when its arm is done.
        is_passing = (
            blocker and blocker.name in self.names and self._navigator(blocker.name).held_for
        )
        if navigator.hindrance and not is_passing:
            return Activity("blocked", navigator.hindrance)
        if navigator.state in ("waiting", "giving_way"):
            return Activity("waiting", navigator.reason)
        return Activity("driving" if navigator.goals else "idle")

    def has_goal(self, robot: str) -> bool:
        return bool(self._navigator(robot).goals)

    def send(self, robot: str, goal: Goal) -> None:
        self._navigator(robot).set_goals([goal])

    def hold(self, robot: str, reason: str) -> None:
        self._navigator(robot).held_for = reason

    def load(self, robot: str, cargo: Product | None) -> None:
        assert self._robots
        self._robots.set_load(self._rows[robot], cargo.as_load if cargo else None)

    def _navigator(self, robot: str) -> Navigator:
        assert self._robots
        return self._robots.navigation.navigators[self._rows[robot]]
