"""Tells from its keys what kind of file a YAML map is."""

from vdsim_ros.formats.schema import Schema, key_names
from vdsim_ros.formats.source_value import SourceValue, is_remark
from vdsim_ros.scene.agents.amr import AmrParams
from vdsim_ros.scene.agents.sensors import NoiseModel
from vdsim_ros.scene.driving.paths import PathFile
from vdsim_ros.scene.factory.arms import ArmModel
from vdsim_ros.scene.factory.line import Line
from vdsim_ros.scene.files.catalog import Manifest
from vdsim_ros.scene.files.other_programs import foreign_kind
from vdsim_ros.scene.keys import FleetAgent, NestedAgent, SceneFile, Solver
from vdsim_ros.scene.vdsim.actuators import Actuators
from vdsim_ros.scene.vdsim.comms import CommsFile
from vdsim_ros.scene.vdsim.experiments import AGENT_LISTS, ExperimentFile, lies_among_experiments
from vdsim_ros.scene.vdsim.hardpoints import Hardpoints
from vdsim_ros.scene.vdsim.tires import TireParams
from vdsim_ros.scene.vdsim.vehicle import Blueprint, Part, VehicleFile
from vdsim_ros.scene.world.maps import MapFile, RoadFile
from vdsim_ros.scene.world.obstacles import ObstacleEntry

SCENE = "scene"
# Of kinds that know equally many of a file's keys, the first wins.
_SCHEMAS: dict[str, tuple[type[Schema], ...]] = {
    "blueprint": (Blueprint,),
    SCENE: (SceneFile, ExperimentFile),
    "part": (Part,),
    "vehicle": (VehicleFile,),
    "AMR": (AmrParams,),
    "tire": (TireParams,),
    "noise model": (NoiseModel,),
    "actuator": (Actuators,),
    "linkage": (Hardpoints,),
    "arm": (ArmModel,),
    "road": (RoadFile,),
    "map": (MapFile,),
    "path": (PathFile,),
    "comms": (CommsFile,),
    "solver": (Solver,),
    "catalog manifest": (Manifest,),
    "production line": (Line,),
    "agent": (NestedAgent, FleetAgent),
    "obstacle": (ObstacleEntry,),
}
# Keys that tell no kind by themselves.
_COMMON = {"id", "name", "label", "version", "level", "type", "seed", "mu"}


def kind_of(document: SourceValue) -> str:
    """The kind that knows most of its keys, so that a misspelt one changes nothing."""
    keys = {key for key in (document.value if document.is_map else ()) if not is_remark(key)}
    if not keys or keys & {*AGENT_LISTS, "factory", "maneuver"}:
        return SCENE
    if kind := foreign_kind(document):
        return kind
    if any(node.get("ros__parameters") for node in document.value.values()):
        raise document.error("is a ROS parameter file, which is for a node and not for a scene")
    if keys - _COMMON == {"sensors"} and document.value["sensors"].is_list:
        return "agent"
    known = {kind: keys & set(key_names(*schemas)) for kind, schemas in _SCHEMAS.items()}
    parts = document.get("parts")
    if (parts and parts.is_list) or (not parts and lies_among_experiments(document)):
        del known["blueprint"]
    telling = [kind for kind in known if known[kind] - _COMMON]
    return max(telling, key=lambda kind: len(known[kind]), default=SCENE)
