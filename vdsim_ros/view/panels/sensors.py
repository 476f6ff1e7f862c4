"""A camera's image, and an agent's sensor switches."""

from functools import partial
from typing import Any

import numpy as np

from vdsim_ros.messages.types import IMAGE_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import has_own_topics, topic_name
from vdsim_ros.view.context import ViewContext
from vdsim_ros.view.panels import html
from vdsim_ros.view.ros_client import SampleSubscription

NO_IMAGE = np.zeros((1, 1, 3), np.uint8)
_WIDEST_PX = 800


class CameraImage:
    """The image of one of some cameras, given by name and topic. Only that one is rendered."""

    def __init__(self, context: ViewContext, topics: dict[str, str]) -> None:
        self._off, gui, ros = context.picture.switched_off, context.page.gui, context.ros
        self._samples = {n: SampleSubscription(ros, topics[n], IMAGE_TYPE, 2) for n in topics}
        self._choice = gui.add_dropdown("Image of", list(topics) or [""], visible=len(topics) > 1)
        self._image = gui.add_image(NO_IMAGE, format="jpeg", jpeg_quality=80, visible=False)
        self._note, self._shown = gui.add_html("", visible=False), self.name

    @property
    def name(self) -> str:
        return str(self._choice.value)

    @property
    def samples(self) -> SampleSubscription:
        return self._samples[self.name]

    def show(self, image: Any) -> None:
        stride, order = -(-image.width // _WIDEST_PX), -1 if image.encoding == "bgr8" else 1
        pixels = image.data.reshape(image.height, image.width, 3)
        self._image.image, self._image.visible = pixels[::stride, ::stride, ::order], True

    def update(self) -> None:
        name = self.name
        self._note.content = html.note(f"The camera {name} is switched off.")
        self._note.visible = name in self._off
        if name in self._off or name != self._shown:
            self._image.visible, self._shown = False, name
            self.samples.clear()
        if self._samples and name not in self._off and (image := self.samples.new()):
            self.show(image)


def agent_camera(context: ViewContext, agent: Agent) -> CameraImage:
    """The image of one of the agent's own cameras."""
    names = [sensor.name for sensor in agent.sensors if "image_raw" in sensor.topics()]
    return CameraImage(context, {name: topic_name(agent, f"{name}/image_raw") for name in names})


class SensorSwitches:
    """A checkbox for each sensor's parameter. The picture is told which sensors are off."""

    def __init__(self, context: ViewContext, agent: Agent) -> None:
        self._context, page = context, context.page
        self._boxes: dict[str, Any] = {}
        if has_own_topics(agent, context.live.scene):
            with page.gui.add_folder("Sensors", expand_by_default=agent.model.is_indoors):
                for sensor in agent.sensors:
                    name = f"{agent.name}.{sensor.name}.enabled"
                    switch = partial(context.sim.set, name)
                    self._boxes[name] = page.checkbox(sensor.name, switch, on=True)

    def update(self) -> None:
        for name, is_on in self._context.sim.poll(list(self._boxes)).items():
            self._boxes[name].value = is_on
        off = self._context.picture.switched_off
        off.clear()
        off.update(box.label for box in self._boxes.values() if not box.value)
