"""Reads a `<model>` or a `<world>`, with all that it includes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple

from vdsim_ros.core.errors import suggestion
from vdsim_ros.formats.sdf.includes import model_file, stock_element
from vdsim_ros.formats.sdf.links import read_link
from vdsim_ros.formats.sdf.materials import MaterialReader
from vdsim_ros.formats.sdf.model import Joint, Model
from vdsim_ros.formats.sdf.populations import members
from vdsim_ros.formats.sdf.poses import Frames, Pose, read_pose
from vdsim_ros.formats.sdf.state import in_state
from vdsim_ros.formats.xml.elements import Element, quoted
from vdsim_ros.formats.xml.uris import Locator
from vdsim_ros.formats.xml.xacro import read_description

MAX_ITEMS, MAX_NESTING = 100_000, 30
_OTHERS = ("light", "actor", "road", "gripper", "particle_emitter", "projector")


class _Nested(NamedTuple):
    """A model, and what places it in its parent."""

    model: Model
    pose: Element | None
    placement: Pose  # in the model, the frame that `pose` is for
    is_merged: bool = False


class SdfReader:
    """Reads each included file once. Its methods raise SceneError."""

    def __init__(
        self,
        locator: Locator,
        args: Mapping[str, str] | None = None,
        left_out: Sequence[str] = (),
        *,
        skips_missing: bool = False,
    ) -> None:
        """`left_out` are patterns for the names of a world's models, which then need no files."""
        self._left_out, self._skips_missing = left_out, skips_missing
        self.missing: list[Element] = []  # the URIs of the includes that were skipped
        self.matched: set[str] = set()  # those of the patterns that named a model
        self.warnings: list[str] = []
        self._locator, self._args = locator, args
        self._materials = MaterialReader(locator, self.warnings)
        self._files: dict[Path, Element] = {}
        self._models: dict[Element, tuple[Model, int]] = {}  # each with its count of items
        self._open: list[Element] = []
        self._items = 0

    def read(self, path: Path) -> Model:
        """The world or the model in a file or in a model's folder."""
        return self.parse(self._root(path))

    def parse(self, root: Element) -> Model:
        """The first world under an `<sdf>`, else its model. `element.tag` tells which it is."""
        if root.tag not in ("sdf", "gazebo"):
            raise root.error("expected <sdf>, with a <world> or a <model> in it")
        if worlds := root.all("world"):
            for world in worlds[1:]:
                self.warnings.append(str(world.error("is left out; only the first world is read")))
            return self._world(worlds[0])
        models = self._scope(root, "world").models
        if not models:
            raise root.error("holds no <world> and no <model>")
        return models[0] if len(models) == 1 else Model("", root, models=models)

    def _root(self, path: Path) -> Element:
        if path not in self._files:
            file = model_file(path, self._locator)
            self._files[path] = read_description(file, self._locator, self._args)
        return self._files[path]

    def _world(self, element: Element) -> Model:
        wanted = [child for child in element.children if not self.is_left_out(_name_of(child))]
        world = self._scope(replace(element, children=wanted), "world")
        models = list(world.models)
        for population in element.all("population"):
            if not (written := population.find("model")):
                raise population.error("needs a <model>")
            for index, pose in enumerate(members(population, MAX_ITEMS)):
                model = self._model(written)
                models.append(replace(model, name=f"{model.name}_clone_{index}", pose=pose))
        for state in element.all("state")[:1]:
            if insertions := state.find("insertions"):
                models += self._scope(insertions, "world").models
            models = in_state(models, state)
        return replace(world, models=tuple(m for m in models if not self.is_left_out(m.name)))

    def is_left_out(self, name: str) -> bool:
        """Whether a pattern matches a model's name. Notes that pattern in `matched`."""
        patterns = {pattern for pattern in self._left_out if name and fnmatchcase(name, pattern)}
        self.matched |= patterns
        return bool(patterns)

    def _model(self, element: Element) -> Model:
        if element in self._open:
            circle = (e.file.name if e.file.stem != "model" else e.name for e in self._open)
            raise element.error(f"includes itself, by way of {quoted(' -> '.join(circle))}")
        if len(self._open) >= MAX_NESTING:
            raise element.error(f"is nested deeper than {MAX_NESTING} models")
        before = self._items
        if element not in self._models:
            self._open.append(element)
            model = self._scope(element, "__model__")
            self._open.pop()
            own = 1 + sum(1 + len(link.collisions + link.visuals) for link in model.links)
            self._models[element] = model, self._items - before + own
        model, count = self._models[element]
        self._items = before + count
        if self._items > MAX_ITEMS:
            raise element.error(f"with this, there are over {MAX_ITEMS:,} models, links and shapes")
        return model

    def _scope(self, element: Element, own_frame: str) -> Model:
        """A model or a world, at its own origin."""
        others = element.all(*_OTHERS)
        nested = [
            item
            for child in element.all("model", "include")
            if (item := self._nested(child, others))
        ]
        frames = _frames(element, own_frame, nested)
        model = Model(
            name=element.name,
            element=element,
            is_static=element.flag_at("static"),
            links=tuple(read_link(link, frames, self._materials) for link in element.all("link")),
            joints=tuple(_joint(joint, frames) for joint in element.all("joint")),
            models=tuple(_placed(item, frames) for item in nested if not item.is_merged),
            plugins=tuple(element.all("plugin")),
            others=tuple(others),
            frames=frames.resolved(element),
        )
        for item in nested:
            model = _merged(model, _placed(item, frames)) if item.is_merged else model
        return model

    def _nested(self, child: Element, others: list[Element]) -> _Nested | None:
        """None for an include that is skipped, or of what is no model, which goes to `others`."""
        if child.tag == "model":
            model, name = self._model(child), child.attributes.get("placement_frame", "")
            return _Nested(model, child.find("pose"), _frame_in(model, name, child))
        if not (source := self._included(child.require("uri"))):
            return None
        if source.tag != "model":
            others.append(source)
            return None
        others += child.all("experimental:params")
        model = self._model(source)
        model = replace(
            model,
            name=child.text_at("name", model.name),
            is_static=child.flag_at("static", default=model.is_static),
            plugins=(*model.plugins, *child.all("plugin")),
        )
        name = child.text_at("placement_frame", source.attributes.get("placement_frame", ""))
        is_merged = child.as_flag(child.attributes.get("merge", "false"))
        pose = child.find("pose") or source.find("pose")
        return _Nested(model, pose, _frame_in(model, name, child), is_merged)

    def _included(self, uri: Element) -> Element | None:
        if not self._locator.find(uri.text, uri.file):
            if stock := stock_element(uri):
                return stock
            if self._skips_missing:
                self.missing.append(uri)
                return None
        root = self._root(self._locator.require(uri))
        sources = [root] if root.tag == "robot" else root.all("model", "actor", "light")
        if not sources:
            raise uri.error(f"{root.file} holds no model, light or actor")
        return sources[0]


