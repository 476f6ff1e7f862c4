"""The stock launch files of Autoware and Nav2 that ours include, with their arguments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import yaml

from vdsim_ros.core.errors import RunError, SceneError
from vdsim_ros.core.resources import cached_file
from vdsim_ros.ros.launcher.autoware_files import VEHICLE_FILE, model_files, whole_path
from vdsim_ros.ros.launcher.nav2_params import fitted_params, users_params
from vdsim_ros.ros.options import ARGUMENTS, Options, parse_options
from vdsim_ros.ros.packages import install_hint, package_share
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.topics.naming import map_topics, topic_name

# By our localisation, what Autoware's simulator component calls it.
_SIM_MODES = {"ground_truth": "api", "external": "pose_twist_estimator"}


@dataclass(frozen=True)
class Include:
    """Those of one `group` share their arguments' scope."""

    file: str
    arguments: dict[str, str]
    group: str = ""


Stack = Callable[[Scene, Options], list[Include]]


def read_launch_arguments(name: str, words: list[str]) -> tuple[Options, Stack | None]:
    """Those of `<name>.launch.py`. The rest are for the included files. Raises SceneError."""
    passed_on = dict(word.split(":=", 1) for word in words)
    options = parse_options({key: passed_on.pop(key) for key in ARGUMENTS if key in passed_on})
    ours: Stack
    if name == "autoware":
        # Autoware starts an rviz of its own.
        options, ours = replace(options, rviz=False), partial(autoware_includes, rviz=options.rviz)
    elif name == "nav2":
        ours = partial(nav2_includes, params_file=passed_on.pop("params_file", ""))
    else:
        return options, None
    return options, partial(_as_defaults, ours, passed_on)


def _as_defaults(
    ours: Stack, users: dict[str, str], scene: Scene, options: Options
) -> list[Include]:
    """An include's arguments would otherwise overwrite those of the command line."""
    return [
        replace(include, arguments={k: users.get(k, v) for k, v in include.arguments.items()})
        for include in ours(scene, options)
    ]


def _share(package: str, cure: str) -> Path:
    if not (share := package_share(package)):
        raise RunError(f"the package {package} is missing; {cure}")
    return share


def _driven(scene: Scene, profile: str) -> list[Agent]:
    if agents := [a for a in scene.agents if a.profile == profile and not a.internal]:
        return agents
    raise SceneError(f"no external agent has 'ros: {{profile: {profile}}}'", str(scene.file))


def autoware_includes(scene: Scene, options: Options, *, rviz: bool) -> list[Include]:
    """As its planning simulation starts, without the built-in car and on simulation time."""
    car = _driven(scene, "autoware")[0]
    if not options.map_path:
        raise SceneError("missing; name the folder of a Lanelet2 map", key="map_path")
    share = _share("autoware_launch", "source your Autoware workspace")
    models = {key: str(getattr(options, key)) for key in ("vehicle_model", "sensor_model")}
    for key, model in models.items():
        if not package_share(f"{model}_description"):
            raise SceneError(f"Autoware needs a package, and has no {model}_description", key=key)
    common = {"map_path": str(whole_path(options.map_path)), **models}
    common |= {"use_sim_time": "true", "rviz": str(rviz).lower()}
    if car.localization == "none":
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
        "localization_sim_mode": _SIM_MODES[car.localization],
        "perception/enable_detection_failure": "true",
        "perception/enable_object_recognition": "true",
        "perception/enable_traffic_light": "false",
        "perception/use_base_link_z": "true",
        "sensing/visible_range": "300.0",
        "vehicle_model": models["vehicle_model"],
        "initial_engage_state": "true",
        "vehicle_info_param_file": str(
            model_files("vehicle_model", models["vehicle_model"], VEHICLE_FILE)[0]
        ),
        "raw_vehicle_cmd_converter_param_path": str(share / converter),
    }
    return [
        Include(str(share / "launch/autoware.launch.xml"), stack),
        Include(str(share / "launch/components/tier4_simulator_component.launch.xml"), simulator),
    ]


def nav2_includes(scene: Scene, _options: Options, *, params_file: str) -> list[Include]:
    """A bringup for each robot, with its localisation unless it has the ground truth."""
    robots = _driven(scene, "nav2")
    share = _share("nav2_bringup", install_hint("nav2_bringup"))
    includes = []
    for robot in robots:
        if params_file:
            params = users_params(robot, whole_path(params_file))
        else:
            params = fitted_params(robot, share / "params/nav2_params.yaml")
        is_localised = robot.localization != "ground_truth"
        arguments = {
            "namespace": robot.namespace[1:],
            "use_namespace": str(bool(robot.namespace)),
            "use_sim_time": "True",
            "use_localization": str(is_localised),
            "params_file": _written("nav2.yaml", params),
        }
        if is_localised:
            if not scene.occupancy_map or topic_name(robot, "map") in map_topics(scene):
                raise robot.error("AMCL needs an occupancy_map, left to Nav2's own map server")
            arguments["map"] = _written("map.yaml", yaml.safe_dump(scene.occupancy_map.keys))
        includes.append(Include(str(share / "launch/bringup_launch.py"), arguments, robot.name))
    return includes


def _written(name: str, text: str) -> str:
    if not (file := cached_file(name, text)):
        raise RunError(f"{name} cannot be written; set XDG_CACHE_HOME to a writable folder")
    return str(file)
