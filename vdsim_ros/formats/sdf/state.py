"""A saved world's `<state>`, which wins over the poses in its models."""

from dataclasses import replace

from vdsim_ros.core.state import Vector
from vdsim_ros.formats.sdf.geometry import scaled
from vdsim_ros.formats.sdf.model import Link, Model
from vdsim_ros.formats.sdf.poses import Pose, read_pose
from vdsim_ros.formats.xml.elements import Element

_UNSCALED = (1.0, 1.0, 1.0)


def in_state(models: list[Model], state: Element) -> list[Model]:
    """The world's models as the state has them."""
    deleted = {name.text for names in state.all("deletions") for name in names.all("name")}
    return _all_in_state([model for model in models if model.name not in deleted], state, Pose())


def _all_in_state(models: list[Model], state: Element, parent_w: Pose) -> list[Model]:
    saved = _by_name(state.all("model", "model_state"))
    return [_model(m, saved[m.name], parent_w) if m.name in saved else m for m in models]


def _by_name(elements: list[Element]) -> dict[str, Element]:
    """Gazebo writes some names with their scope, and some without."""
    return {e.name.rpartition("::")[2]: e for e in elements} | {e.name: e for e in elements}


def _model(model: Model, state: Element, parent_w: Pose) -> Model:
    """A state's poses are all in the world's frame."""
    pose = _saved_pose(state, parent_w, model.pose)
    model_w, saved = parent_w.then(pose), _by_name(state.all("link"))
    if min(scale := state.vector_at("scale", _UNSCALED)) <= 0:
        raise state.error("expected a <scale> above 0")
    links = (
        replace(_scaled(link, scale), pose=_saved_pose(saved.get(link.name), model_w, link.pose))
        for link in model.links
    )
    nested = _all_in_state(list(model.models), state, model_w)
    return replace(model, pose=pose, links=tuple(links), models=tuple(nested))


def _saved_pose(state: Element | None, parent_w: Pose, default: Pose) -> Pose:
    pose = state.find("pose") if state else None
    return parent_w.inverse().then(read_pose(pose)) if pose else default


def _scaled(link: Link, scale: Vector) -> Link:
    collisions, visuals = (
        tuple(replace(shape, geometry=scaled(shape.geometry, scale)) for shape in shapes)
        for shapes in (link.collisions, link.visuals)
    )
    return replace(link, collisions=collisions, visuals=visuals)
