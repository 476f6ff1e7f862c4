"""Laying a scene out: selecting, moving, adding and deleting."""

from functools import cached_property, partial
from itertools import count, islice
from math import degrees, radians
from typing import Any

import numpy as np

from vdsim_ros.core.kinds import AGENT_MODELS
from vdsim_ros.formats.source_value import Report
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.model import Agent
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import AGENTS, OBSTACLES, Keys
from vdsim_ros.view.fleet import Place
from vdsim_ros.view.page import Action
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.agent_form import AgentForm
from vdsim_ros.view.panels.save import SavePanel
from vdsim_ros.view.panels.selection import Gizmo, selectable
from vdsim_ros.view.picture.camera import CHASE, ORBIT
from vdsim_ros.world.ground.surface import Surface

_NOTHING = " "
_MOST_LISTED = 300
_SHAPES: dict[str, Keys] = {
    "box": {"shape": "box", "size": [1.0, 1.0, 1.0], "color": "peru"},
    "rack": {"shape": "box", "size": [4.0, 1.0, 2.0], "color": "steelblue"},
    "cylinder": {"shape": "cylinder", "radius": 0.3, "height": 1.0, "color": "orangered"},
}
_HELP = "Click a thing. Drag its arrows or its square to move it, and its arc to turn it."
_MORE = f"The list has the first {_MOST_LISTED} things. Click the others in the picture."
_FIXED = "A running factory cannot be rebuilt. The outline shows where the saved scene has this."


class EditPanel:
    """The Edit tab. Clicks select only once Edit is ticked, which calls `on_begin`."""

    def __init__(self, context: ViewContext, on_begin: Action) -> None:
        self._context, self._on_begin, page, gui = context, on_begin, context.page, context.page.gui
        # An agent that has just been added is selected by name before it is in the scene.
        self._selected = ""
        self._gizmo: Gizmo | None = None
        self._form_agent: Agent | None = None
        # The place in the form's boxes, and the entity's place at the last update.
        self._shown: tuple[float, ...] = ()
        self._last: tuple[float, ...] = ()
        self._place: Any = None
        self._switch = page.checkbox("Edit the scene", self._switched)
        with gui.add_folder(None, visible=False) as self._tools:
            gui.add_html(html.note(_HELP))
            self._choice = page.on_change(gui.add_dropdown("Selected", [_NOTHING]), self.select)
            self._more = gui.add_html(html.note(_MORE), visible=False)
            with gui.add_folder(None) as self._holder:
                self._form = gui.add_folder(None)
            with gui.add_folder("Add"):
                middle = tuple(context.picture.extent.centre[:2].round(1))
                self._new_kind = gui.add_dropdown("New thing", list(_SHAPES))
                self._new_place = gui.add_vector2("At x, y [m]", middle, step=0.1)
                page.button("Add it", self._add)
        self._save = SavePanel(context)

    @property
    def agent_name(self) -> str:
        """The name of the agent that is being edited, if any."""
        return self._selected if self._selected in self._context.draft.listed(AGENTS) else ""

    @cached_property
    def _catalog(self) -> list[str]:
        return sorted(Catalog(Finder(self._context.source_file()), Report()).listings)

    def follow_scene(self) -> None:
        """A form that is being filled in stays, unless its agent has changed."""
        self._list()
        is_unchanged = self._form_agent == self._context.fleet.agent(self._selected)
        if not (self._gizmo and is_unchanged and self._selected in selectable(self._context)):
            self.select(self._selected)

    def update(self) -> None:
        self._save.update()
        if not self._gizmo:
            return
        entity = self._gizmo.entity
        if entity.kind and self._selected not in self._context.draft.listed(entity.kind):
            self.select("")
            return
        place = entity.place()
        now = (round(place.x, 3), round(place.y, 3), round(degrees(place.yaw), 2))
        # The boxes do not follow an agent while it drives, or nothing could be typed.
        if now != self._shown and (now == self._last or not self._shown):
            self._place.value = self._shown = now
        self._last = now
        self._gizmo.show(place)

    def select(self, name: str) -> None:
        context, page, known = self._context, self._context.page, selectable(self._context)
        if not self._switch.value:
            name = ""
        # A pedestal stands for its arm.
        name = name if name in known else name.removesuffix(" pedestal")
        if self._gizmo:
            self._gizmo.node.remove()
        self._form.remove()
        self._selected, self._gizmo, self._shown = name, None, ()
        self._form_agent = context.fleet.agent(name)
        self._list()
        with self._holder, page.gui.add_folder(None) as self._form:
            if name not in known:
                return
            entity = known[name](context, name)
            self._gizmo = Gizmo(context.picture.canvas, entity, self._move)
            self._place = page.gui.add_vector3("x, y [m], yaw [°]", (0.0, 0.0, 0.0), step=0.001)
            page.button("Move it there", self._move_as_typed)
            if self._form_agent:
                AgentForm(context, self._form_agent, self._catalog)
            if entity.kind:
                page.button("Delete it", partial(self._delete, entity.kind), "gray")
            else:
                page.gui.add_html(html.note(_FIXED))
        self.update()

    def _list(self) -> None:
        known = selectable(self._context)
        own = self._selected if self._selected in known else _NOTHING
        self._choice.options = tuple(dict.fromkeys([_NOTHING, *islice(known, _MOST_LISTED), own]))
        self._choice.value, self._more.visible = own, len(known) > _MOST_LISTED

    def _switched(self, is_on: bool) -> None:
        self._tools.visible = is_on
        if is_on:
            self._on_begin()
            blueprints = [name for name in self._catalog if _model_of(name)]
            self._new_kind.options = (*_SHAPES, *blueprints)
            # In a chase the world moves under the mouse.
            if self._context.picture.mode == CHASE:
                self._context.picture.look(ORBIT)
        self.select("")

    def _move(self, place: Place) -> None:
        self._shown = ()
        if self._gizmo:
            self._gizmo.entity.move(place)

    def _move_as_typed(self) -> None:
        x, y, yaw_deg = self._place.value
        self._move(Place(x, y, radians(yaw_deg)))

    def _delete(self, kind: str) -> None:
        self._context.draft.delete(kind, self._selected)
        self.select("")

    def _add(self) -> None:
        draft, kind, (x, y) = self._context.draft, self._new_kind.value, self._new_place.value
        taken = {*selectable(self._context), *(name for _, name in draft.edits.entities)}
        stem = _model_of(kind) or kind
        name = next(free for k in count(1) if (free := f"{stem}{k}") not in taken)
        if shape := _SHAPES.get(kind):
            ground_z = Surface(self._context.live.scene.ground).heights(np.array([[x, y]])).item()
            z = ground_z + (shape.get("height") or shape["size"][2]) / 2
            draft.put(OBSTACLES, {"id": name, **shape, "pos": [x, y, z], "rpy": [0.0, 0.0, 0.0]})
        else:
            control = "internal" if AGENT_MODELS[stem].takes_goals else "external"
            keys = {"id": draft.free_id(), "name": name, "control": control}
            draft.put(AGENTS, keys | {"spawn": {"x": x, "y": y}, "vehicle": {"blueprint": kind}})
        self.select(name)


def _model_of(catalog_id: str) -> str | None:
    """The name of the model whose blueprint this is, if it is one."""
    models = {model.blueprint_prefix: name for name, model in AGENT_MODELS.items()}
    return models.get(catalog_id.partition(".")[0])
