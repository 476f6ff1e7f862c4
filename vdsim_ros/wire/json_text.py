"""The `json` template: one object per datagram, in fixed point, with null for NaN."""
# ruff: noqa: ARG002

from collections.abc import Iterable
from math import isfinite
from typing import Any

from vdsim_ros.core.state import State
from vdsim_ros.wire.codec import Codec

# Key, field of the state, decimals.
_STATE_KEYS = (
    ("x", "x", 2),
    ("y", "y", 2),
    ("yaw", "yaw", 4),
    ("vx", "vx", 2),
    ("vy", "vy", 2),
    ("r", "yaw_rate", 4),
    ("ax", "ax", 2),
    ("ay", "ay", 2),
    ("Fz", "Fz", 0),
    ("alpha", "slip_angle", 4),
    ("kappa", "slip_ratio", 4),
)
_SAMPLE_DECIMALS = {"lat": 9, "lon": 9, "position": 3, "velocity": 3, "alt": 3}


class Json(Codec):
    """Sends VDSim's frame of true values, or a sample under the names of its fields."""

    sends_state = sends_sensors = True
    max_bytes = 511

    def encode_state(self, state: State, agent_id: int, seq: int, timestamp: float) -> bytes:
        fields = (f'"{key}":{_value(getattr(state, name), n)}' for key, name, n in _STATE_KEYS)
        return self._frame(agent_id, timestamp, fields)

    def encode_sample(self, sample: Any, agent_id: int, sensor: str, timestamp: float) -> bytes:
        fields = (
            f'"{key}":{_value(value, _SAMPLE_DECIMALS.get(key, 6))}'
            for key, value in sample._asdict().items()
        )
        # A sensor's name needs no escapes.
        return self._frame(agent_id, timestamp, [f'"sensor":"{sensor}"', *fields])

    def _frame(self, agent_id: int, timestamp: float, fields: Iterable[str]) -> bytes:
        # In lockstep, an answer echoes its state's stamp to the nanosecond.
        stamp = _value(timestamp, 9 if self.lockstep else 3)
        return f'{{"id":{agent_id},"t":{stamp},{",".join(fields)}}}'.encode()


def _value(value: float | tuple[float, ...], decimals: int) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(_value(number, decimals) for number in value)}]"
    return f"{value:.{decimals}f}" if isfinite(value) else "null"
