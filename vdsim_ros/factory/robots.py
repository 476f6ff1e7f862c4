"""The robots, as the dispatcher and the stations see and command them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from vdsim_ros.agents.robot.navigation.navigator import Navigator
from vdsim_ros.agents.robot.system import Robots
from vdsim_ros.factory.arms.transfers import Spot
from vdsim_ros.factory.state import Activity
from vdsim_ros.scene.agents.amr import Goal
from vdsim_ros.scene.factory.keys import Factory, Product
from vdsim_ros.scene.model import Agent

if TYPE_CHECKING:
    from vdsim_ros.sim.engine import Engine


class FactoryRobots:
    """The robots in `names` work for the factory. The `others` drive to goals of their own."""

    def __init__(self, factory: Factory, engine: "Engine") -> None:
        self._factory, self._engine = factory, engine
        self.follow_agents()

    def follow_agents(self) -> None:
        amrs: Mapping[int, Agent] = self._engine.system("mujoco").agents
        self.all_amrs = {agent.name for agent in amrs.values()}
        self._rows = {agent.name: row for row, agent in amrs.items() if agent.internal}
        self.names = [a.name for a in amrs.values() if self._factory.keys.docks and a.takes_jobs]
        self.others = [name for name in self._rows if name not in self.names]

    def navigator(self, robot: str) -> Navigator:
        return self._system().navigation.navigators[self._rows[robot]]

    def deck(self, robot: str) -> Spot:
        body, agent = self._engine.bodies[row := self._rows[robot]], self._engine.agents[row]
        x, y, z = body["base_pos_w"].tolist()
        return Spot(x, y, z + agent.model.size[2], float(body["yaw"]))

    def home(self, robot: str) -> Goal:
        spawn = self._engine.agents[self._rows[robot]].spawn
        return Goal(spawn.x, spawn.y, spawn.yaw)

    def activity(self, robot: str) -> Activity:
        """Whether its navigator is `driving`, `waiting`, `blocked` or `idle`."""
        navigator = self.navigator(robot)
        blocker = navigator.beacon.waiting_for if navigator.state == "waiting" else None
        # A docked robot cannot give way either, but it leaves when its arm is done.
        will_pass = blocker and blocker.name in self.names and self.navigator(blocker.name).held_for
        if navigator.hindrance and not will_pass:
            return Activity("blocked", navigator.hindrance)
        if navigator.state in ("waiting", "giving_way"):
            return Activity("waiting", navigator.reason)
        return Activity("driving" if navigator.goals else "idle")

    def load(self, robot: str, cargo: Product | None) -> None:
        """Tells a robot what it carries, which sets its limits."""
        self._system().set_load(self._rows[robot], cargo.as_load if cargo else None)

    def _system(self) -> Robots:
        robots: Robots = self._engine.system("robots")
        return robots
