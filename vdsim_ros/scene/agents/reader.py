"""Reads the agents of a scene, whichever of the three forms lists them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from vdsim_ros.core.kinds import AGENT_MODELS, SYSTEMS
from vdsim_ros.core.limits import MAX_AGENTS
from vdsim_ros.core.names import NAME_RULE, body_frames, is_valid_name
from vdsim_ros.core.state import WHEELS
from vdsim_ros.formats.schema import key_names, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.amr import read_goal
from vdsim_ros.scene.agents.profiles import default_profile, mounted_by_kit, read_profile
from vdsim_ros.scene.agents.sensors import (
    Carrier,
    NoiseModel,
    Suite,
    default_sensor,
    read_noise_file,
    read_suite,
)
from vdsim_ros.scene.driving.courses import maneuvering
from vdsim_ros.scene.driving.paths import PathReader
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.keys import (
    FleetAgent,
    NestedAgent,
    SceneFile,
    Spawn,
    VehicleKeys,
    WorldAgent,
)
from vdsim_ros.scene.model import Agent, Kit, Scene, agent_label
from vdsim_ros.scene.vdsim.vehicle import VehicleResolver

if TYPE_CHECKING:
    from vdsim_ros.agents.agent_model import AgentModel
    from vdsim_ros.topics.profiles.base import Profile

_EntrySchema = type[WorldAgent | NestedAgent | FleetAgent]
# In order of precedence.
_SCHEMAS: dict[str, _EntrySchema] = {
    "vehicles": WorldAgent,
    "agents": NestedAgent,
    "fleet": FleetAgent,
}
# The keys of a vehicle from the catalog, which a model with keys of its own does not have.
_CATALOG_KEYS = ("blueprint", "parts", "payload_kg", "payload", "vehicle_info")
_Finish = Callable[[Agent], Agent]


class ModelSource(NamedTuple):
    """What a model is read from. `holder` is the map that has its keys, and `keys` that as read."""

    holder: SourceValue
    keys: Any  # VehicleKeys, or a WorldAgent
    level: str
    profile: "Profile"
    scene: SceneFile
    kit: Kit
    vehicles: VehicleResolver
    finder: Finder
    report: Report

    @property
    def parts(self) -> dict[str, SourceValue]:
        """By slot, the parts that replace the blueprint's."""
        return parts.items() if (parts := self.holder.get("parts")) else {}


def _as_it_is(agent: Agent) -> Agent:
    return agent


def read_added_agent(
    entry: SourceValue, scene: Scene, report: Report, replacing: Agent | None = None
) -> Agent:
    """An entry of `agents:`, or of `fleet:` if it says what it is. Raises SceneError."""
    reader = AgentReader(scene.keys, 1 / scene.timing.dt, Finder(scene.file), report, scene.kit)
    others = filter(attrgetter("ros"), scene.agents) if entry.get("ros") else ()
    shared = {a.profile.name for a in others if not (replacing and a.name == replacing.name)}
    schema = FleetAgent if entry.get("blueprint") or entry.get("model") else NestedAgent
    agent = reader.read(entry, 0, schema, shared)
    # A maneuver is a key of the scene, so no entry of `agents:` has it.
    if replacing and replacing.maneuver:
        keys = source_value_of(replacing.maneuver.written(), "maneuver")
        driven = maneuvering(agent, keys, scene.driving_line, scene.ground.mu, Report())
        agent = replace(driven, internal=agent.internal)
    for problem in scene.comms.warnings_for(agent) if scene.comms else ():
        report.warn(entry, f"{agent.name} {problem}")
    return agent


