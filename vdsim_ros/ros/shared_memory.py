"""Room for images and clouds in Fast DDS's shared memory.

Its own half megabyte is overwritten by a single image, so best-effort readers lose most of them.
"""

import os
import shutil
from importlib import metadata
from pathlib import Path

from vdsim_ros.core.resources import cached_file
from vdsim_ros.scene.model import Scene

# As Fast DDS 2 and 3 name it.
_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
_JAZZYS_RCLPY = 7
_MEGABYTE = 2**20
_SAMPLES_HELD = 6
_MOST_MEGABYTES = 256
_PROFILE = """\
<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy</transport_id>
      <type>SHM</type>
      <segment_size>{size}</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="vdsim_ros" is_default_profile="true">
    <rtps><userTransports><transport_id>roomy</transport_id></userTransports></rtps>
  </participant>
</profiles>
"""


def sim_environment(scene: Scene) -> dict[str, str]:
    """What the sim node needs set: nothing for small messages, or beside the user's own profile."""
    if any(map(os.environ.get, _VARIABLES)) or any(Path(name).exists() for name in _FILES):
        return {}
    sensors = [agent.profile.sensor_topics(s) for agent in scene.agents for s in agent.sensors]
    sensors += [sensor.topics() for sensor in scene.fixed_sensors]
    burst = sum(topic.size_bytes for topics in sensors for topic in topics.values())
    try:
        # A container may have only 64 MB, and a process that finds it full is killed.
        room = shutil.disk_usage("/dev/shm").free // 4
    except OSError:
        return {}
    megabytes = min(min(_SAMPLES_HELD * burst, room) // _MEGABYTE, _MOST_MEGABYTES)
    file = megabytes and cached_file("fastdds.xml", _PROFILE.format(size=megabytes * _MEGABYTE))
    return {_VARIABLES[_has_fast_dds_3()]: str(file)} if file else {}


def _has_fast_dds_3() -> bool:
    """As every distribution after Jazzy has. It warns of the old variable."""
    try:
        return int(metadata.version("rclpy").partition(".")[0]) > _JAZZYS_RCLPY
    except metadata.PackageNotFoundError:
        return False
