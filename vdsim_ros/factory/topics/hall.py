"""A factory's counters, events, cameras and picture."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from transforms3d.euler import mat2euler

from vdsim_ros.core.bodies import Record
from vdsim_ros.factory.arms.kinematics import coordinates_of
from vdsim_ros.factory.production import Production
from vdsim_ros.factory.state import Event, Frame
from vdsim_ros.factory.topics import names
from vdsim_ros.factory.topics.arms import arm_topics
from vdsim_ros.messages.sensor_topic import SensorSource
from vdsim_ros.messages.template import header, pose_fields, serialise, stamped
from vdsim_ros.messages.topic import Render, Topic
from vdsim_ros.messages.types import (
    FACTORY_EVENT_TYPE,
    FACTORY_STATE_TYPE,
    MARKERS_TYPE,
    READING_TYPE,
)
from vdsim_ros.scene.factory.equipment import DOCK_SIZE, camera_mount
from vdsim_ros.scene.factory.keys import StationCamera
from vdsim_ros.scene.world.obstacles import as_vector
from vdsim_ros.topics.markers import CUBE, CYLINDER, Marker, marker, marker_array
from vdsim_ros.topics.naming import WORLD_FRAME
from vdsim_ros.world.geometry.shapes import BOX

_STATE_HZ, _CARGO_HZ = 5.0, 25.0
_EVENTS_KEPT = 1000
_DOCK_COLOR = (0.95, 0.8, 0.2, 1.0)
_COUNTERS = (
    *("orders_issued", "entered_line", "delivered", "contact_checks", "amr_contacts"),
    *("read_failures", "arm_contacts", "cargo_lost"),
)


def factory_topics(production: Production) -> Iterator[Topic]:
    """Its arms' included."""
    steps_at = production.scene.timing.steps_at

    def events() -> list[Render]:
        return [partial(_event, event) for event in production.state.latest]

    for name in production.state.arms:
        yield from arm_topics(production, name)
    for camera in production.factory.keys.cameras:
        yield from _camera_topics(production, camera)
    yield Topic(
        names.STATE_TOPIC,
        FACTORY_STATE_TYPE,
        partial(_state, production),
        steps_at(_STATE_HZ),
        repeats=True,
    )
    yield Topic(
        names.CARGO_TOPIC,
        MARKERS_TYPE,
        lambda _: _cargo(production),
        steps_at(_CARGO_HZ),
        repeats=True,
    )
    yield Topic(
        names.EVENTS_TOPIC,
        FACTORY_EVENT_TYPE,
        None,
        events=events,
        latched=True,
        depth=_EVENTS_KEPT,
    )


def fixed_links(production: Production) -> list[dict[str, Any]]:
    """For /tf_static."""
    links: list[tuple[str, str, Any]] = []
    for name, arm in production.state.arms.items():
        base, *_, last, tool = names.arm_frames(name)
        links += [
            (WORLD_FRAME, base, coordinates_of(arm.chain.base_w)),
            (last, tool, coordinates_of(arm.chain.offsets[-1])),
        ]
    for camera in production.factory.keys.cameras:
        body = names.camera_frame(camera)
        pos, rpy = camera_mount(production.factory, camera, production.scene.ground.height)
        links.append((WORLD_FRAME, body, (*pos, *rpy)))
        links += [(body, body + s, (0.0, 0.0, 0.0, *r)) for s, r in camera.sensor.frames.items()]
    return [
        {"header": header(parent), "child_frame_id": child, "transform": pose_fields(pose)}
        for parent, child, pose in links
    ]


def equipment_markers(production: Production) -> list[Marker]:
    """Of what is no obstacle. An arm's ride on its frames."""
    belts = zip(production.shapes.belts, production.factory.conveyors, strict=True)
    markers = [_of_shape("belts", WORLD_FRAME, belt) | {"text": name} for belt, name in belts]
    for name, pieces in production.shapes.pieces.items():
        markers += [
            _of_shape("arms", names.arm_frames(name)[piece["frame"]], piece) for piece in pieces
        ]
    for dock in production.factory.keys.docks:
        pos = (dock.pos[0], dock.pos[1], production.scene.ground.height)
        pad = marker("docks", CUBE, WORLD_FRAME, DOCK_SIZE, _DOCK_COLOR, pos, (0.0, 0.0, dock.yaw))
        markers.append(pad | {"text": dock.id})
    return markers


def _of_shape(group: str, frame: str, shape: Record) -> Marker:
    kind, size = CUBE if shape["kind"] == BOX else CYLINDER, tuple(2 * shape["half_size"])
    return marker(
        group,
        kind,
        frame,
        size,
        (*as_vector(shape["color"]), 1.0),
        tuple(shape["pos"]),
        mat2euler(shape["rot"]),
    )


def _cargo(production: Production) -> bytes:
    items = production.state.items
    return marker_array(
        [
            _of_shape("cargo", WORLD_FRAME, production.boxes.shapes[box])
            | {"text": items[box].order.id}
            for box in items
        ]
    )


def _camera_topics(production: Production, camera: StationCamera) -> Iterator[Topic]:
    topics, inspection = camera.sensor.topics(), production.inspection
    frame = names.camera_frame(camera, topics["image_raw"].frame)

    def last_frame() -> Frame | None:
        return next(reversed(production.state.frames.get(camera.id, {}).values()), None)

    def reading(stamp_ns: int) -> bytes:
        fields: dict[str, Any] = {"header": stamped(frame, stamp_ns)}
        if last := last_frame():
            fields |= last.reading._asdict() | {"problem": last.problem}
        return serialise(READING_TYPE, fields)

    source = SensorSource(
        frame, lambda _: inspection.samples[camera.id].read, production.scene.origin
    )
    for leaf, topic in topics.items():
        name, period = f"/{camera.id}/{leaf}", inspection.periods[camera.id]
        yield Topic(name, topic.type, topic.renderer(source), period)
    yield Topic(
        f"/{camera.id}/reading", READING_TYPE, reading, subject=last_frame, latched=True, depth=1
    )


def _state(production: Production, stamp_ns: int) -> bytes:
    counts = {name: count for name, count in production.counts().items() if name in _COUNTERS}
    activities = [(name, *activity) for name, activity in production.state.activities.items()]
    return serialise(
        FACTORY_STATE_TYPE, {"header": stamped("", stamp_ns), **counts, "activities": activities}
    )


def _event(event: Event, stamp_ns: int) -> bytes:
    return serialise(
        FACTORY_EVENT_TYPE,
        dict(zip(("header", *event._fields[1:]), (stamped("", stamp_ns), *event[1:]), strict=True)),
    )
