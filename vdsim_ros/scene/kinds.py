"""Tells from its keys what kind of file a YAML map is."""

from vdsim_ros.scene.actuators import Actuators
from vdsim_ros.scene.amr import AmrParams
from vdsim_ros.scene.arms import ArmModel
from vdsim_ros.scene.catalog import Manifest
from vdsim_ros.scene.comms import CommsFile
from vdsim_ros.scene.entry import Entry, is_remark
from vdsim_ros.scene.experiments import AGENT_LISTS
from vdsim_ros.scene.form import Form
from vdsim_ros.scene.hardpoints import Hardpoints
from vdsim_ros.scene.layout import FleetAgent, NestedAgent, SceneFile, Solver
from vdsim_ros.scene.line import Line
from vdsim_ros.scene.maps import MapFile, RoadFile
from vdsim_ros.scene.obstacles import ObstacleEntry
from vdsim_ros.scene.other_programs import foreign_kind
from vdsim_ros.scene.paths import PathFile
from vdsim_ros.scene.sensors import NoiseModel
from vdsim_ros.scene.tires import TireParams
from vdsim_ros.scene.vehicle import Blueprint, Part, VehicleFile

SCENE = "scene"
_OF_EXPERIMENTS = {"duration", "kinematics", "overrides", "dt", "initial_vx", "controls"}
# Of kinds that know equally many of a file's keys, the first wins.
_FORMS: dict[str, tuple[type[Form], ...]] = {
    "blueprint": (Blueprint,),
    SCENE: (SceneFile,),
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
# These say nothing by themselves.
_COMMON = {"id", "name", "label", "version", "level", "type", "seed", "mu"}


def kind_of(document: Entry) -> str:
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
    known = {kind: keys & _keys_of(kind) for kind in _FORMS}
    if (parts := document.get("parts")) and parts.is_list:
        del known["blueprint"]
    # An experiment may leave all to its defaults.
    if not parts and document.file and document.file.parent.name in ("experiments", "maneuvers"):
        del known["blueprint"]
    telling = [kind for kind in known if known[kind] - _COMMON]
    return max(telling, key=lambda kind: len(known[kind]), default=SCENE)


def _keys_of(kind: str) -> set[str]:
    keys = {
        field.alias or name for form in _FORMS[kind] for name, field in form.model_fields.items()
    }
    return keys | _OF_EXPERIMENTS if kind == SCENE else keys
