"""Messages serialised once, whose numbers are then patched in place.

Building a ROS message in Python costs more than the physics behind it. A template costs one
numpy assignment, and needs no ROS.
"""

import struct
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vdsim_ros.core.bodies import Floats, Table, columns
from vdsim_ros.core.math.rotation import quaternion_from_rpy
from vdsim_ros.core.resources import share_dir
from vdsim_ros.core.state import NS_PER_S

# Marks in the serialised bytes. Neither can occur in a ROS name or in a number of sane size.
_SLOT_MARK = 0x7EA5C3D1
_STAMP_MARK = 0x7EB6D4E2
STAMP = {"sec": _STAMP_MARK}
NO_TURN = (0.0, 0.0, 0.0, 1.0)
_ENCAPSULATION_BYTES = 4


@cache
def _standard_types() -> Typestore:
    """No type that we publish differs between Jazzy and Kilted."""
    return get_typestore(Stores.ROS2_JAZZY)


def typestore(message_type: str) -> Typestore:
    """A store that knows this type. Our messages and Autoware's are read when first needed."""
    store = _standard_types()
    if message_type not in store.fielddefs:
        package = message_type.partition("/")[0]
        folder = share_dir() / ("" if package == "vdsim_ros" else f"resource/stand_ins/{package}")
        for file in sorted((folder / "msg").glob("*.msg")):
            store.register(get_types_from_msg(file.read_text(), f"{package}/msg/{file.stem}"))
    return store


def slots(indices: ArrayLike) -> Any:
    """Placeholders that a template fills from these elements of its source, in the same shape."""
    return (np.asarray(indices, np.uint64) + np.uint64(_SLOT_MARK << 32)).view(np.float64)[()]


def row_slots(table: Table, row: int) -> dict[str, Any]:
    """The slots of one row, by field, for a template whose source is the table's flat view."""
    return {name: slots(indices) for name, indices in columns(table.dtype, row).items()}


def header(frame: str) -> dict[str, Any]:
    """A header whose stamp the template fills."""
    return {"stamp": STAMP, "frame_id": frame}


def stamped(frame: str, stamp_ns: int) -> dict[str, Any]:
    """A header for a message that is serialised whole."""
    return {"stamp": divmod(stamp_ns, NS_PER_S), "frame_id": frame}


def pose_fields(coordinates: Any) -> tuple[Any, Any]:
    """A Pose or a Transform, from x, y, z, roll, pitch and yaw."""
    x, y, z, roll, pitch, yaw = coordinates
    return (x, y, z), quaternion_from_rpy((roll, pitch, yaw))


def serialise(message_type: str, fields: dict[str, Any]) -> bytes:
    """A nested message is a dict, or its values in order. Absent fields are zero or empty."""
    name, last = next(reversed(fields.items()), ("", None))
    if isinstance(last, Pieces):
        return last.appended_to(serialise(message_type, fields | {name: []}))
    message = _message(message_type, fields)
    return bytes(typestore(message_type).serialize_cdr(message, message_type))


class Piece:
    """Some elements of a long sequence, such as one agent's, which are serialised only once.

    Their type must start with a header.
    """

    def __init__(self, element_type: str, elements: Sequence[dict[str, Any]]) -> None:
        self.count, self._type, self._elements = len(elements), element_type, elements
        self._by_offset: dict[int, bytes] = {}

    def at(self, offset: int) -> bytes:
        """Their bytes, whose padding depends on how far past a multiple of 8 they start."""
        if offset not in self._by_offset:
            store, data = typestore(self._type), bytearray(offset)
            layout = store.get_msgdef(self._type)
            for fields in self._elements:
                message, start = _message(self._type, fields), len(data) + -len(data) % 4
                data += bytes(layout.getsize_cdr(start, message, store) - len(data))
                layout.serialize_cdr_le(memoryview(data), start, message, store)
            self._by_offset[offset] = bytes(data[offset:])
        return self._by_offset[offset]


class Pieces(list[Piece]):
    """Stands for the sequence that is a message's last field."""

    def appended_to(self, empty: bytes) -> bytes:
        """The message, from the same one with an empty sequence."""
        parts = [empty[:-4], struct.pack("<I", sum(piece.count for piece in self))]
        offset = len(empty) - _ENCAPSULATION_BYTES
        for piece in self:
            parts.append(piece.at(offset % 8))
            offset += len(parts[-1])
        return b"".join(parts)


class Template:
    """One message whose `slots` come from `source`, a flat array that its owner keeps current."""

    def __init__(
        self,
        message_type: str,
        fields: dict[str, Any],
        source: Floats,
        grains_ns: Sequence[int] = (),
    ) -> None:
        """`grains_ns` has a step for each stamp in the message, to which that is rounded down."""
        self._grains = np.array(grains_ns) if max(grains_ns, default=1) > 1 else None
        data = serialise(message_type, fields)
        # CDR aligns from the end of its encapsulation header, so that is placed on a multiple of 8.
        start = 8 - _ENCAPSULATION_BYTES
        buffer = np.zeros(-(-(start + len(data)) // 8), np.float64)
        self._bytes = buffer.view(np.uint8)[start : start + len(data)]
        self._bytes[:] = np.frombuffer(data, np.uint8)
        self._doubles = buffer
        self._words = buffer.view(np.uint32)
        self._source = source
        self._targets = np.flatnonzero(self._words[1::2] == _SLOT_MARK)
        self._origins = self._words[0::2][self._targets].astype(np.intp)
        self._seconds = np.flatnonzero(self._words == _STAMP_MARK)
        self._nanoseconds = self._seconds + 1
        self._only_stamp = 4 * int(self._seconds[0]) if len(self._seconds) == 1 else 0

    def render(self, stamp_ns: int) -> bytes:
        self._doubles[self._targets] = self._source[self._origins]
        stamps: Any = stamp_ns if self._grains is None else stamp_ns - stamp_ns % self._grains
        seconds, nanoseconds = divmod(stamps, NS_PER_S)
        if self._only_stamp:
            struct.pack_into("<iI", self._doubles.data, self._only_stamp, seconds, nanoseconds)
        else:
            self._words[self._seconds] = seconds
            self._words[self._nanoseconds] = nanoseconds
        return self._bytes.tobytes()


def _message(message_type: str, given: Any) -> Any:
    store = typestore(message_type)
    definitions = store.fielddefs[message_type][1]
    if not isinstance(given, dict):
        given = dict(zip((name for name, _ in definitions), given, strict=True))
    if unknown := given.keys() - {name for name, _ in definitions}:
        known = ", ".join(name for name, _ in definitions)
        raise TypeError(f"{message_type} has no field {', '.join(unknown)}; it has {known}")
    return store.types[message_type](*(_field(kind, given.get(name)) for name, kind in definitions))


def _field(definition: Any, value: Any) -> Any:
    node, detail = definition
    if node == Nodetype.NAME:
        return _message(detail, {} if value is None else value)
    if node == Nodetype.BASE:
        return ("" if detail[0] == "string" else 0) if value is None else value
    element, length = detail
    if value is None:
        value = [0] * length if node == Nodetype.ARRAY else []
    if element[0] == Nodetype.BASE and element[1][0] != "string":
        return np.asarray(value, dtype=element[1][0]).ravel()
    return [_field(element, item) for item in value]
