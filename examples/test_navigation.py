"""A regression test of whatever drives to `/goal_pose`. Start the `nav2` scene and your stack:

    ros2 launch vdsim_ros nav2.launch.py
    pytest test_navigation.py

It judges by the simulator's truth, and not by what the stack believes.
"""

import time
from collections.abc import Callable, Iterator
from math import hypot
from typing import Any

import pytest
import rclpy
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from rclpy.parameter import Parameter
from simulation_interfaces.msg import Result
from simulation_interfaces.srv import GetEntityState, ResetSimulation, SpawnEntity
from vdsim_ros.msg import Contact

ROBOT = "robot"
NEAR_M, STANDING_MPS, STANDING_RADPS = 0.3, 0.01, 0.02
# On the wall clock, for the simulator or the stack to answer at all.
PATIENCE_S = 120.0
BOX_IN_THE_DOOR = "{shape: box, size: [0.2, 1.3, 0.5], pos: [0, -0.5, 0.25]}"


class Judge(Node):
    """Talks to the simulator's services, and counts contacts."""

    def __init__(self) -> None:
        super().__init__("judge", parameter_overrides=[Parameter("use_sim_time", value=True)])
        self.contacts: list[Contact] = []
        self.create_subscription(Contact, "/vdsim/contacts", self.contacts.append, 10)
        self.goals = self.create_publisher(PoseStamped, "/goal_pose", 1)
        self._clients_by_name: dict[str, Any] = {}

    def wait_for(self, condition: Callable[[], object], what: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, f"gave up waiting for {what}"
            rclpy.spin_once(self, timeout_sec=0.05)

    def call(self, kind: Any, name: str, /, **fields: Any) -> Any:
        if name not in self._clients_by_name:
            self._clients_by_name[name] = self.create_client(kind, f"/sim/{name}")
        client = self._clients_by_name[name]
        self.wait_for(client.service_is_ready, name)
        future = client.call_async(kind.Request(**fields))
        self.wait_for(future.done, name)
        result = future.result().result
        assert result.result == Result.RESULT_OK, result.error_message
        return future.result()

    def seconds(self) -> float:
        return float(self.get_clock().now().nanoseconds / 1e9)

    def look(self) -> tuple[float, float, bool]:
        """A moment later: where the robot truly is, and whether it stands."""
        soon = self.seconds() + 0.2
        self.wait_for(lambda: self.seconds() >= soon, "the clock")
        state = self.call(GetEntityState, "get_entity_state", entity=ROBOT).state
        speed, turn = hypot(state.twist.linear.x, state.twist.linear.y), state.twist.angular.z
        stands = speed < STANDING_MPS and abs(turn) < STANDING_RADPS
        return state.pose.position.x, state.pose.position.y, stands

    def set_off(self, x: float, y: float) -> None:
        """A stack that is still starting drops its goals, so this one is sent until it acts."""
        goal = PoseStamped()
        goal.header.frame_id, goal.pose.position.x, goal.pose.position.y = "map", x, y

        def has_set_off() -> bool:
            self.goals.publish(goal)
            return any(not self.look()[2] for _ in range(10))

        self.wait_for(has_set_off, "the robot to move")


@pytest.fixture(scope="module")
def judge() -> Iterator[Judge]:
    """One node for all cases."""
    rclpy.init()
    yield Judge()
    rclpy.shutdown()


@pytest.mark.parametrize(
    ("goal", "obstacles", "most_seconds"),
    [((2.5, 0.0), [], 45), ((2.5, 2.0), [BOX_IN_THE_DOOR], 90)],
    ids=["through the near door", "round a blocked door"],
)
def test_the_robot_arrives_in_time_and_touches_nothing(
    judge: Judge, goal: tuple[float, float], obstacles: list[str], most_seconds: float
) -> None:
    """Each case starts from the scene's own state. The clock goes on, which spares TF a jump."""
    scope = ResetSimulation.Request.SCOPE_STATE | ResetSimulation.Request.SCOPE_SPAWNED
    judge.call(ResetSimulation, "reset_simulation", scope=scope)
    for obstacle in obstacles:
        judge.call(SpawnEntity, "spawn_entity", resource_string=obstacle, allow_renaming=True)
    judge.contacts.clear()
    judge.set_off(*goal)
    deadline = judge.seconds() + most_seconds
    while True:
        x, y, stands = judge.look()
        assert not judge.contacts, f"it has touched {judge.contacts[0].other}"
        assert judge.seconds() < deadline, f"after {most_seconds} s it is at ({x:.2f}, {y:.2f})"
        if stands and hypot(x - goal[0], y - goal[1]) < NEAR_M:
            return