def _name_of(child: Element) -> str:
    """A model's name, as far as it is known without reading another file."""
    if child.tag == "include":
        return child.text_at("name", child.text_at("uri").rstrip("/").rpartition("/")[2])
    return child.name if child.tag == "model" else ""


def _frame_in(model: Model, name: str, asker: Element) -> Pose:
    if name not in ("", "__model__", *model.frames):
        hint = suggestion(name, model.frames)
        raise asker.error(f"the model {quoted(model.name)} has no frame {quoted(name)}{hint}")
    return model.frames.get(name, Pose())


def _frames(element: Element, own_frame: str, nested: list[_Nested]) -> Frames:
    frames = Frames(own_frame)
    for link in element.all("link"):
        frames.add(link.name, partial(frames.placed, link.find("pose")))
    for item in nested:
        prefix = "" if item.is_merged else f"{item.model.name}::"
        own = {f"{prefix}__model__": Pose(), item.model.name: Pose()} if prefix else {}
        for name, pose in (own | {prefix + n: p for n, p in item.model.frames.items()}).items():
            frames.add(name, partial(_nested_frame, item, frames, pose))
    for frame in element.all("frame"):
        attached = partial(frames.pose_of, frame.attributes.get("attached_to", ""), frame)
        frames.add(frame.name, partial(frames.placed, frame.find("pose"), attached))
    for joint in element.all("joint"):
        frames.add(joint.name, partial(_joint_pose, joint, frames))
    # Some of gz's own examples call a model's frame by the model's name.
    frames.add(element.name, Pose)
    return frames


def _origin(item: _Nested, frames: Frames) -> Pose:
    # The pose in an included file cannot know the frames around it.
    is_foreign = item.pose and item.pose.attributes.get("relative_to") == "world"
    pose = read_pose(item.pose) if is_foreign else frames.placed(item.pose)
    return pose if item.placement == Pose() else pose.then(item.placement.inverse())


def _nested_frame(item: _Nested, frames: Frames, pose: Pose) -> Pose:
    return _origin(item, frames).then(pose)


def _placed(item: _Nested, frames: Frames) -> Model:
    return replace(item.model, pose=_origin(item, frames))


def _joint_pose(joint: Element, frames: Frames) -> Pose:
    child = joint.text_at("child")
    at_child = partial(frames.pose_of, "" if child == "world" else child, joint)
    return frames.placed(joint.find("pose"), at_child)


def _joint(joint: Element, frames: Frames) -> Joint:
    ends = joint.text_at("parent"), joint.text_at("child")
    kind = joint.attributes.get("type", "")
    return Joint(joint.name, kind, *ends, _joint_pose(joint, frames), joint)


def _merged(parent: Model, child: Model) -> Model:
    """The parent with the child's contents as its own."""
    moved = child.pose.then
    links = (
        replace(link, pose=moved(link.pose), is_held=link.is_held or child.is_static)
        for link in child.links
    )
    models = (
        replace(model, pose=moved(model.pose), is_static=model.is_static or child.is_static)
        for model in child.models
    )
    return replace(
        parent,
        links=(*parent.links, *links),
        joints=(*parent.joints, *(replace(j, pose=moved(j.pose)) for j in child.joints)),
        models=(*parent.models, *models),
        plugins=parent.plugins + child.plugins,
        others=parent.others + child.others,
    )
