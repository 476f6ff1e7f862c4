"""The cars and AMRs, with their wheels, payloads and names."""

from collections.abc import Collection
from typing import Any

import numpy as np
from viser.transforms import SO3

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import GRAVITY
from vdsim_ros.messages.types import TF_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import shared_frame
from vdsim_ros.view.fleet import Fleet
from vdsim_ros.view.link import Feed, Link
from vdsim_ros.view.picture import meshes
from vdsim_ros.view.picture.canvas import Canvas, Copies, rgb_of
from vdsim_ros.view.picture.scenery import numbers
from vdsim_ros.world.geometry import agent_shape

_MOST_NAMED = 12
# In a chase of a larger fleet, only the chased one is drawn without a lag.
_MOST_PROMPT = 5
_TF_DEPTH = 50


def body_size(agent: Agent) -> tuple[float, float, float]:
    """Its length, width and height."""
    length, width, _ = agent_shape.body_boxes(agent)[0].size
    return length, width, agent.amr.params.height if agent.amr else agent.vehicle.params.body_height


def _springs_at_rest(agent: Agent) -> Floats:
    """What the state's `susp` reads when no wheel has travelled."""
    if agent.level not in ("L3", "L4"):
        return np.zeros(4)
    car = agent.vehicle.params
    loads = np.subtract(car.corner_masses, car.unsprung_mass) * GRAVITY
    return np.array(loads / car.spring_stiffness)


def _among(rows: list[int], wanted: Collection[int]) -> list[int]:
    return [k for k, row in enumerate(rows) if row in wanted]


class _Wheels:
    def __init__(self, canvas: Canvas, fleet: Fleet) -> None:
        self._fleet, self._copies = fleet, Copies(canvas, meshes.wheel())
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

    def update(self, prompt: Collection[int]) -> None:
        fleet, own = self._fleet, (self._rows, self._corners)
        self._angles += fleet.field("wheel_spin")[own] * max(fleet.time - self._time, 0.0)
        self._time = fleet.time
        travel = (fleet.field("susp") - self._at_rest)[own] * self._travels
        steer = fleet.field("steer_applied")[self._rows] * self._steers
        turn = SO3.from_z_radians(steer) @ SO3.from_y_radians(self._angles)
        centres_b = self._centres_b + np.outer(travel, (0, 0, 1))
        poses = fleet.bases().rows(self._rows).then(centres_b, turn)
        self._copies.show(poses, self._sizes, prompt=_among(self._rows, prompt))

    def remove(self) -> None:
        self._copies.remove()


class _Payloads:
    """They lie loose on their decks, so only TF knows where."""

    def __init__(self, canvas: Canvas, link: Link, fleet: Fleet) -> None:
        self._fleet, self._copies = fleet, Copies(canvas, meshes.box())
        loads = {row: a.amr for row, a in enumerate(fleet.agents) if a.amr and a.amr.cargo}
        self._rows = list(loads)
        self._frames = [shared_frame(fleet.agents[row], "cargo") for row in loads]
        self._sizes = [amr.cargo.size for amr in loads.values() if amr.cargo]
        self._pos_b = np.array([amr.cargo_centre for amr in loads.values()])
        self._wxyz_b = np.tile((1.0, 0.0, 0.0, 0.0), (len(loads), 1))
        self._feed = Feed(link, "/tf", TF_TYPE, depth=_TF_DEPTH)

    def update(self, prompt: Collection[int]) -> None:
        if not self._rows:
            return
        # One message has them all, and is the only one worth decoding.
        ours = [raw for raw in self._feed.raw() if self._frames[0].encode() in raw]
        for link in self._feed.decoded(ours[-1]).transforms if ours else ():
            if link.child_frame_id in self._frames:
                index = self._frames.index(link.child_frame_id)
                self._pos_b[index] = numbers(link.transform.translation, "xyz")
                self._wxyz_b[index] = numbers(link.transform.rotation, "wxyz")
        poses = self._fleet.bases().rows(self._rows).then(self._pos_b, SO3(self._wxyz_b))
        paints = rgb_of([agent_shape.CARGO_COLOR] * len(self._rows))
        self._copies.show(poses, self._sizes, paints, prompt=_among(self._rows, prompt))

    def remove(self) -> None:
        self._copies.remove()


class Vehicles:
    """Of one set of agents. In a crowd, only the chosen one has its name shown."""

    def __init__(self, canvas: Canvas, link: Link, fleet: Fleet) -> None:
        self._canvas, self._fleet, agents = canvas, fleet, fleet.agents
        self._bodies = [
            (Copies(canvas, model), [row for row, a in enumerate(agents) if bool(a.amr) == is_amr])
            for model, is_amr in ((meshes.car(), False), (meshes.amr(), True))
        ]
        self._middles_b = np.array([(agent_shape.body_boxes(a)[0].centre[0], 0, 0) for a in agents])
        self._sizes = np.array([body_size(agent) for agent in agents])
        self._paints = np.array([rgb_of(agent_shape.paint(agent)) for agent in agents])
        self._tops = [
            1.15 * (a.amr.height + 0.3 if a.amr else body_size(a)[2] + 0.4) for a in agents
        ]
        self._parts = (_Wheels(canvas, fleet), _Payloads(canvas, link, fleet))
        self._labels: dict[int, Any] = {}

    def update(self, chosen: str, *, is_chased: bool) -> None:
        agents = self._fleet.agents
        if not agents:
            return
        poses = self._fleet.bodies().then(self._middles_b)
        is_few = len(agents) <= _MOST_PROMPT
        prompt = {r for r, a in enumerate(agents) if is_chased and (is_few or a.name == chosen)}
        for copies, rows in self._bodies:
            looks = (self._sizes[rows], self._paints[rows], [agents[row].name for row in rows])
            copies.show(poses.rows(rows), *looks, _among(rows, prompt))
        for part in self._parts:
            part.update(prompt)
        named = [r for r, a in enumerate(agents) if len(agents) <= _MOST_NAMED or a.name == chosen]
        for row in self._labels.keys() - named:
            self._labels.pop(row).remove()
        for row in named:
            if row not in self._labels:
                self._labels[row] = self._canvas.scene.add_label(
                    self._canvas.name(in_page=True),
                    agents[row].name,
                    anchor="bottom-center",
                    font_screen_scale=0.9,
                )
            # A page would place a label by where the world was in the frame before.
            self._labels[row].position = self._canvas.in_page(
                poses.pos[row] + (0, 0, self._tops[row])
            )

    def remove(self) -> None:
        for copies, _ in self._bodies:
            copies.remove()
        for label in self._labels.values():
            label.remove()
        for part in self._parts:
            part.remove()
