"""`vdsim-ros check`."""

import json
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from textwrap import fill, indent
from typing import Any

from vdsim_ros.agents.robot.model import Amr
from vdsim_ros.batch.definition.campaign import is_campaign, read_campaign
from vdsim_ros.cli.tables import print_table
from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.kinds import installed_plug_ins
from vdsim_ros.core.resources import config_dir
from vdsim_ros.formats.csv.line import is_line_csv
from vdsim_ros.formats.csv.sheet import SUFFIXES as CSV_SUFFIXES
from vdsim_ros.formats.detection import is_world, refuse_unread
from vdsim_ros.formats.source_value import Report, SourceValue, Unused, source_value_of
from vdsim_ros.formats.yaml_file import read_yaml
from vdsim_ros.scene.files.export import comms_to_dict, scene_to_dict
from vdsim_ros.scene.files.finder import Finder, find_scene, is_file, shipped_names
from vdsim_ros.scene.files.kinds import SCENE, kind_of
from vdsim_ros.scene.files.plugin_source import check_source
from vdsim_ros.scene.loader import load_scene, resolve_scene
from vdsim_ros.scene.model import Agent, Scene
from vdsim_ros.scene.vdsim.comms import RECEIVING, Comms, read_comms
from vdsim_ros.scene.world.ground import Ground
from vdsim_ros.sim.checks import check_physics
from vdsim_ros.topics.naming import check_names, sensor_topics, topic_name
from vdsim_ros.world.ground.roughness import rms_height

log = logging.getLogger(__name__)

# The columns of a model's summary that stand in the table of all agents.
_COMMON_COLUMNS = ("level", "mass [kg]", "wheelbase [m]")


def check_file(name: str, *, as_json: bool, strict: bool) -> None:
    """Checks a file as what it is, and runs none of the user's code. Raises SceneError."""
    is_shipped_comms = name in shipped_names("comms") and not is_file(Path(name))
    path = config_dir() / "comms" / f"{name}.yaml" if is_shipped_comms else find_scene(name)
    kind, document = _kind(path)
    report, shown = Report(strict), list[Callable[[], None]]()
    resolved: dict[str, Any]
    if kind == SCENE and is_campaign(document):
        from vdsim_ros.cli.batch import list_runs

        list_runs(read_campaign(document), as_json=as_json, runs_code=False)
        return
    if kind == SCENE:
        scene = load_scene(path, strict=strict)
        warnings, resolved = _checked_scene(scene), _resolved(scene)
        shown.append(partial(_print_settings, scene))
        if world := scene.world:
            resolved["world"] = world.summary()
            shown.append(
                partial(print_table, ["world", world.file.name], resolved["world"].items())
            )
        shown.append(partial(_print_agents, scene))
        shown.append(partial(_print_comms, scene.comms))
        if plug_ins := [(group, " ".join(names)) for group, names in installed_plug_ins().items()]:
            shown.append(partial(print_table, ["plug-ins", "installed"], plug_ins))
    elif agent := _as_agent(kind, document):
        scene, warnings = _checked_agent(agent, report)
        resolved = _resolved(scene)
        shown += [partial(print_table, [kind, path.name], []), partial(_print_agents, scene)]
    elif kind == "comms":
        comms = read_comms(document, None, report)
        warnings, resolved = report.warnings, {"comms": comms and comms_to_dict(comms)}
        shown.append(partial(_print_comms, comms))
    else:
        from vdsim_ros.cli.check_files import FileCheck

        facts = FileCheck(path, report).facts(kind)
        warnings, resolved = report.warnings, {"facts": facts, "no_effect": _unused(report.unused)}
        rows = [(k, f"{v:g}" if isinstance(v, float) else str(v)) for k, v in facts.items()]
        shown.append(partial(print_table, [kind, path.name], rows))
        shown.append(partial(_print_unused, report.unused, "this file"))
    for warning in warnings:
        log.warning("%s", warning)
    if as_json:
        about = {"file": str(path), "warnings": warnings, "kind": kind}
        print(json.dumps(about | resolved, indent=1))
        return
    for show in shown:
        show()
    count = f", with {_counted(len(warnings), 'warning')}" if warnings else ""
    print(f"{path} is valid{count}")


def _kind(path: Path) -> tuple[str, SourceValue]:
    """The kind of a file, and its keys if it is YAML."""
    refuse_unread(path)
    if is_world(path):
        return SCENE, SourceValue({})
    if path.suffix.lower() == ".tir":
        return "tire property file", SourceValue({})
    if path.suffix.lower() in CSV_SUFFIXES:
        return "production line" if is_line_csv(path) else "path", SourceValue({})
    document = read_yaml(path)
    return kind_of(document), document


