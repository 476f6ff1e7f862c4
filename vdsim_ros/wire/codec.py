"""The base class of UDP templates: how states, samples and commands look as bytes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from vdsim_ros.core.commands import Command
from vdsim_ros.core.drops import Drop
from vdsim_ros.core.state import State, state_from_row

if TYPE_CHECKING:
    from vdsim_ros.formats.schema import Schema
    from vdsim_ros.scene.model import Scene
    from vdsim_ros.scene.vdsim.comms import Channel

# The nodes that serve UDP channels under ROS.
BRIDGES = ("vds1_bridge", "nmea_bridge")


class PacketError(ValueError):
    """A datagram that is not the packet that it should be."""

    def __init__(self, reason: Drop, problem: str) -> None:
        super().__init__(problem)
        self.reason = reason


class CommandPacket(NamedTuple):
    """A command that came over UDP, and what its packet says about it."""

    command: Command
    # None addresses the first agent.
    agent_id: int | None = None
    # A packet is dropped unless this is 0, or is higher than in the agent's last one.
    seq: int = 0
    # In lockstep, the timestamp of the state that the command answers [s].
    timestamp: float = 0.0


class Codec:
    """A UDP template. A channel's `template` names it, and each channel gets an instance.

    A subclass says what it can send and receive, and overrides the method for each. It keeps no
    state, so that equal values give equal bytes. `timestamp` [s] is the monotonic clock, or in
    lockstep the simulation's time.
    """

    Params: ClassVar["type[Schema] | None"] = None
    """The keys under a channel's `params`, which an instance has as `self.params`."""
    sends_state: ClassVar[bool] = False
    sends_sensors: ClassVar[bool] = False
    required_signal: ClassVar[str] = ""
    """If set, only sensors that measure this signal group can be sent, such as "gnss_pos"."""
    receives_commands: ClassVar[bool] = False
    bridge: ClassVar[str] = BRIDGES[0]
    """The node that serves it, in a process of its own: `vds1_bridge` or `nmea_bridge`."""
    max_bytes: ClassVar[int] = 1472
    """A longer datagram is not sent, and is cut when received. This fits an Ethernet frame."""

    def __init_subclass__(cls) -> None:
        if cls.bridge not in BRIDGES:
            raise TypeError(f"expected a bridge of {' or '.join(BRIDGES)}, found {cls.bridge!r}")

    def __init__(self, channel: "Channel", scene: "Scene") -> None:
        self.channel = channel
        self.params: Any = channel.params
        self.georeference = channel.origin or scene.georeference
        self.lockstep = scene.timing.lockstep

    def encode_state(self, state: State, agent_id: int, seq: int, timestamp: float) -> bytes:
        """The datagram of one step. `seq` counts the datagrams of all state channels together."""
        raise NotImplementedError(f"{type(self).__name__} lacks encode_state")

    def encode_row(self, row: Sequence[float], agent_id: int, seq: int, timestamp: float) -> bytes:
        """The same from the state's numbers in a flat row. Override it only to save time."""
        return self.encode_state(state_from_row(tuple(row)), agent_id, seq, timestamp)

    def encode_sample(self, sample: Any, agent_id: int, sensor: str, timestamp: float) -> bytes:
        """The datagram of a sample, as `Simulation.measure` gives it, of the sensor so named."""
        raise NotImplementedError(f"{type(self).__name__} lacks encode_sample")

    def decode_command(self, datagram: bytes) -> CommandPacket:
        """The command in a datagram. If this raises, the datagram is counted as `malformed`."""
        raise NotImplementedError(f"{type(self).__name__} lacks decode_command")
