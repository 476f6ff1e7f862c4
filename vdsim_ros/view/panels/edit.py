"""Laying a scene out: selecting, moving, adding and deleting."""

from collections.abc import Callable
from functools import cached_property
from itertools import count, islice
from math import degrees, radians
from typing import Any

from vdsim_ros.formats.source_value import Report
from vdsim_ros.scene.files.catalog import Catalog
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import AGENTS, OBSTACLES, Keys, Place
from vdsim_ros.view.panels import html
from vdsim_ros.view.panels.agent_form import AgentForm
from vdsim_ros.view.panels.handle import Handle
from vdsim_ros.view.panels.save import SavePanel
from vdsim_ros.view.panels.things import Equipment, Thing, things
from vdsim_ros.view.picture.camera import CHASE, ORBIT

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
    """Until Edit is ticked, a click changes nothing."""

    def __init__(self, context: ViewContext, on_begin: Callable[[], None]) -> None:
        """`on_begin` is called when clicks begin to select."""
        self._on_begin = on_begin
        self._context, page, gui = context, context.page, context.page.gui
        self._thing: Thing | None = None
        self._handle: Handle | None = None
        self._shown: tuple[float, ...] = ()
        self._last: tuple[float, ...] = ()
        self._place: Any = None
        self._wanted, self._form_of = "", None
        self._switch = page.on_change(
            gui.add_checkbox("Edit the scene", initial_value=False), self._switched
        )
        with gui.add_folder(None, visible=False) as self._tools:
            gui.add_html(html.note(_HELP))
            self._choice = page.on_change(gui.add_dropdown("Selected", [_NOTHING]), self.select)
            self._more = gui.add_html(html.note(_MORE), visible=False)
            with gui.add_folder(None) as self._holder:
                self._form = gui.add_folder(None)
            with gui.add_folder("Add"):
                self._new_kind = gui.add_dropdown("New thing", list(_SHAPES))
                self._new_place = gui.add_vector2(
                    "At x, y [m]", tuple(context.picture.extent.centre[:2].round(1)), step=0.1
                )
                page.button("Add it", self._add)
        self._save = SavePanel(context)

    @property
    def agent_name(self) -> str:
        """Of the agent that is being edited, if any."""
        return self._wanted if self._wanted in self._context.draft.listed(AGENTS) else ""

    @cached_property
    def _catalog(self) -> list[str]:
        return sorted(Catalog(Finder(self._context.source_file()), Report()).listings)

    def follow_scene(self) -> None:
        """A form that is being filled in stays, unless its agent has changed."""
        self._list()
        if (
            self._wanted not in things(self._context)
            or not self._thing
            or self._form_of != self._agent()
        ):
            self.select(self._wanted)

    def update(self) -> None:
        self._save.update()
        if self._thing and self._thing.is_gone:
            self.select("")
        if self._thing and self._handle:
            place, z = self._thing.where()
            now = (round(place.x, 3), round(place.y, 3), round(degrees(place.yaw), 2))
            # Not while it drives, or nothing could be typed.
            if now != self._shown and (now == self._last or not self._shown):
                self._place.value = self._shown = now
            self._last = now
            self._handle.show(place, z)

    def close(self) -> None:
        if self._handle:
            self._handle.remove()
        self._thing = self._handle = None

    def select(self, name: str) -> None:
        if not self._switch.value:
            name = ""
        context, gui, known = self._context, self._context.page.gui, things(self._context)
        # A pedestal stands for its arm.
        name = name if name in known else name.removesuffix(" pedestal")
        self.close()
        self._form.remove()
        self._wanted, self._shown = name, ()
        self._form_of = agent = self._agent()
        self._list()
        with self._holder, gui.add_folder(None) as self._form:
            if name not in known:
                return
            self._thing = thing = known[name](context, name)
            self._handle = Handle(context.picture.canvas, *thing.outline(), self._move)
            self._place = gui.add_vector3("x, y [m], yaw [°]", (0.0, 0.0, 0.0), step=0.001)
            context.page.button("Move it there", self._move_as_typed)
            if agent:
                AgentForm(context, agent, self._catalog)
            if isinstance(thing, Equipment):
                gui.add_html(html.note(_FIXED))
            else:
                context.page.button("Delete it", self._delete, color="gray")
        self.update()

    def _agent(self) -> Any:
        return next((a for a in self._context.fleet.agents if a.name == self._wanted), None)

    def _list(self) -> None:
        known = things(self._context)
        own = [self._wanted] if self._wanted in known else []
        self._choice.options = tuple(dict.fromkeys([_NOTHING, *islice(known, _MOST_LISTED), *own]))
        self._choice.value = own[0] if own else _NOTHING
        self._more.visible = len(known) > _MOST_LISTED

    def _switched(self, is_on: bool) -> None:
        self._tools.visible = is_on
        if is_on:
            self._on_begin()
            blueprints = [name for name in self._catalog if name.startswith(("vehicle.", "amr."))]
            self._new_kind.options = (*_SHAPES, *blueprints)
            # In a chase the world moves under the mouse.
            if self._context.picture.mode == CHASE:
                self._context.picture.look(ORBIT)
        self.select("")

    def _move(self, place: Place) -> None:
        self._shown = ()
        if self._thing:
            self._thing.move(place)

    def _move_as_typed(self) -> None:
        x, y, yaw_deg = self._place.value
        self._move(Place(x, y, radians(yaw_deg)))

    def _delete(self) -> None:
        if self._thing:
            self._context.draft.delete(self._thing.kind, self._thing.name)
            self.select("")

    def _add(self) -> None:
        context, kind, (x, y) = self._context, self._new_kind.value, self._new_place.value
        agents = context.draft.listed(AGENTS)
        taken = {*things(context), *agents, *(name for _, name in context.draft.edits.things)}
        stem = kind if kind in _SHAPES else "amr" if kind.startswith("amr.") else "car"
        name = next(free for k in count(1) if (free := f"{stem}{k}") not in taken)
        if shape := _SHAPES.get(kind):
            z = context.ground_height(x, y) + (shape.get("height") or shape["size"][2]) / 2
            context.draft.put(
                OBSTACLES, {"id": name, **shape, "pos": [x, y, z], "rpy": [0.0, 0.0, 0.0]}
            )
        else:
            control = "internal" if stem == "amr" else "external"
            keys = {
                "id": context.draft.free_id(),
                "name": name,
                "control": control,
                "spawn": {"x": x, "y": y},
            }
            context.draft.put(AGENTS, keys | {"vehicle": {"blueprint": kind}})
        self.select(name)
