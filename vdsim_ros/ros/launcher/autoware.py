"""What autoware.launch.py includes, and the files behind `map_path` and the two models."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import yaml

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.autoware.calibration import CALIBRATION_FILES
from vdsim_ros.formats.autoware.projection import PROJECTION_FILE
from vdsim_ros.formats.files import read_text
from vdsim_ros.ros.launcher.stacks import Include, driven_agents, required_share
from vdsim_ros.ros.options import Options, whole_path
from vdsim_ros.ros.packages import package_share
from vdsim_ros.scene.files.finder import is_file
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.model import Scene

if TYPE_CHECKING:
    from vdsim_ros.topics.profiles.autoware.profile import Autoware

_MODEL_FILES = {"vehicle_model": ("vehicle_info.param.yaml",), "sensor_model": CALIBRATION_FILES}
_CONVERTER = "config/vehicle/raw_vehicle_cmd_converter/raw_vehicle_cmd_converter.param.yaml"
# By our localisation, what Autoware's simulator component calls it.
_SIM_MODES = {"ground_truth": "api", "external": "pose_twist_estimator"}


def includes(scene: Scene, options: Options, _passed_on: dict[str, str]) -> list[Include]:
    """As its planning simulation starts, without the built-in car and on simulation time."""
    localization = cast("Autoware", driven_agents(scene, "autoware")[0].profile).localization
    if not options.map_path:
        raise SceneError("missing; name the folder of a Lanelet2 map", key="map_path")
    share = required_share("autoware_launch", "source your Autoware workspace")
    models = {key: str(getattr(options, key)) for key in _MODEL_FILES}
    for key, model in models.items():
        if not package_share(f"{model}_description"):
            raise SceneError(f"Autoware needs a package, and has no {model}_description", key=key)
    common = {"map_path": str(whole_path(options.map_path)), **models}
    common |= {"use_sim_time": "true", "rviz": str(options.rviz).lower()}
    if localization == "none":
        return [Include(str(share / "launch/e2e_simulator.launch.xml"), common)]
    # This loader leaves every value as text, as launch arguments are.
    fixed = yaml.load(read_text(config_dir() / "launch/autoware.yaml"), yaml.BaseLoader)
    simulator = fixed["simulator"] | {
        "localization_sim_mode": _SIM_MODES[localization],
        "vehicle_model": models["vehicle_model"],
        "vehicle_info_param_file": str(_model_files(options, "vehicle_model")[0]),
        "raw_vehicle_cmd_converter_param_path": str(share / _CONVERTER),
    }
    return [
        Include(str(share / "launch/autoware.launch.xml"), common | fixed["autoware"]),
        Include(str(share / "launch/components/tier4_simulator_component.launch.xml"), simulator),
    ]


def load_with_files(options: Options, **arguments: Any) -> Scene:
    """The scene, with the map's projection and the models' files. Raises SceneError."""
    warnings = []
    if options.map_path:
        if not os.path.isdir(folder := whole_path(options.map_path)):  # noqa: PTH112
            raise SceneError(f"there is no folder {folder}", key="map_path")
        if is_file(folder / PROJECTION_FILE):
            arguments["projection"] = folder / PROJECTION_FILE
        else:
            warnings.append(f"{folder} has no {PROJECTION_FILE}, so GNSS follows the scene's own")
    if options.vehicle_model:
        [arguments["vehicle_info"]] = _model_files(options, "vehicle_model")
    if options.sensor_model:
        arguments["calibration"] = _model_files(options, "sensor_model")
    scene = load_scene(options.scene, **arguments)
    if not any(agent.profile.calibration for agent in scene.agents):
        given = (key for key in _MODEL_FILES if getattr(options, key))
        warnings += [f"{key} is ignored, because no car has the autoware profile" for key in given]
    return replace(scene, warnings=(*scene.warnings, *warnings))


def _model_files(options: Options, key: str) -> list[Path]:
    """In the package `<model>_description`, or else in the folder `<model>`. Raises SceneError."""
    model, names = getattr(options, key), _MODEL_FILES[key]
    home = package_share(f"{model}_description") if "/" not in model else None
    home = home or whole_path(model)
    for folder in (home / "config", home):
        if all(is_file(folder / name) for name in names):
            return [folder / name for name in names]
    if os.path.isdir(home):  # noqa: PTH112
        raise SceneError(f"expected {' and '.join(names)} in {home} or in its config", key=key)
    cure = "source your Autoware workspace"
    raise SceneError(f"no package {model}_description, and no folder {home}; {cure}", key=key)
