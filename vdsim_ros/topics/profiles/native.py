"""The profile of an agent that names none."""

from vdsim_ros.topics.profiles.base import Profile


class Native(Profile):
    """Topics and frames lie under the agent's name, so any number of agents share one graph."""
