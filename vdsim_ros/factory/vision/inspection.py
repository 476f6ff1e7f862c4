"""The station cameras: their frames, and what a reading means for the cargo under them."""

import logging
from collections.abc import Iterable, Sequence

from vdsim_ros.factory.flow import AT_STOP_M
from vdsim_ros.factory.state import Activity, Frame, Item, Order, State
from vdsim_ros.factory.vision.reader import UNSURE, Reader, Reading
from vdsim_ros.scene.factory.equipment import camera_mount
from vdsim_ros.scene.factory.keys import Factory, StationCamera
from vdsim_ros.scene.factory.reader import own_color_model
from vdsim_ros.scene.model import Scene
from vdsim_ros.sensors.camera import CameraSample
from vdsim_ros.sensors.ray_sensors import LazySample, Mounted, pose_of
from vdsim_ros.world.world import WorldSnapshot

log = logging.getLogger(__name__)

_RETRY_S = 2.0
_MOST_FRAMES = 8
_LONGEST_QUOTE = 40


def reader_of(factory: Factory, camera: StationCamera) -> Reader:
    """A camera's reader. Raises SceneError if its model fails, or lacks a product's colour."""
    model = factory.models[camera.model] if camera.model else own_color_model().read_bytes()
    try:
        reader = Reader(model, camera.classes, camera.min_confidence)
    except ValueError as error:
        raise factory.entry_of(camera).error_at("model", str(error)) from None
    known = [name for name in reader.classes if name != UNSURE]
    for product in (product for product in factory.keys.products if product.seen_as not in known):
        found = f"found '{product.seen_as}'" if product.seen_as else "found none"
        problem = f"expected a colour that {camera.id} knows: {', '.join(known)}; {found}"
        raise factory.entry_of(product).error_at("seen_as", problem)
    return reader


class Inspection:
    """The cameras. `samples` has each one's latest frame, and `periods` the steps between two."""

    def __init__(self, scene: Scene, factory: Factory, state: State, orders: list[Order]) -> None:
        self._factory, self._state, cameras = factory, state, factory.keys.cameras
        self._orders = {order.id: order for order in orders}
        self.samples: dict[str, LazySample] = {}
        self.periods = {camera.id: scene.timing.steps_at(camera.rate) for camera in cameras}
        self._readers = {camera.id: reader_of(factory, camera) for camera in cameras}
        self._mounted = {
            c.id: Mounted(c.sensor, pose_of(*camera_mount(factory, c, scene.ground.height)))
            for c in cameras
        }

    def capture(self, cameras: Iterable[str], seen: WorldSnapshot, step: int, time: float) -> None:
        self.samples |= {c: LazySample(self._mounted[c], seen, step, time) for c in cameras}

    def image(self, camera: str) -> CameraSample:
        sample: CameraSample = self.samples[camera].read()
        return sample

    def inspect(self, just_taken: Sequence[str]) -> None:
        """A light barrier says that cargo is under a camera. What it is, only the image says."""
        state = self._state
        for camera in self._factory.keys.cameras:
            items = state.items_on(camera.conveyor).values()
            unread = (item for item in items if camera.id not in item.read_by)
            item = max(unread, key=lambda item: item.along, default=None)
            if item is None or item.along < camera.at - AT_STOP_M:
                state.activities[camera.id] = Activity("idle")
            elif state.time >= state.next_tries.get(camera.id, 0.0):
                if camera.id in just_taken:
                    self._read(camera, item)
                elif state.activities[camera.id].state == "idle":
                    state.activities[camera.id] = Activity("reading")

    def _read(self, camera: StationCamera, item: Item) -> None:
        state, rgb = self._state, self.image(camera.id).rgb
        reading = self._readers[camera.id].read(rgb)
        problem = self._problem(item, reading)
        frames = state.frames.setdefault(camera.id, {})
        frames.pop(problem or reading.color, None)
        frames[problem or reading.color] = Frame(state.time, rgb, reading, problem)
        if len(frames) > _MOST_FRAMES:
            del frames[next(iter(frames))]
        if problem:
            if state.activities[camera.id].reason != problem:
                log.warning("Cargo waits under %s at %g s: %s", camera.id, state.time, problem)
            state.next_tries[camera.id] = state.time + _RETRY_S
            state.activities[camera.id] = Activity("blocked", problem)
            state.log("read_failed", item.order.id, camera.id, problem)
        else:
            item.order, item.read_by = self._orders[str(reading.text)], (*item.read_by, camera.id)
            state.activities[camera.id] = Activity("reading")
            detail = f"{reading.color}, {reading.confidence:.0%} sure"
            state.log("read", item.order.id, camera.id, detail)

    def _problem(self, item: Item, reading: Reading) -> str:
        state = self._state
        if reading.text is None:
            return "no QR code can be read"
        quoted = f"the label says '{reading.text[:_LONGEST_QUOTE]}'"
        if reading.text not in state.issue_times:
            return f"{quoted}, and no such order has been issued"
        others = (other for other in state.items.values() if other is not item and other.read_by)
        if reading.text in state.delivered or any(o.order.id == reading.text for o in others):
            return f"{quoted}, as another box's did"
        wanted = self._factory.products[self._orders[reading.text].product].seen_as
        if reading.color == UNSURE:
            return "the colour model is unsure"
        if reading.color != wanted:
            return f"the box looks {reading.color}, and its order is for {wanted}"
        return ""
