"""Reads the agents of a scene, whichever of the three forms lists them."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from operator import attrgetter
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from vdsim_ros.core.limits import MAX_AGENTS
from vdsim_ros.core.names import NAME_RULE, body_frames, is_valid_name
from vdsim_ros.formats.schema import read_schema
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.agents.amr import LEVEL as AMR_LEVEL
from vdsim_ros.scene.agents.amr import Amr, read_amr, read_goal
from vdsim_ros.scene.agents.mounts import default_position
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
from vdsim_ros.scene.driving.target_speed import check_target_speed
from vdsim_ros.scene.files.finder import Finder, is_file
from vdsim_ros.scene.keys import (
    FleetAgent,
    NestedAgent,
    SceneFile,
    Spawn,
    VehicleKeys,
    WorldAgent,
)
from vdsim_ros.scene.model import Agent, Kit, Scene, agent_label
from vdsim_ros.scene.unused_keys import note_agent_keys
from vdsim_ros.scene.vdsim.vehicle import SPRUNG_LEVELS, TIRE_SLOTS, Vehicle, VehicleResolver

if TYPE_CHECKING:
    from vdsim_ros.sensors.sensor_type import SensorType
    from vdsim_ros.topics.profiles.base import Profile

# In order of precedence.
_SCHEMAS: dict[str, type[WorldAgent | NestedAgent | FleetAgent]] = {
    "vehicles": WorldAgent,
    "agents": NestedAgent,
    "fleet": FleetAgent,
}


_Finish = Callable[[Agent], Agent]


def _as_it_is(agent: Agent) -> Agent:
    return agent


def read_added_agent(
    entry: SourceValue, scene: Scene, report: Report, replacing: Agent | None = None
) -> Agent:
    """An entry of `agents:`, or of `fleet:` if it has a `blueprint`. Raises SceneError."""
    reader = AgentReader(scene.keys, 1 / scene.timing.dt, Finder(scene.file), report, scene.kit)
    others = filter(attrgetter("ros"), scene.agents) if entry.get("ros") else ()
    shared = {a.profile.name for a in others if not (replacing and a.name == replacing.name)}
    schema = FleetAgent if entry.get("blueprint") else NestedAgent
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
        schema: type[WorldAgent | NestedAgent | FleetAgent],
        shared_profiles: Collection[str],
        finish: _Finish = _as_it_is,
    ) -> Agent:
        """`shared_profiles` names the profiles that other agents have too."""
        keys = read_schema(schema, entry, self._report)
        agent_id = index if keys.id is None else keys.id
        if keys.name is not None and not is_valid_name(keys.name):
            raise entry.value["name"].error(f"expected {NAME_RULE}; found '{keys.name}'")
        if isinstance(keys, NestedAgent):
            vehicle: VehicleKeys | WorldAgent = keys.vehicle
            spawn, holder = keys.spawn, entry.get("vehicle")
        else:
            vehicle, holder = keys, entry
            spawn = Spawn(
                x=keys.x0, y=keys.y0, z=keys.z0, yaw=keys.yaw0, vx=keys.vx0, drop=keys.drop0
            )
        ros = read_profile(keys.ros, self._report) if keys.ros else None
        profile = ros or default_profile()
        level = (keys.level or self._scene.level).replace("L0", "K")
        amr = self._amr(vehicle, holder) if isinstance(vehicle, VehicleKeys) and holder else None
        model = amr or self._vehicle(vehicle, level, profile)
        level = AMR_LEVEL if amr else level
        suite = self._suite(holder, model, level, profile)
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
            level=level,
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
        )
        if ros:
            is_alone = ros.name.lower() not in shared_profiles
            agent = replace(agent, ros=ros.resolved(agent, is_alone=is_alone))
        agent = finish(agent)
        if amr:
            self._check_amr_keys(agent)
            return agent
        for place, key in ((entry, "goals"), (holder, "payload_kg"), (holder, "payload")):
            if place and place.get(key):
                raise place.error_at(key, "is for an AMR, such as 'blueprint: amr.standard'")
        check_target_speed(agent, self._report)
        note_agent_keys(agent, self._report)
        return agent

    def _suite(
        self, holder: SourceValue | None, model: Vehicle | Amr, level: str, profile: "Profile"
    ) -> Suite:
        """The sensors that it declares, or else those of its kind and profile."""
        # Taken from the map itself, because an empty `sensors:` is an error and not a default.
        block = holder.value.get("sensors") if holder else None
        calibration = holder.get("calibration") if holder else None
        frames = body_frames(profile.root_frame, is_sprung=level in SPRUNG_LEVELS)
        carrier = Carrier(frames, partial(default_position, model))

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
            sensors = self._default_sensors(model, carrier)
            if entries := profile.default_sensors(self._rate):
                own = suite_of(source_value_of(entries, "the profile's sensors")).sensors
                sensors = tuple({sensor.name: sensor for sensor in sensors + own}.values())
        return Suite(sensors, noise)

    def _default_sensors(self, model: Vehicle | Amr, carrier: Carrier) -> tuple["SensorType", ...]:
        if isinstance(model, Amr):
            cg = model.params.cg
            places = {"imu": cg, "gnss": cg, "lidar": carrier.position("plane", 0.0)}
        else:
            cg = (model.params.cg_to_rear, 0.0, model.params.cg_height)
            places = {"imu": cg, "gnss": cg}
        return tuple(default_sensor(name, pos, self._rate) for name, pos in places.items())

    def _amr(self, keys: VehicleKeys, holder: SourceValue) -> Amr | None:
        swaps = keys.parts.items() if keys.parts else {}
        merged = keys.blueprint and self._vehicles.amr_keys(keys.blueprint, swaps, keys.overrides)
        return read_amr(merged, holder, self._report) if merged else None

    def _check_amr_keys(self, agent: Agent) -> None:
        entry = agent.entry
        if agent.route:
            raise entry.error_at("path", "an AMR finds its own way; give it 'goals'")
        if agent.speed is not None and agent.speed <= 0:
            raise entry.error_at("speed", f"expected a speed above 0, found {agent.speed:g}")
        for key in (
            "level",
            "path_lookahead",
            "spawn.z",
            "spawn.drop",
            "z0",
            "drop0",
            "vehicle_info",
            "vehicle.vehicle_info",
        ):
            self._report.no_effect(entry.at(key), "on an AMR")
        for key in () if agent.internal else ("goals", "speed"):
            self._report.no_effect(entry.get(key), "without 'control: internal'", warn=True)
        if agent.internal and not any(sensor.ray_pattern for sensor in agent.sensors):
            self._report.warn(entry, "it has no lidar or camera, so it will stand")

    def _vehicle(self, keys: VehicleKeys | WorldAgent, level: str, profile: "Profile") -> Vehicle:
        given = self._kit.vehicle_info if profile.calibration else None
        fitting = (level, given or getattr(keys, "vehicle_info", None), profile.actuator)
        swaps = {"tire": self._preset(self._scene.tire)} if self._scene.tire else {}
        if isinstance(keys, WorldAgent):
            tires = swaps | {s: getattr(keys, s) for s in TIRE_SLOTS if getattr(keys, s)}
            axles = {"front_chassis": keys.front_susp, "rear_chassis": keys.rear_susp}
            linkages = {
                slot: self._finder.hardpoints(file)
                for slot, file in axles.items()
                if file and file.value
            }
            return self._vehicles.resolve(keys.vehicle, tires | linkages, keys.overrides, *fitting)
        swaps |= keys.parts.items() if keys.parts else {}
        blueprint = keys.blueprint or SourceValue("sedan", text="sedan")
        if self._scene.vehicle and not keys.blueprint:
            blueprint = self._preset(self._scene.vehicle)
        return self._vehicles.resolve(blueprint, swaps, keys.overrides, *fitting)

    def _preset(self, reference: SourceValue) -> SourceValue:
        """The top-level `vehicle` and `tire` name a preset by the stem of a file name."""
        if not reference.text.endswith((".yaml", ".yml")):
            return reference
        if any(map(is_file, self._finder.candidates(reference))):
            return reference
        stem = PurePosixPath(reference.text).stem
        return SourceValue(stem, reference.key, reference.file, reference.line, stem)
