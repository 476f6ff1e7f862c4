"""The form for an agent's blueprint, parts and sensors."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from itertools import count
from math import inf
from typing import Any

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.kinds import SENSOR_TYPES
from vdsim_ros.scene.agents.sensors import default_sensor
from vdsim_ros.scene.model import Agent
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.draft import AGENTS, Keys
from vdsim_ros.view.panels import html

_AS_IT_IS = "as it is"
_CONTROLS = ("external", "internal")
_MOUNT_HELP = "From base_link: forward, left and up; then roll, pitch and yaw."
_ORIGIN = (0.0, 0.0, 0.0)


class AgentForm:
    """Apply gives the agent what the form holds. It goes on from where it is."""

    def __init__(self, context: ViewContext, agent: Agent, catalog: list[str]) -> None:
        self._context, self._agent, page, gui = context, agent, context.page, context.page.gui
        keys = context.draft.listed(AGENTS)[agent.name]
        is_edited = (AGENTS, agent.name) in context.draft.edits.entities
        vehicle, offered = keys["vehicle"], agent.model.choices(catalog)
        levels, blueprints = offered.pop("level", ()), offered.pop("blueprint", ())

        def choice(label: str, written: Any, ids: Sequence[str]) -> Any:
            chosen = written if written in ids else _AS_IT_IS
            return gui.add_dropdown(label, [_AS_IT_IS, *ids], initial_value=chosen)

        # The dropdowns that set a key of the agent itself.
        control = "internal" if agent.internal else "external"
        self._choices = {"control": gui.add_dropdown("Control", _CONTROLS, initial_value=control)}
        if levels:
            level = agent.model.written_back(agent)["level"]
            self._choices["level"] = gui.add_dropdown("Level", levels, initial_value=level)
        self._blueprint = choice("Blueprint", vehicle.get("blueprint"), blueprints)
        self._blueprint.visible = bool(offered)
        with gui.add_folder("Parts", expand_by_default=False, visible=bool(offered)):
            self._parts = {
                slot: choice(slot.capitalize(), vehicle.get("parts", {}).get(slot), ids)
                for slot, ids in offered.items()
            }
        self._sensors: dict[str, tuple[Keys, Any, Any]] = {}
        with gui.add_folder("Mounts", expand_by_default=is_edited) as self._mounts:
            gui.add_html(html.note(_MOUNT_HELP))
        defaults = [_sensor_keys(sensor.name, sensor.type, sensor.pos) for sensor in agent.sensors]
        for sensor in vehicle.get("sensors") or defaults:
            self._list_sensor(sensor)
        types = [name for name, kind in SENSOR_TYPES.items() if not kind.variant_of]
        self._type = gui.add_dropdown("New sensor", types)
        page.button("Add the sensor", self._add_sensor)
        page.button("Apply", self._apply)

    def _list_sensor(self, keys: Keys) -> None:
        page, name, mount = self._context.page, keys["id"], keys["mount"]
        with self._mounts, page.gui.add_folder(f"{name} ({keys['type']})") as folder:
            pos = page.gui.add_vector3(f"{name} at [m]", tuple(mount["pos"]), step=0.001)
            rpy = page.gui.add_vector3(f"{name} turned [rad]", tuple(mount["rpy"]), step=0.001)
            page.button(f"Remove {name}", partial(self._remove_sensor, name, folder), color="gray")
        self._sensors[name] = (keys, pos, rpy)

    def _remove_sensor(self, name: str, folder: Any) -> None:
        if len(self._sensors) == 1:
            problem = "an agent without sensors gets the default ones; switch this one off instead"
            raise SceneError(problem)
        del self._sensors[name]
        folder.remove()

    def _add_sensor(self) -> None:
        kind = self._type.value
        names = (f"{kind}{k}" if k > 1 else kind for k in count(1))
        name = next(name for name in names if name not in self._sensors)
        sensor = default_sensor(kind, _ORIGIN, inf)
        is_raised = sensor.placement != "origin"
        pos = self._agent.model.mount(sensor.placement, 0.0) if is_raised else _ORIGIN
        self._apply(_sensor_keys(name, kind, tuple(round(metres, 2) for metres in pos)))

    def _apply(self, *new_sensors: Keys) -> None:
        keys = deepcopy(self._context.draft.listed(AGENTS)[self._agent.name])
        vehicle = keys["vehicle"]
        keys |= {key: choice.value for key, choice in self._choices.items()}
        if self._blueprint.value not in (_AS_IT_IS, vehicle.get("blueprint")):
            vehicle |= {"blueprint": self._blueprint.value, "parts": {}}
        chosen = {slot: box.value for slot, box in self._parts.items() if box.value != _AS_IT_IS}
        parts = vehicle.get("parts", {}) | chosen
        if "tire" in chosen:
            parts = {slot: part for slot, part in parts.items() if not slot.startswith("tire_")}
        if self._parts:
            vehicle["parts"] = parts
        vehicle["sensors"] = [
            sensor | {"mount": {"pos": list(pos.value), "rpy": list(rpy.value)}}
            for sensor, pos, rpy in self._sensors.values()
        ] + list(new_sensors)
        self._context.draft.put(AGENTS, keys)


def _sensor_keys(name: str, kind: str, pos: tuple[float, ...]) -> Keys:
    return {"id": name, "type": kind, "mount": {"pos": list(pos), "rpy": [0.0, 0.0, 0.0]}}
