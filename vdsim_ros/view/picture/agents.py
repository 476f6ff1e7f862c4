"""The agents, with their wheels, payloads and names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from viser.transforms import SO3

from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.agents.shapes import CARGO_COLOR, Box
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import shared_frame
from vdsim_ros.view.fleet import FleetState, Poses
from vdsim_ros.view.picture import meshes
from vdsim_ros.view.picture.canvas import Canvas, Instances, rgb_of
from vdsim_ros.view.ros_client import RosClient, Subscription, wxyz, xyz

_MOST_NAMED = 12
# In a chase of a larger fleet, only the chased one is drawn without a lag.
_MOST_UNBATCHED = 5
_TF_DEPTH = 50
_LABEL_LIFT_M = 0.35


class _Bodies:
    """The agents that share a mesh. Those without one are drawn as their boxes."""

    def __init__(self, canvas: Canvas, fleet: FleetState, mesh: str) -> None:
        self._instances = Instances(canvas, meshes.BODIES.get(mesh, meshes.BOX))
        parts = [
            (row, box.centre, box.size, box.color or agent.color, agent.name)
            for row, agent in enumerate(fleet.agents)
            if agent.model.mesh == mesh
            for box in ([_mesh_box(agent)] if mesh else agent.model.boxes)
        ]
        self._rows, centres, sizes, colors, self._names = map(list, zip(*parts, strict=True))
        self._centres_b, self._sizes, self._colors = (
            np.array(centres),
            np.array(sizes),
            rgb_of(colors),
        )

    def update(self, bodies: Poses, unbatched: NDArray[np.bool_]) -> None:
        poses = bodies.rows(self._rows).then(self._centres_b)
        self._instances.show(poses, self._sizes, self._colors, self._names, unbatched[self._rows])


def _mesh_box(agent: Agent) -> Box:
    """Where a mesh stands, and its size."""
    return Box((agent.model.boxes[0].centre[0], 0.0, 0.0), agent.model.size)


class _Wheels:
    def __init__(self, canvas: Canvas, fleet: FleetState) -> None:
        self._fleet, self._instances = fleet, Instances(canvas, meshes.WHEEL)
        models = [agent.model for agent in fleet.agents]
        self._rows = [row for row, model in enumerate(models) for _ in model.wheels]
        self._corners = [corner for model in models for corner in range(len(model.wheels))]
        wheels = [wheel for model in models for wheel in model.wheels]
        self._centres_b = np.reshape([wheel.centre for wheel in wheels], (-1, 3))
        self._sizes = np.reshape([(2 * w.radius, w.width, 2 * w.radius) for w in wheels], (-1, 3))
        self._steers = np.array([wheel.steers for wheel in wheels])
        self._travels = np.array([wheel.travels for wheel in wheels])
        self._at_rest = np.reshape([model.susp_at_rest for model in models], (-1, 4))
        self._angles, self._time = np.zeros(len(wheels)), 0.0

    def update(self, unbatched: NDArray[np.bool_]) -> None:
        if not self._rows:
            return
        fleet, own = self._fleet, (self._rows, self._corners)
        self._angles += fleet.field("wheel_spin")[own] * max(fleet.time - self._time, 0.0)
        self._time = fleet.time
        travel = (fleet.field("susp") - self._at_rest)[own] * self._travels
        steer = fleet.field("steer_applied")[self._rows] * self._steers
        turn = SO3.from_z_radians(steer) @ SO3.from_y_radians(self._angles)
        centres_b = self._centres_b + np.outer(travel, (0, 0, 1))
        poses = fleet.bases().rows(self._rows).then(centres_b, turn)
        self._instances.show(poses, self._sizes, unbatched=unbatched[self._rows])


class _Payloads:
    """Payloads lie loose on their decks, so only TF knows where."""

    def __init__(self, canvas: Canvas, ros: RosClient, fleet: FleetState) -> None:
        self._fleet, self._instances = fleet, Instances(canvas, meshes.BOX)
        loads = {row: box for row, a in enumerate(fleet.agents) if (box := a.model.cargo_box)}
        self._rows = list(loads)
        self._frames = [shared_frame(fleet.agents[row], "cargo") for row in loads]
        self._sizes = [box.size for box in loads.values()]
        self._pos_b = np.array([box.centre for box in loads.values()])
        self._wxyz_b = np.tile((1.0, 0.0, 0.0, 0.0), (len(loads), 1))
        self._tf = Subscription(ros, "/tf", TF_TYPE, depth=_TF_DEPTH)

    def update(self, unbatched: NDArray[np.bool_]) -> None:
        if not self._rows:
            return
        # One message has them all, and is the only one worth decoding.
        ours = [raw for raw in self._tf.raw() if self._frames[0].encode() in raw]
        for link in self._tf.decode(ours[-1]).transforms if ours else ():
            if link.child_frame_id in self._frames:
                index = self._frames.index(link.child_frame_id)
                self._pos_b[index] = xyz(link.transform.translation)
                self._wxyz_b[index] = wxyz(link.transform.rotation)
        poses = self._fleet.bases().rows(self._rows).then(self._pos_b, SO3(self._wxyz_b))
        colors = rgb_of([CARGO_COLOR] * len(self._rows))
        self._instances.show(poses, self._sizes, colors, unbatched=unbatched[self._rows])


class AgentDisplay:
    """One set of agents. In a crowd, only the chosen one has its name shown."""

    def __init__(self, canvas: Canvas, ros: RosClient, fleet: FleetState) -> None:
        self._canvas, self._fleet, agents = canvas, fleet, fleet.agents
        shown = dict.fromkeys(agent.model.mesh for agent in agents)
        self._bodies = [_Bodies(canvas, fleet, mesh) for mesh in shown]
        self._middles_b = np.array([_mesh_box(agent).centre for agent in agents])
        self._tops = [1.15 * (agent.model.height + _LABEL_LIFT_M) for agent in agents]
        self._parts = (_Wheels(canvas, fleet), _Payloads(canvas, ros, fleet))
        self._labels: dict[int, Any] = {}

    def update(self, chosen: str, *, is_chased: bool) -> None:
        agents = self._fleet.agents
        if not agents:
            return
        bodies = self._fleet.bodies()
        middles_w = bodies.then(self._middles_b).pos
        is_chosen = np.array([agent.name == chosen for agent in agents])
        unbatched = is_chased & (is_chosen | (len(agents) <= _MOST_UNBATCHED))
        for body in self._bodies:
            body.update(bodies, unbatched)
        for part in self._parts:
            part.update(unbatched)
        named = np.flatnonzero(is_chosen | (len(agents) <= _MOST_NAMED)).tolist()
        for row in self._labels.keys() - named:
            self._labels.pop(row).remove()
        for row in named:
            if row not in self._labels:
                node = self._canvas.name(in_page=True)
                self._labels[row] = self._canvas.scene.add_label(
                    node, agents[row].name, anchor="bottom-center", font_screen_scale=0.9
                )
            # A page would place a label by where the world was in the frame before.
            above_w = middles_w[row] + (0, 0, self._tops[row])
            self._labels[row].position = self._canvas.in_page(above_w)
