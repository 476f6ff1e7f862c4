"""The poses of the free obstacles: on TF, and latched for readers that need no more than these."""

import numpy as np

from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.messages.template import Template, header, slots
from vdsim_ros.messages.topic import DEEP, Topic
from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.world.obstacles import Obstacle
from vdsim_ros.sim.simulation import Simulation
from vdsim_ros.topics.naming import OBSTACLES_TOPIC, WORLD_FRAME, obstacle_frame

_MOVING_HZ = 50.0
# While all are at rest, TF has them in only one of this many periods.
_RESTING_PERIODS = 25


def obstacle_topics(sim: Simulation) -> list[Topic]:
    """None in a world without free obstacles."""
    if not sim.world.obstacles.shapes.has_free:
        return []
    poses, every = _Poses(sim), sim.scene.timing.steps_at(_MOVING_HZ)

    def is_due() -> bool:
        is_moving = (any(o.velocity + o.angular_velocity) for o in poses.free())
        return sim.steps % (_RESTING_PERIODS * every) == 0 or any(is_moving)

    return [
        Topic("/tf", TF_TYPE, poses.render, every, when=is_due, repeats=True, depth=DEEP),
        Topic(
            OBSTACLES_TOPIC,
            TF_TYPE,
            poses.render,
            every,
            subject=lambda: sim.world.obstacles.shapes,
            latched=True,
            depth=1,
        ),
    ]


class _Poses:
    """A template, which is made anew when free obstacles come or go."""

    def __init__(self, sim: Simulation) -> None:
        self._sim = sim
        self._build([obstacle.id for obstacle in self.free()])

    def free(self) -> list[Obstacle]:
        return [obstacle for obstacle in self._sim.world.obstacles.by_id.values() if obstacle.mass]

    def render(self, stamp_ns: int) -> bytes:
        free = self.free()
        if (ids := [obstacle.id for obstacle in free]) != self._ids:
            self._build(ids)
        self._values[:] = [value for o in free for value in (*o.pos, *quaternion_from_rpy(o.rpy))]
        return self._template.render(stamp_ns)

    def _build(self, ids: list[str]) -> None:
        self._ids, self._values = ids, np.zeros(7 * len(ids))
        places = slots(np.arange(self._values.size).reshape(-1, 7))
        transforms = [
            {
                "header": header(WORLD_FRAME),
                "child_frame_id": obstacle_frame(name),
                "transform": (place[:3], place[3:]),
            }
            for name, place in zip(ids, places, strict=True)
        ]
        self._template = Template(TF_TYPE, {"transforms": transforms}, self._values)
