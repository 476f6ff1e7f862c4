"""VDSim's experiment and maneuver files, rewritten as the scenes that they stand for."""

from typing import Annotated, Any

from vdsim_ros.formats.schema import Number, OneOf, Positive, Schema, key
from vdsim_ros.formats.source_value import Report, SourceValue, source_value_of
from vdsim_ros.scene.driving.maneuvers import ControlRow, Maneuver, MuRow
from vdsim_ros.scene.files.finder import Finder
from vdsim_ros.scene.keys import SceneFile, is_plugin_system

AGENT_LISTS = ("vehicles", "agents", "fleet")
_TABLE_KEYS = ("initial_vx", "controls", "interpolation", "mu_profile")
_DURATION_S = 10.0


class ExperimentFile(Schema):
    """One car in a test, or under a table of inputs. It takes a scene's top-level keys too.

    Its `vehicle` is `sedan` by default, and its `tire` is the vehicle's own.
    """

    maneuver: str | Maneuver | None = key(None, "", "The test that drives the car.")
    duration: Positive = key(_DURATION_S, "s", "The run's length, as `sim.t_end`.")
    kinematics: dict[str, str] | None = key(None, "", "Hardpoint files, as `front` and `rear`.")
    overrides: dict[str, Any] | None = key(None, "", "Parameters that win over the vehicle's.")
    initial_vx: Number = key(0.0, "m/s", "A table's speed at the start.")
    controls: tuple[ControlRow, ...] = key((), "", "A table's inputs, by rising time.")
    interpolation: Annotated[str, OneOf("zoh", "linear")] = key("zoh", "", "As in a maneuver.")
    mu_profile: tuple[MuRow, ...] = key((), "", "A table's road friction, by rising time.")
    dt: Positive | None = key(None, "s", "The step, as `sim.dt`.")


def as_scene(
    document: SourceValue, finder: Finder, report: Report, *, always: bool = False
) -> SourceValue:
    """The keys of an experiment as a scene's. With `always`, any map without agents is one."""
    keys = document.items()
    is_filed = bool(document.file and document.file.parent.name in ("experiments", "maneuvers"))
    is_known = keys.keys() & (ExperimentFile.model_fields.keys() - {"dt"})
    if keys.keys() & {*AGENT_LISTS, "factory"} or not (always or is_filed or is_known):
        return document
    own = [*ExperimentFile.model_fields, *SceneFile.model_fields, *filter(is_plugin_system, keys)]
    made = document.holding
    keys = report.known(made(keys), [name for name in own if name not in AGENT_LISTS])
    if table := {key: keys.pop(key) for key in _TABLE_KEYS if key in keys}:
        table = {key.replace("initial_vx", "v"): entry for key, entry in table.items()}
        keys["maneuver"] = made(table | {"type": made("table")})
    keys.setdefault("maneuver", made({}))
    parts = {"tire": keys.pop("tire")} if "tire" in keys else {}
    if kinematics := keys.pop("kinematics", None):
        files = report.known(kinematics, ("front", "rear"))
        parts |= {f"{axle}_chassis": finder.hardpoints(file) for axle, file in files.items()}
    vehicle = {"blueprint": keys.pop("vehicle", made("sedan")), "parts": made(parts)}
    vehicle |= {"overrides": keys.pop("overrides")} if "overrides" in keys else {}
    if (suite := keys.get("sensors")) and (listed := _sensor_list(suite, finder)):
        vehicle["sensors"] = listed
        del keys["sensors"]
    agent = {"id": source_value_of(0), "name": made("ego"), "vehicle": made(vehicle)}
    sim = keys["sim"].items() if "sim" in keys else {}
    sim |= {new: keys.pop(old) for old, new in (("duration", "t_end"), ("dt", "dt")) if old in keys}
    if (end := sim.setdefault("t_end", made(_DURATION_S))).value == 0:
        raise end.error("expected a duration above 0, found 0")
    keys.setdefault("run", made({"mode": made("api")}))
    return made(keys | {"sim": made(sim), "agents": made([made(agent)])})


def _sensor_list(suite: SourceValue, finder: Finder) -> SourceValue | None:
    """An experiment's `sensors` is a noise file, or a file that lists sensors, or that list."""
    return suite if suite.is_list else finder.load(suite, "sensors").get("sensors")
