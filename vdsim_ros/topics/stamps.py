"""The time that an agent's messages carry."""

from dataclasses import replace

from vdsim_ros.messages.topic import Topic
from vdsim_ros.scene.model import Agent


def on_its_time(agent: Agent, topic: Topic) -> Topic:
    """An agent whose system has a step of its own stamps its messages with the last of those."""
    if agent.model.step_ns > 1 and (render := topic.render):
        return replace(topic, render=lambda stamp_ns: render(agent.sample_time_ns(stamp_ns)))
    return topic