def _checked_scene(scene: Scene) -> list[str]:
    """Returns a scene's warnings."""
    check_names(scene)
    if scene.controller:
        check_source(scene.controller)
    is_solid = any(agent.model.resolves_contacts for agent in scene.agents)
    if not (scene.obstacles or scene.factory or scene.occupancy_map or is_solid):
        return [*scene.warnings, *check_physics(scene)]
    # Only a simulation knows whether an agent starts in a wall.
    from vdsim_ros.sim.simulation import Simulation

    return Simulation(replace(scene, controller=None)).warnings


def _as_agent(kind: str, document: SourceValue) -> SourceValue | None:
    """The keys of an agent that is this file, unless it is less than a whole vehicle."""
    if kind == "agent":
        return document
    if kind == "blueprint" and not document.get("parts"):
        raise document.error_at("parts", "missing; a blueprint needs it")
    is_whole = document.get("mass") and (kind == "vehicle" or document.get("motor_rpm"))
    is_whole = is_whole or document.get("tire_yaml")
    if kind == "blueprint" or (kind in ("vehicle", "AMR") and is_whole):
        level = {key: entry for key, entry in document.items().items() if key == "level"}
        return document.holding({"blueprint": document} | level)
    return None


def _checked_agent(agent: SourceValue, report: Report) -> tuple[Scene, list[str]]:
    """Puts an agent into a scene of its own, on flat ground. Returns that and its warnings."""
    listed = "agents" if agent.value.keys() & {"vehicle", "spawn"} else "fleet"
    agents = agent.holding([agent.holding({"id": source_value_of(0)} | agent.value)])
    try:
        scene = resolve_scene(agent.holding({listed: agents}), None, Finder(agent.file), report)
    except SceneError as error:
        error.agent = ""
        raise
    check_names(scene)
    try:
        return scene, [*scene.warnings, *check_physics(scene)]
    except SceneError as error:
        # A car that only needs a finer solver than the default one is sound.
        fine = replace(scene.timing, max_substep_dt=1e-6, max_substeps=100_000)
        return scene, [*scene.warnings, *check_physics(replace(scene, timing=fine)), str(error)]


def _resolved(scene: Scene) -> dict[str, Any]:
    return {
        "files": [{"reference": reference, "file": file} for reference, file in _files(scene)],
        "scene": scene_to_dict(scene),
        "amrs": {a.name: _limits(a.model, scene) for a in filter(Amr.is_model_of, scene.agents)},
        "no_effect": _unused(scene.unused),
    }


def _limits(amr: Amr, scene: Scene) -> dict[str, Any]:
    """An AMR's limits, with None for infinity, which JSON lacks."""
    limits = amr.drive.limits(scene.ground.mu)._asdict()
    return {"payload_kg": amr.payload_kg} | {k: None if v == inf else v for k, v in limits.items()}


def _counted(count: int, noun: str, ending: str = "s") -> str:
    return f"{count} {noun}{ending * (count != 1)}"


def _world(scene: Scene) -> str:
    words = [_counted(len(scene.obstacles), "obstacle")]
    if grid := scene.occupancy_map:
        size = f"{grid.width} by {grid.height} cells of {grid.resolution:g} m"
        walls = f"with {len(grid.walls)} pieces of wall" if grid.has_walls else "only published"
        words.append(f"a map of {size}, {walls}")
    if factory := scene.factory:
        keys, kinds = factory.keys, ("conveyor", "buffer", "camera", "arm")
        words.append(f"a factory with {_counted(len(factory.robots), 'robot')}")
        words.append(_counted(sum(orders.count for orders in keys.orders), "order"))
        words += [_counted(len(getattr(keys, f"{kind}s")), kind) for kind in kinds]
    return ", ".join(words)


def _files(scene: Scene) -> list[tuple[str, str]]:
    named = (found for found in scene.found if not found.is_indirect)
    return list(dict.fromkeys((found.reference.text, str(found.path)) for found in named))


def _unused(keys: Iterable[Unused]) -> list[dict[str, Any]]:
    """A key of a part that several agents share stands once."""
    agents: dict[tuple[str, str, str], list[str]] = {}
    for key, place, reason, agent in dict.fromkeys(keys):
        agents.setdefault((key, place, reason), []).extend(filter(None, [agent]))
    return [
        {"key": key, "place": place, "reason": reason, "agents": labels}
        for (key, place, reason), labels in agents.items()
    ]


