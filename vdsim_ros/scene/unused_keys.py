"""Which known keys have no effect, and why. `check` lists those that a scene's files hold."""

from collections.abc import Iterator, Sequence

from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.model import Agent
from vdsim_ros.scene.world.ground import STUNT_KEYS, Ground, Stunt
from vdsim_ros.scene.world.maps import Map

# Dotted keys with spaces between them, and the words that follow "has no effect".
Rule = tuple[str, str]


def note_scene_keys(
    document: SourceValue, ground: Ground, road: Map, agents: Sequence[Agent], report: Report
) -> None:
    """Reports the keys of the ground. What some agents feel and others not is told by agent."""
    note_keys(document, list(_ground_rules(ground, document)), report)
    for key in ("gui", "v_target", "path_preset", "path_pts", "infra_sensors"):
        report.no_effect(document.get(key), "outside VDSim's GUI", warn=True)
    rough = road.rough
    if ground.psd is not road.psd or ground.rough_amp:
        report.no_effect(rough, "beside the scene's own roughness")
        rough = document.get("rough_amp" if ground.rough_amp else "iso_class")
    friction = "mu environment.mu mu_right mu_boundary friction_patches"
    for agent in agents:
        with report.about(agent.label):
            ignored = agent.model.ignored_ground
            if "roughness" in ignored:
                report.no_effect(rough, ignored["roughness"], warn=True)
            if "friction" in ignored:
                note_keys(document, [(friction, ignored["friction"])], report)


def note_keys(written: SourceValue, rules: list[Rule], report: Report) -> None:
    """Notes each key once, for the first rule that names it or a map around it."""
    told: set[str] = set()
    for keys, reason in rules:
        for key in keys.split():
            if (entry := written.at(key)) and not told & {key, key.partition(".")[0]}:
                told.add(key)
                report.no_effect(entry, reason)


def _ground_rules(ground: Ground, document: SourceValue) -> Iterator[Rule]:
    yield "sim.stunt_physics", "here: every ground is stepped alike; see max_substep_dt"
    for key in ("mu", "grade", "bank"):
        if document.at(f"environment.{key}"):
            yield key, f"beside environment.{key}"
    if ground.shape != "plane":
        slopes = "grade environment.grade" + " bank environment.bank" * (ground.shape != "banked")
        yield f"{slopes} ground_height", f"on a {ground.shape} ground"
    if ground.stunt:
        unread = (key for key in Stunt.model_fields if key not in STUNT_KEYS[ground.shape])
        keys = " ".join(f"stunt.{key}" for key in unread if key != "ground")
        yield f"{keys} terrain", f"on a {ground.shape} ground"
    else:
        yield "stunt", "without stunt.ground"
    if ground.mu_right == ground.mu:
        yield "mu_boundary", "without another friction as mu_right"
    if not ground.rough_amp:
        yield "rough_wl", "without rough_amp"
    if ground.psd:
        yield "rough_amp", "beside a spectrum of roughness"
    else:
        yield "rough_seed", "without a spectrum of roughness"
