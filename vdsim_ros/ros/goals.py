"""The topics on which AMRs that drive themselves take a goal."""

import logging
from typing import Any

from transforms3d.euler import quat2euler

from vdsim_ros.core.errors import SceneError
from vdsim_ros.ros.inputs import PolledSubscription
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.naming import GOAL_TOPIC, WORLD_FRAME, has_own_topics, topic_name

log = logging.getLogger(__name__)

_GOAL_TYPE = "geometry_msgs/msg/PoseStamped"


class GoalTopics:
    """Each has `goal_pose`, and the first also /goal_pose."""

    def __init__(self, node: Any, sim: Simulation) -> None:
        self._sim = sim
        robots = [
            a for a in sim.scene.agents if a.amr and a.internal and has_own_topics(a, sim.scene)
        ]
        takers = {GOAL_TOPIC: robots[0].name} if robots else {}
        takers |= {topic_name(agent, "goal_pose"): agent.name for agent in robots}
        # Reliable, because a goal is sent once.
        self._readers = [
            (name, PolledSubscription(node, _GOAL_TYPE, topic, 1)) for topic, name in takers.items()
        ]

    def deliver(self) -> None:
        for name, reader in self._readers:
            if taken := reader.take():
                self._set(name, taken[0])

    def _set(self, name: str, goal: Any) -> None:
        if goal.header.frame_id not in (WORLD_FRAME, ""):
            log.warning(
                "A goal for %s is dropped: its frame is '%s', not map", name, goal.header.frame_id
            )
            return
        place, turn = goal.pose.position, goal.pose.orientation
        try:
            self._sim.set_goals(
                name, [(place.x, place.y, quat2euler((turn.w, turn.x, turn.y, turn.z))[2])]
            )
        except SceneError as error:
            log.warning("A goal for %s is dropped: %s", name, error.problem)
        else:
            log.info("%s has the goal (%.2f, %.2f)", name, place.x, place.y)
