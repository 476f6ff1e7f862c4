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


def lies_among_experiments(document: SourceValue) -> bool:
    """Whether its folder makes it an experiment, which may leave every key to its default."""
    return bool(document.file and document.file.parent.name in ("experiments", "maneuvers"))


def as_scene(
    document: SourceValue, finder: Finder, report: Report, *, always: bool = False
) -> SourceValue:
    """The keys of an experiment as a scene's. With `always`, any map without agents is one."""
    keys = document.items()
    has_own_keys = keys.keys() & (ExperimentFile.model_fields.keys() - {"dt"})
    is_experiment = always or has_own_keys or lies_among_experiments(document)
    if keys.keys() & {*AGENT_LISTS, "factory"} or not is_experiment:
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
    # `sensors` is a list, a file that has such a list, or else a noise file, as in a scene.
    suite = keys.get("sensors")
    listed = finder.load(suite, "sensors").get("sensors") if suite and not suite.is_list else suite
    if listed:
        vehicle["sensors"] = listed
        del keys["sensors"]
    agent = {"id": source_value_of(0), "name": made("ego"), "vehicle": made(vehicle)}
    sim = keys["sim"].items() if "sim" in keys else {}
    sim |= {new: keys.pop(old) for old, new in (("duration", "t_end"), ("dt", "dt")) if old in keys}
    if (end := sim.setdefault("t_end", made(_DURATION_S))).value == 0:
        raise end.error("expected a duration above 0, found 0")
    keys.setdefault("run", made({"mode": made("api")}))
    return made(keys | {"sim": made(sim), "agents": made([made(agent)])})
