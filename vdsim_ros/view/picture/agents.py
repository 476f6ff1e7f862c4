"""The cars and AMRs, with their wheels, payloads and names."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import shared_frame
from vdsim_ros.view.fleet import FleetState
from vdsim_ros.view.picture import meshes
from vdsim_ros.view.picture.canvas import Canvas, Instances, rgb_of
from vdsim_ros.view.ros_client import RosClient, Subscription, wxyz, xyz
from vdsim_ros.world.geometry import agent_shape

_MOST_NAMED = 12
# In a chase of a larger fleet, only the chased one is drawn without a lag.
_MOST_UNBATCHED = 5
_TF_DEPTH = 50


def body_size(agent: Agent) -> tuple[float, float, float]:
    """The agent's length, width and height."""
    length, width, _ = agent_shape.body_boxes(agent)[0].size
    return length, width, agent.amr.params.height if agent.amr else agent.vehicle.params.body_height


def _springs_at_rest(agent: Agent) -> Floats:
    """What the state's `susp` reads when no wheel has travelled."""
    if agent.level not in ("L3", "L4"):
        return np.zeros(4)
    car = agent.vehicle.params
    loads = np.subtract(car.corner_masses, car.unsprung_mass) * GRAVITY
    return np.array(loads / car.spring_stiffness)


class _Wheels:
    def __init__(self, canvas: Canvas, fleet: FleetState) -> None:
        self._fleet, self._instances = fleet, Instances(canvas, meshes.WHEEL)
        agents = fleet.agents
        wheels = [
            (row, corner, centre)
            for row, agent in enumerate(agents)
            for corner, centre in enumerate(agent_shape.wheel_centres(agent).values())
        ]
        self._rows, self._corners = [w[0] for w in wheels], [w[1] for w in wheels]
        self._centres_b = np.reshape([centre for *_, centre in wheels], (-1, 3))
        diameters = [2 * agent_shape.wheel_radius(agent) for agent in agents]
        widths = [agent_shape.tire_width(agent) for agent in agents]
        self._sizes = np.column_stack([diameters, widths, diameters])[self._rows]
        self._steers = np.array([not agents[row].amr and corner < 2 for row, corner, _ in wheels])
        self._travels = np.array([agents[row].is_sprung for row in self._rows])
        self._at_rest = np.reshape(list(map(_springs_at_rest, agents)), (-1, 4))
        self._angles, self._time = np.zeros(len(wheels)), 0.0

    def update(self, unbatched: NDArray[np.bool_]) -> None:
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
        loads = {row: a.amr for row, a in enumerate(fleet.agents) if a.amr and a.amr.cargo}
        self._rows = list(loads)
        self._frames = [shared_frame(fleet.agents[row], "cargo") for row in loads]
        self._sizes = [amr.cargo.size for amr in loads.values() if amr.cargo]
        self._pos_b = np.array([amr.cargo_centre for amr in loads.values()])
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
        colors = rgb_of([agent_shape.CARGO_COLOR] * len(self._rows))
        self._instances.show(poses, self._sizes, colors, unbatched=unbatched[self._rows])


class AgentDisplay:
    """One set of agents. In a crowd, only the chosen one has its name shown."""

    def __init__(self, canvas: Canvas, ros: RosClient, fleet: FleetState) -> None:
        self._canvas, self._fleet, agents = canvas, fleet, fleet.agents
        is_amr = np.array([bool(agent.amr) for agent in agents], bool)
        self._bodies = [
            (Instances(canvas, meshes.CAR), np.flatnonzero(~is_amr)),
            (Instances(canvas, meshes.AMR), np.flatnonzero(is_amr)),
        ]
        self._middles_b = np.array([(agent_shape.body_boxes(a)[0].centre[0], 0, 0) for a in agents])
        self._sizes = np.array([body_size(agent) for agent in agents])
        self._colors = np.array([rgb_of(agent_shape.paint(agent)) for agent in agents])
        self._tops = [
            1.15 * (a.amr.height + 0.3 if a.amr else body_size(a)[2] + 0.4) for a in agents
        ]
        self._parts = (_Wheels(canvas, fleet), _Payloads(canvas, ros, fleet))
        self._labels: dict[int, Any] = {}

    def update(self, chosen: str, *, is_chased: bool) -> None:
        agents = self._fleet.agents
        if not agents:
            return
        poses = self._fleet.bodies().then(self._middles_b)
        is_chosen = np.array([agent.name == chosen for agent in agents])
        unbatched = is_chased & (is_chosen | (len(agents) <= _MOST_UNBATCHED))
        for instances, rows in self._bodies:
            looks = (self._sizes[rows], self._colors[rows], [agents[row].name for row in rows])
            instances.show(poses.rows(rows), *looks, unbatched[rows])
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
            above_w = poses.pos[row] + (0, 0, self._tops[row])
            self._labels[row].position = self._canvas.in_page(above_w)
