"""`vdsim-ros check`."""

import json
import logging
from pathlib import Path
from typing import Any

from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.resources import config_dir
from vdsim_ros.scene.comms import Comms, read_comms
from vdsim_ros.scene.entry import Report
from vdsim_ros.scene.export import comms_to_dict, scene_to_dict
from vdsim_ros.scene.finder import find_scene, is_file, shipped_names
from vdsim_ros.scene.form import not_supported
from vdsim_ros.scene.loader import load_scene
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.yaml_file import read_yaml
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.topics.naming import check_names, frame_name, sensor_leaves, topic_name

log = logging.getLogger(__name__)


def check_file(name: str, *, as_json: bool, strict: bool) -> None:
    """Raises SceneError for a bad file. Warnings go to stderr."""
    is_shipped_comms = name in shipped_names("comms") and not is_file(Path(name))
    path = config_dir() / "comms" / f"{name}.yaml" if is_shipped_comms else find_scene(name)
    document = read_yaml(path)
    keys = set(document.value) if document.is_map else set()
    scene = comms = None
    if keys & {"runs", "sweep"}:
        raise document.error(not_supported("campaigns"))
    if "channels" in keys and not keys & {"agents", "fleet", "vehicles"}:
        report = Report(strict)
        comms = read_comms(document, None, report)
        warnings = report.warnings
        resolved: dict[str, Any] = {"kind": "comms", "comms": comms and _as_written(comms)}
    else:
        scene = load_scene(path, strict=strict)
        check_names(scene)
        comms, warnings = scene.comms, [*scene.warnings, *check_physics(scene)]
        resolved = {"kind": "scene", "files": _files(scene), "scene": scene_to_dict(scene)}
    for warning in warnings:
        log.warning("%s", warning)
    if as_json:
        print(json.dumps({"file": str(path), "warnings": warnings, **resolved}, indent=1))
        return
    if scene:
        _print_scene(scene)
    _print_comms(comms)
    count = f", with {len(warnings)} warning{'s' * (len(warnings) > 1)}" if warnings else ""
    print(f"{path} is valid{count}")


def _as_written(comms: Comms) -> dict[str, Any]:
    """Without a scene, a source cannot be resolved to an id."""
    data = comms_to_dict(comms)
    for channel, sender in zip(data["channels"], comms.senders, strict=False):
        channel["source"] = sender.source
    return data


def _files(scene: Scene) -> list[dict[str, str]]:
    pairs = dict.fromkeys((found.reference.text, str(found.path)) for found in scene.found)
    return [{"reference": reference, "file": file} for reference, file in pairs]


def _print_scene(scene: Scene) -> None:
    timing, ground, origin = scene.timing, scene.ground, scene.origin
    substeps = (
        f"{timing.substeps} {timing.integrator} substeps of {timing.dt / timing.substeps:g} s"
    )
    split = f", {ground.mu_right:g} where y < {ground.mu_boundary:g}" * (
        ground.mu_right != ground.mu
    )
    timeout = "default" if timing.cmd_timeout is None else f"{timing.cmd_timeout:g} s"
    settings = {
        "step": f"{timing.dt:g} s in {substeps}",
        "t_end": f"{timing.t_end:g} s" if timing.t_end else "none",
        "time_scale": f"{timing.time_scale:g}",
        "cmd_timeout": timeout,
        "mode": scene.mode,
        "seed": str(scene.seed),
        "road": f"mu {ground.mu:g}{split}, grade {ground.grade:g}, bank {ground.bank:g}",
        "origin": f"lat {origin.lat:.9g}, lon {origin.lon:.9g}, alt {origin.alt:g} m",
    }
    print_table(["scene", scene.id], settings.items())
    headers = [
        "id",
        "name",
        "level",
        "mass [kg]",
        "wheelbase [m]",
        "spawn x, y, yaw, vx",
        "control",
    ]
    print_table(headers, map(_agent_row, scene.agents))
    sensors = [
        (
            agent.name,
            sensor.id,
            sensor.type,
            f"{sensor.rate:.6g}",
            frame_name(agent, sensor.name),
            " ".join(topic_name(agent, f"{sensor.name}/{leaf}") for leaf in sensor_leaves(sensor))
            or "none; only the frame",
        )
        for agent in scene.agents
        for sensor in agent.sensors
    ]
    print_table(["agent", "sensor", "type", "rate [Hz]", "frame", "topics"], sensors)
    if scene.found:
        print_table(["reference", "file"], (list(pair.values()) for pair in _files(scene)))


def _agent_row(agent: Agent) -> list[str]:
    car, spawn = agent.vehicle.params, agent.spawn
    control = "internal" if agent.internal else "external"
    if agent.route:
        control += f", path of {len(agent.route.points)} points"
    pose = ", ".join(f"{value:g}" for value in (spawn.x, spawn.y, spawn.yaw, spawn.vx))
    return [
        str(agent.id),
        agent.name,
        agent.level,
        f"{car.mass:g}",
        f"{car.wheelbase:g}",
        pose,
        control,
    ]


def _print_comms(comms: Comms | None) -> None:
    if comms is None:
        print("UDP: no channels, so single-port mode\n")
        return
    rows = [
        ("in", "vds1_cmd", f"{listen.ip or 'port '}{':' * bool(listen.ip)}{listen.port}")
        for listen in comms.listeners
    ]
    for sender in comms.senders:
        places = ", ".join(f"{ip}:{port}" for ip, port in sender.destinations)
        rows.append((sender.source, sender.template, places))
    print_table(["channel", "template", "address"], rows)