class AgentReader:
    """Resolves each agent against the scene's defaults."""

    def __init__(
        self, scene: SceneFile, rate: float, finder: Finder, report: Report, kit: Kit
    ) -> None:
        self._scene = scene
        self._kit = kit
        self._rate = rate
        self._finder = finder
        self._report = report
        self._vehicles = VehicleResolver(finder, report)
        self._paths = PathReader(finder, report)
        self._noise = (
            read_noise_file(scene.sensors, finder, report) if scene.sensors else NoiseModel()
        )

    def read_all(
        self, document: SourceValue, finish_first: _Finish = _as_it_is
    ) -> tuple[Agent, ...]:
        """`finish_first` hands the first agent to a maneuver or a controller."""
        lists = [key for key in _SCHEMAS if (entry := document.get(key)) and entry.elements()]
        if not lists and self._scene.factory:
            return ()
        if not lists:
            raise document.error("the scene has no agents; list them under 'agents:' or 'fleet:'")
        for key in lists[1:]:
            self._report.warn(document.value[key], f"ignored, because the scene has '{lists[0]}:'")
        agents = []
        taken: dict[int | str, Agent] = {}
        entries = document.value[lists[0]].elements(MAX_AGENTS)
        profiles = Counter(key.text.lower() for e in entries if (key := e.at("ros.profile")))
        shared = {name for name, count in profiles.items() if count > 1}
        for index, entry in enumerate(entries):
            written_id, name = (entry.get(key) for key in ("id", "name"))
            label = agent_label(written_id.text if written_id else index, name and name.text)
            with self._report.about(label):
                finish = _as_it_is if index else finish_first
                agent = self.read(entry, index, _SCHEMAS[lists[0]], shared, finish)
                for key, value in (("id", agent.id), ("name", agent.name)):
                    if (other := taken.setdefault(value, agent)) is not agent:
                        problem = f"repeated agent {key} '{value}'; {other.entry.key} has it too"
                        raise (entry.get(key) or entry).error(problem)
            agents.append(agent)
        return tuple(agents)

    def read(
        self,
        entry: SourceValue,
        index: int,
        schema: _EntrySchema,
        shared_profiles: Collection[str],
        finish: _Finish = _as_it_is,
    ) -> Agent:
        """`shared_profiles` names the profiles that other agents have too."""
        keys = read_schema(schema, self._without_models_keys(entry, schema), self._report)
        agent_id = index if keys.id is None else keys.id
        if keys.name is not None and not is_valid_name(keys.name):
            raise entry.value["name"].error(f"expected {NAME_RULE}; found '{keys.name}'")
        if isinstance(keys, NestedAgent):
            vehicle: VehicleKeys | WorldAgent = keys.vehicle
            spawn, holder = keys.spawn, entry.get("vehicle") or entry.holding({})
        else:
            vehicle, holder = keys, entry
            spawn = Spawn(
                x=keys.x0, y=keys.y0, z=keys.z0, yaw=keys.yaw0, vx=keys.vx0, drop=keys.drop0
            )
        ros = read_profile(keys.ros, self._report) if keys.ros else None
        profile = ros or default_profile()
        level = (keys.level or self._scene.level).replace("L0", "K")
        files = (self._scene, self._kit, self._vehicles, self._finder, self._report)
        model = _read_model(ModelSource(holder, vehicle, level, profile, *files))
        suite = self._suite(holder, model, profile)
        if keys.goals and not model.takes_goals:
            raise keys.goals.error("is for an AMR, such as 'blueprint: amr.standard'")
        noise = (
            read_noise_file(vehicle.noise, self._finder, self._report)
            if vehicle.noise
            else suite.noise
        )
        goals = (
            [read_goal(goal, self._report) for goal in keys.goals.elements()] if keys.goals else []
        )
        agent = Agent(
            id=agent_id,
            name=keys.name or f"agent{agent_id}",
            internal=keys.control == "internal",
            model=model,
            spawn=spawn,
            sensors=suite.sensors,
            noise=noise or self._noise,
            route=self._paths.read(keys.path, entry) if keys.path else None,
            lookahead=keys.path_lookahead,
            speed=keys.speed,
            goals=tuple(goals),
            repeat_goals=keys.repeat_goals,
            ros=ros,
            entry=entry,
            is_solid=(keys.collisions or self._scene.collisions) == "solid",
        )
        if ros:
            is_alone = ros.name.lower() not in shared_profiles
            agent = replace(agent, ros=ros.resolved(agent, is_alone=is_alone))
        agent = finish(agent)
        model.check_keys(agent, self._report)
        return agent

    def _without_models_keys(self, entry: SourceValue, schema: _EntrySchema) -> SourceValue:
        """Leaves out the keys that only the chosen `model` knows, since that reads them itself."""
        holder = entry.get("vehicle") if schema is NestedAgent else entry
        if schema is WorldAgent or not (holder and (choice := holder.get("model"))):
            return entry
        name = read_schema(VehicleKeys, holder.holding({"model": choice}), self._report).model
        if not (params := AGENT_MODELS[str(name)].Params):
            return entry
        names = key_names(schema if holder is entry else VehicleKeys)
        common = [key for key in names if key not in _CATALOG_KEYS]
        known = self._report.known(holder, [*common, *key_names(params)])
        rest = holder.holding({key: value for key, value in known.items() if key in common})
        return rest if holder is entry else entry.holding(entry.value | {"vehicle": rest})

    def _suite(self, holder: SourceValue, model: "AgentModel", profile: "Profile") -> Suite:
        """The sensors that it declares, or else those of its kind and profile."""
        # Taken from the map itself, because an empty `sensors:` is an error and not a default.
        block, calibration = holder.value.get("sensors"), holder.get("calibration")
        frames = body_frames(profile.root_frame, is_sprung=any(w.travels for w in model.wheels))
        carrier = Carrier(frames, model.mount)

        def suite_of(entries: SourceValue | None) -> Suite:
            if entries and not entries.is_scalar and profile.calibration:
                files = self._kit.calibration or calibration
                entries = mounted_by_kit(
                    entries, carrier, profile, files, self._finder, self._report
                )
            return (
                read_suite(entries, carrier, self._rate, self._finder, self._report)
                if entries
                else Suite((), None)
            )

        sensors, noise = suite_of(block)
        if not profile.calibration:
            self._report.no_effect(calibration, f"in the {profile.name} profile", warn=True)
        if not sensors:
            places = model.default_sensors().items()
            sensors = tuple(default_sensor(name, pos, self._rate) for name, pos in places)
            if entries := profile.default_sensors(self._rate):
                own = suite_of(source_value_of(entries, "the profile's sensors")).sensors
                sensors = tuple({sensor.name: sensor for sensor in sensors + own}.values())
        return Suite(sensors, noise)


def _read_model(source: ModelSource) -> "AgentModel":
    if not (name := getattr(source.keys, "model", None)):
        name = next(name for name in AGENT_MODELS.shipped if AGENT_MODELS[name].recognises(source))
    elif name in SYSTEMS:
        problem = f"'{name}' is a system's name too; register the model under another"
        raise source.holder.error_at("model", problem)
    model = AGENT_MODELS[name].read(name, source)
    if not model.boxes or len(model.wheels) > len(WHEELS):
        raise source.holder.error(f"{model.noun} needs at least one box, and at most four wheels")
    return model
