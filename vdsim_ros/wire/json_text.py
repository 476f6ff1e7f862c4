"""The `json` template: one object per datagram, in fixed point, with null for NaN."""

from math import isfinite

from vdsim_ros.core.samples import SignalSample
from vdsim_ros.core.state import State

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


def encode_state(state: State, vehicle_id: int, timestamp: float, t_decimals: int = 3) -> bytes:
    """VDSim's frame of true values."""
    fields = (
        f'"{key}":{_value(getattr(state, name), decimals)}' for key, name, decimals in _STATE_KEYS
    )
    return f'{{"id":{vehicle_id},"t":{_value(timestamp, t_decimals)},{",".join(fields)}}}'.encode()


def encode_sample(
    sample: SignalSample, vehicle_id: int, sensor_name: str, timestamp: float, t_decimals: int = 3
) -> bytes:
    """A sensor's sample under the names of `Simulation.measure`. A valid name needs no escapes."""
    fields = (
        f'"{key}":{_value(value, _SAMPLE_DECIMALS.get(key, 6))}'
        for key, value in sample._asdict().items()
    )
    head = f'"id":{vehicle_id},"t":{_value(timestamp, t_decimals)},"sensor":"{sensor_name}"'
    return f"{{{head},{','.join(fields)}}}".encode()


def _value(value: float | tuple[float, ...], decimals: int) -> str:
    if isinstance(value, tuple):
        return f"[{','.join(_value(number, decimals) for number in value)}]"
    return f"{value:.{decimals}f}" if isfinite(value) else "null"