def _print_unused(noted: Iterable[Unused], owner: str) -> None:
    """A paragraph for each group of agents and reason. --json has the places too."""
    keys: dict[tuple[str, str], list[str]] = {}
    for unused in _unused(noted):
        first, *others = unused["agents"] or [owner]
        who = f"{first} and {len(others)} more" if others else first
        # A part's envelope holds its parameters under `body`, whatever the part is.
        keys.setdefault((who, unused["reason"]), []).append(unused["key"].removeprefix("body."))
    for (who, reason), names in keys.items():
        print(f"For {who}, no effect {reason}:")
        print(indent(fill(", ".join(dict.fromkeys(names)), 98), "  "))
    if keys:
        print()


def _road(ground: Ground) -> str:
    words = [f"mu {ground.mu:g}"]
    if ground.mu_right != ground.mu:
        words.append(f"{ground.mu_right:g} where y < {ground.mu_boundary:g}")
    if count := len(ground.friction_patches):
        words.append(_counted(count, "friction patch", "es"))
    if terrain := ground.terrain:
        words.append(f"height map of {terrain.nx} by {terrain.ny}")
    elif ground.stunt:
        words.append(ground.shape)
    else:
        words.append(f"grade {ground.grade:g}, bank {ground.bank:g}")
    if ground.height:
        words.append(f"height {ground.height:g} m")
    if ground.psd:
        words.append(f"rough by {rms_height(ground.psd) * 1000:.3g} mm RMS")
    elif ground.rough_amp:
        words.append(f"waves of {ground.rough_amp:g} m every {ground.rough_wl:g} m")
    return ", ".join(words)


def _print_settings(scene: Scene) -> None:
    timing = scene.timing
    origin = scene.projection.geodetic(0.0, 0.0, 0.0) if scene.projection else scene.origin
    substeps = f"{timing.substeps} {timing.integrator} substeps of {timing.substep_s:g} s"
    timeout = "default" if timing.cmd_timeout is None else f"{timing.cmd_timeout:g} s"
    settings = {
        "step": f"{timing.dt:g} s in {substeps}",
        "t_end": f"{timing.t_end:g} s" if timing.t_end else "none",
        "time_scale": f"{timing.time_scale:g}",
        "cmd_timeout": timeout,
        "mode": scene.mode,
        "seed": str(scene.seed),
        "road": _road(scene.ground),
        "world": _world(scene),
        "expect": _counted(len(scene.expect), "condition"),
        "origin": f"lat {origin.lat:.9g}, lon {origin.lon:.9g}, alt {origin.alt:g} m",
    }
    if projection := scene.projection:
        settings["origin"] += f", of {projection.kind} {projection.mgrs_grid}".rstrip()
    print_table(["scene", scene.id], settings.items())


def _print_agents(scene: Scene) -> None:
    rows, own_rows = [], defaultdict(list)
    for agent in scene.agents:
        summary = {"level": agent.model.title} | agent.model.summary(scene)
        common = [summary.pop(column, "-") for column in _COMMON_COLUMNS]
        pose = ", ".join(f"{getattr(agent.spawn, key):.10g}" for key in ("x", "y", "yaw", "vx"))
        rows.append([str(agent.id), agent.name, *common, pose, _control(agent)])
        if summary:
            own_rows[(agent.model.title, *summary)].append([agent.name, *summary.values()])
    print_table(["id", "name", *_COMMON_COLUMNS, "spawn x, y, yaw, vx", "control"], rows)
    for headers, own in own_rows.items():
        print_table(list(headers), own)
    sensors = [
        (
            agent.name,
            sensor.id,
            sensor.summary(),
            f"{sensor.rate:.6g}",
            agent.frame(sensor.name),
            " ".join(topic_name(agent, leaf) for leaf in sensor_topics(agent, sensor)),
        )
        for agent in scene.agents
        for sensor in agent.sensors
    ]
    print_table(["agent", "sensor", "type", "rate [Hz]", "frame", "topics"], sensors)
    if scene.found:
        print_table(["reference", "file"], _files(scene))
    _print_unused(scene.unused, "the scene")


def _control(agent: Agent) -> str:
    control = "internal" if agent.internal else "external"
    if agent.route:
        kind = "closed" if agent.route.closed else "open"
        control += f", {kind} path of {len(agent.route.points)} points"
    if agent.goals:
        control += f", {_counted(len(agent.goals), 'goal')}"
    return control


def _print_comms(comms: Comms | None) -> None:
    if comms is None:
        print("UDP: no channels, so single-port mode\n")
        return
    rows = [
        ("in", channel.template + RECEIVING, f"{at.ip}:{at.port}" if at.ip else f"port {at.port}")
        for at, channel in comms.listeners
    ]
    for sender in comms.senders:
        places = ", ".join(f"{ip}:{port}" for ip, port in sender.destinations)
        rows.append((str(sender.source), sender.template, places))
    print_table(["channel", "template", "address"], rows)
