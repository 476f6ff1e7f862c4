"""A factory's counters, events, cameras and picture."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from transforms3d.euler import mat2euler

from vdsim_ros.core.bodies import Record
from vdsim_ros.factory.arms.kinematics import coordinates_of
from vdsim_ros.factory.production import Production
from vdsim_ros.factory.state import Event, Frame
from vdsim_ros.factory.topics.arms import arm_topics
from vdsim_ros.factory.topics.names import (
    CARGO_TOPIC,
    EVENTS_TOPIC,
    STATE_TOPIC,
    arm_frames,
    camera_frame,
)
from vdsim_ros.messages import types
from vdsim_ros.messages.sensor_topic import SensorSource
from vdsim_ros.messages.template import header, pose_fields, serialise, stamped
from vdsim_ros.messages.topic import Render, Topic
from vdsim_ros.scene.factory.equipment import DOCK_SIZE, camera_mount
from vdsim_ros.scene.factory.keys import StationCamera
from vdsim_ros.scene.world.parts import as_vector
from vdsim_ros.topics.markers import CUBE, MARKER_TYPES, Marker, marker, marker_array
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.world.geometry.shapes import KINDS

_STATE_HZ, _CARGO_HZ = 5.0, 25.0
_EVENTS_KEPT = 1000
_DOCK_COLOR = (0.95, 0.8, 0.2, 1.0)
_COUNTERS = (
    *("orders_issued", "entered_line", "delivered", "contact_checks", "amr_contacts"),
    *("read_failures", "arm_contacts", "cargo_lost"),
)


def factory_topics(production: Production) -> Iterator[Topic]:
    """All topics that a factory publishes, with those of its arms and cameras."""
    steps_at = production.scene.timing.steps_at

    def events() -> list[Render]:
        return [partial(_event, event) for event in production.state.latest]

    for name in production.state.arms:
        yield from arm_topics(production, name)
    for camera in production.factory.keys.cameras:
        yield from _camera_topics(production, camera)
    repeating, latched = partial(Topic, repeats=True), partial(Topic, latched=True)
    counters, cargo = partial(_state, production), partial(_cargo, production)
    yield repeating(STATE_TOPIC, types.FACTORY_STATE_TYPE, counters, steps_at(_STATE_HZ))
    yield repeating(CARGO_TOPIC, types.MARKERS_TYPE, cargo, steps_at(_CARGO_HZ))
    yield latched(EVENTS_TOPIC, types.FACTORY_EVENT_TYPE, None, events=events, depth=_EVENTS_KEPT)


def fixed_links(production: Production) -> list[dict[str, Any]]:
    """The transforms of arms and cameras that belong on /tf_static."""
    links: list[tuple[str, str, Any]] = []
    for name, arm in production.state.arms.items():
        base, *_, last, tool = arm_frames(name)
        links.append((WORLD_FRAME, base, coordinates_of(arm.chain.base_w)))
        links.append((last, tool, coordinates_of(arm.chain.offsets[-1])))
    for camera in production.factory.keys.cameras:
        body = camera_frame(camera)
        pos, rpy = camera_mount(production.factory, camera, production.scene.ground.height)
        links.append((WORLD_FRAME, body, (*pos, *rpy)))
        links += [(body, body + s, (0.0, 0.0, 0.0, *r)) for s, r in camera.sensor.frames.items()]
    return [
        {"header": header(parent), "child_frame_id": child, "transform": pose_fields(pose)}
        for parent, child, pose in links
    ]


def equipment_markers(production: Production) -> list[Marker]:
    """The markers of belts, docks and arms. An arm's ride on its frames."""
    belts = zip(production.shapes.belts, production.factory.conveyors, strict=True)
    markers = [_of_shape("belts", WORLD_FRAME, belt) | {"text": name} for belt, name in belts]
    for name, pieces in production.shapes.pieces.items():
        markers += [_of_shape("arms", arm_frames(name)[piece["frame"]], piece) for piece in pieces]
    for dock in production.factory.keys.docks:
        pos = (dock.pos[0], dock.pos[1], production.scene.ground.height)
        pad = marker("docks", CUBE, WORLD_FRAME, DOCK_SIZE, _DOCK_COLOR, pos, (0.0, 0.0, dock.yaw))
        markers.append(pad | {"text": dock.id})
    return markers


def _of_shape(group: str, frame: str, shape: Record) -> Marker:
    kind, size = MARKER_TYPES[KINDS[shape["kind"]]], tuple(2 * shape["half_size"])
    rgba = (*as_vector(shape["color"]), 1.0)
    return marker(group, kind, frame, size, rgba, tuple(shape["pos"]), mat2euler(shape["rot"]))


def _cargo(production: Production, _stamp_ns: int) -> bytes:
    shapes, boxes = production.boxes.shapes, production.state.items.items()
    return marker_array(
        [_of_shape("cargo", WORLD_FRAME, shapes[k]) | {"text": item.order.id} for k, item in boxes]
    )


def _camera_topics(production: Production, camera: StationCamera) -> Iterator[Topic]:
    topics, inspection = camera.sensor.topics(), production.inspection
    frame = camera_frame(camera, topics["image_raw"].frame)

    def last_frame() -> Frame | None:
        return next(reversed(production.state.frames.get(camera.id, {}).values()), None)

    def reading(stamp_ns: int) -> bytes:
        fields: dict[str, Any] = {"header": stamped(frame, stamp_ns)}
        if last := last_frame():
            fields |= last.reading._asdict() | {"problem": last.problem}
        return serialise(types.READING_TYPE, fields)

    origin, period = production.scene.origin, inspection.periods[camera.id]
    source = SensorSource(frame, lambda _: inspection.samples[camera.id].read, origin)
    for leaf, topic in topics.items():
        yield Topic(f"/{camera.id}/{leaf}", topic.type, topic.renderer(source), period)
    name = f"/{camera.id}/reading"
    yield Topic(name, types.READING_TYPE, reading, subject=last_frame, latched=True, depth=1)


def _state(production: Production, stamp_ns: int) -> bytes:
    counts = {name: count for name, count in production.counts().items() if name in _COUNTERS}
    activities = [(name, *activity) for name, activity in production.state.activities.items()]
    fields = {"header": stamped("", stamp_ns), **counts, "activities": activities}
    return serialise(types.FACTORY_STATE_TYPE, fields)


def _event(event: Event, stamp_ns: int) -> bytes:
    fields = {name: value for name, value in event._asdict().items() if name != "time"}
    return serialise(types.FACTORY_EVENT_TYPE, {"header": stamped("", stamp_ns), **fields})
