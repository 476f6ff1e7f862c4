"""The messages that carry states. The bridges read them back."""

import struct
from collections.abc import Mapping
from typing import Any

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.memo import Memo
from vdsim_ros.core.state import FIELD_INDEX, NS_PER_S, STATE_WIDTH
from vdsim_ros.messages.template import Piece, Pieces, Template, header, slots
from vdsim_ros.messages.types import FLEET_TYPE, STATE_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import WORLD_FRAME

# In CDR, a header in the world's frame has 16 bytes. A VehicleState goes on with its id, padding
# to a multiple of 8, and the flat row of its state.
_HEADER_BYTES = 16
_STATE = np.dtype(
    [("header", "V16"), ("id", "<u4"), ("padding", "V4"), ("row", "<f8", STATE_WIDTH)]
)
_NAMES_AT = 4 + _HEADER_BYTES


def state_fields(agent_id: int, first: int) -> dict[str, Any]:
    """A VehicleState whose flat row starts at this element of the source."""
    row = slots(first + np.arange(STATE_WIDTH))
    numbers = {name.lower(): row[index] for name, index in FIELD_INDEX.items()}
    return {"header": header(WORLD_FRAME), "vehicle_id": agent_id, **numbers}


def fleet_template(agents: Mapping[int, Agent], rows: Floats, memo: Memo | None = None) -> Template:
    """The FleetState of these agents, by row, over a table whose rows each start with a state."""
    memo, width = memo or Memo(), rows.shape[1]
    states = Pieces(memo(_state_piece, agent, row * width) for row, agent in agents.items())
    names = [agent.name for agent in agents.values()]
    grains_ns = [agent.model.step_ns for agent in agents.values()]
    fields = {"header": header(WORLD_FRAME), "names": names, "states": states}
    return Template(FLEET_TYPE, fields, rows.reshape(-1), [1, *grains_ns])


def _state_piece(agent: Agent, first: int) -> Piece:
    return Piece(STATE_TYPE, [state_fields(agent.id, first)])


class FleetReader:
    """Reads serialised FleetState messages in place, at a small part of a deserialiser's cost.

    `members` has each agent's id and name. It stays the same object until agents come or go.
    """

    def __init__(self) -> None:
        self.members: list[tuple[int, str]] = []
        self._names: list[str] = []
        self._serialised_names = b""
        self._ids: bytes | None = None

    def read(self, data: bytes) -> tuple[int, Floats]:
        """The stamp, and each agent's flat row. Raises ValueError for a foreign message."""
        try:
            if not (self._serialised_names and data.startswith(self._serialised_names, _NAMES_AT)):
                self._read_names(data)
            seconds, nanoseconds = struct.unpack_from("<iI", data, 4)
        except struct.error:
            raise ValueError("the message is cut short") from None
        count, start = len(self._names), _NAMES_AT + len(self._serialised_names)
        # Only the first state may lack its padding. Its record then begins 4 bytes early.
        first = len(data) - count * _STATE.itemsize
        if start - first not in (0, 4):
            raise ValueError("the message has another layout")
        states, id_at = np.frombuffer(data, _STATE, count, first), start + _HEADER_BYTES
        ids = data[id_at : id_at + 4] + states["id"][1:].tobytes()
        if ids != self._ids:
            numbers = np.frombuffer(ids, "<u4").tolist()
            self._ids, self.members = ids, list(zip(numbers, self._names, strict=True))
        return seconds * NS_PER_S + nanoseconds, states["row"]

    def _read_names(self, data: bytes) -> None:
        names, at = [], _NAMES_AT + 4
        for _ in range(struct.unpack_from("<I", data, _NAMES_AT)[0]):
            (length,) = struct.unpack_from("<I", data, at)
            names.append(data[at + 4 : at + 3 + length].decode())
            at += 4 + length + -length % 4
        # With the number of states, which follows them.
        self._names, self._serialised_names, self._ids = names, data[_NAMES_AT : at + 4], None
