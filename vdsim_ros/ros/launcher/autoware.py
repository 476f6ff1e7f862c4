"""What autoware.launch.py includes, and the files behind `map_path` and the two models."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.autoware.calibration import CALIBRATION_FILES
from vdsim_ros.formats.autoware.projection import PROJECTION_FILE
from vdsim_ros.ros.launcher.stacks import Include, Stack, driven_agents, required_share, whole_path
from vdsim_ros.ros.options import Options
from vdsim_ros.ros.packages import package_share
from vdsim_ros.scene.files.finder import is_file
from vdsim_ros.scene.model import Scene

if TYPE_CHECKING:
    from vdsim_ros.topics.profiles.autoware.profile import Autoware

_VEHICLE_FILE = "vehicle_info.param.yaml"
# By our localisation, what Autoware's simulator component calls it.
_SIM_MODES = {"ground_truth": "api", "external": "pose_twist_estimator"}


def with_stack(options: Options, _passed_on: dict[str, str]) -> tuple[Options, Stack]:
    """Autoware starts an rviz of its own."""
    return replace(options, rviz=False), partial(_includes, rviz=options.rviz)


def _includes(scene: Scene, options: Options, *, rviz: bool) -> list[Include]:
    """As its planning simulation starts, without the built-in car and on simulation time."""
    localization = cast("Autoware", driven_agents(scene, "autoware")[0].profile).localization
    if not options.map_path:
        raise SceneError("missing; name the folder of a Lanelet2 map", key="map_path")
    share = required_share("autoware_launch", "source your Autoware workspace")
    models = {key: str(getattr(options, key)) for key in ("vehicle_model", "sensor_model")}
    for key, model in models.items():
        if not package_share(f"{model}_description"):
            raise SceneError(f"Autoware needs a package, and has no {model}_description", key=key)
    common = {"map_path": str(whole_path(options.map_path)), **models}
    common |= {"use_sim_time": "true", "rviz": str(rviz).lower()}
    if localization == "none":
        return [Include(str(share / "launch/e2e_simulator.launch.xml"), common)]
    off = ("sensing", "localization", "perception", "vehicle_interface", "system_monitor")
    stack = common | {f"launch_{part}": "false" for part in off}
    stack |= {"system_run_mode": "planning_simulation", "launch_dummy_diag_publisher": "true"}
    stack |= {"is_simulation": "true"}
    # There is no point cloud map to take a pose's height from.
    stack |= {f"{tool}_initial_pose_auto_fix_target": "vector_map" for tool in ("rviz", "gnss")}
    converter = "config/vehicle/raw_vehicle_cmd_converter/raw_vehicle_cmd_converter.param.yaml"
    simulator = {
        "launch_dummy_vehicle": "false",
        "launch_dummy_perception": "true",
        "launch_dummy_doors": "true",
        "launch_scenario_simulator_v2_adapter": "false",
        "scenario_simulation": "false",
        "localization_sim_mode": _SIM_MODES[localization],
        "perception/enable_detection_failure": "true",
        "perception/enable_object_recognition": "true",
        "perception/enable_traffic_light": "false",
        "perception/use_base_link_z": "true",
        "sensing/visible_range": "300.0",
        "vehicle_model": models["vehicle_model"],
        "initial_engage_state": "true",
        "vehicle_info_param_file": str(
            _model_files("vehicle_model", models["vehicle_model"], _VEHICLE_FILE)[0]
        ),
        "raw_vehicle_cmd_converter_param_path": str(share / converter),
    }
    return [
        Include(str(share / "launch/autoware.launch.xml"), stack),
        Include(str(share / "launch/components/tier4_simulator_component.launch.xml"), simulator),
    ]


def autoware_files(options: Options) -> tuple[dict[str, Any], list[str]]:
    """Arguments of `load_scene`, found as Autoware finds them, and warnings. Raises SceneError."""
    files: dict[str, Any] = {}
    warnings = []
    if options.map_path:
        if not os.path.isdir(folder := whole_path(options.map_path)):  # noqa: PTH112
            raise SceneError(f"there is no folder {folder}", key="map_path")
        if is_file(folder / PROJECTION_FILE):
            files["projection"] = folder / PROJECTION_FILE
        else:
            warnings.append(f"{folder} has no {PROJECTION_FILE}, so GNSS follows the scene's own")
    if options.vehicle_model:
        [files["vehicle_info"]] = _model_files(
            "vehicle_model", options.vehicle_model, _VEHICLE_FILE
        )
    if options.sensor_model:
        files["calibration"] = _model_files(
            "sensor_model", options.sensor_model, *CALIBRATION_FILES
        )
    return files, warnings


def ignored_models(scene: Scene, options: Options) -> list[str]:
    """Warnings for the models that were named, if no car takes them."""
    if any(agent.profile.calibration for agent in scene.agents):
        return []
    given = (name for name in ("vehicle_model", "sensor_model") if getattr(options, name))
    return [f"{name} is ignored, because no car has the autoware profile" for name in given]


def _model_files(key: str, model: str, *names: str) -> list[Path]:
    """In the package `<model>_description`, or else in the folder `model`. Raises SceneError."""
    home = package_share(f"{model}_description") if "/" not in model else None
    home = home or whole_path(model)
    for folder in (home / "config", home):
        if all(is_file(folder / name) for name in names):
            return [folder / name for name in names]
    if os.path.isdir(home):  # noqa: PTH112
        raise SceneError(f"expected {' and '.join(names)} in {home} or in its config", key=key)
    cure = "source your Autoware workspace"
    raise SceneError(f"no package {model}_description, and no folder {home}; {cure}", key=key)
