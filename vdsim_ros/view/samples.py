"""A lidar's or a camera's messages, whether the run plays or is paused."""

from typing import Any

from vdsim_ros.ros.launcher.viewing import last_sample_topic
from vdsim_ros.view.link import Feed, Link


class SampleFeed:
    """A sensor sends nothing while time stands, so its last sample is read too."""

    def __init__(self, link: Link, topic: str, type_name: str, depth: int = 1) -> None:
        self.type = type_name
        self._live = Feed(link, topic, type_name, depth=depth)
        self._last = Feed(link, last_sample_topic(topic), type_name)
        self._seen = b""

    def arrived(self) -> list[Any]:
        """Since it was last asked, oldest first. The last sample comes only once."""
        repeated = [raw for raw in self._last.raw() if raw != self._seen]
        if new := self._live.raw() or repeated:
            self._seen = new[-1]
        return list(map(self._live.decoded, new))

    def forget(self) -> None:
        """What has come is dropped, and the last sample may come again."""
        self._live.raw()
        self._last.raw()
        self._seen = b""
