"""A contact event."""

from typing import NamedTuple

from vdsim_ros.core.state import Vector


class Contact(NamedTuple):
    """An agent, or an arm, has begun to touch something.

    `kind` says what `other` names: an `agent`, an `obstacle`, or the `map` with all its walls. An
    arm also meets an `arm`, `cargo` and the `floor`. Where there is no name, `other` is the kind.
    `position` is in the world. `speed` is that of the agent's base_link relative to the other.
    `normal` is a unit vector in the world, from the other towards the agent, and `depth` is how far
    they overlap along it [m]. `closing_speed` is that at which the two points met, along the
    normal [m/s]. `impulse` is the size of the impact [N s], and 0 where one passes through.
    """

    time: float
    agent: str
    other: str
    kind: str
    position: Vector
    speed: float
    normal: Vector
    depth: float
    closing_speed: float = 0.0
    impulse: float = 0.0

    def as_overlap(self, other_label: str | None) -> str:
        """As in `inside 'crate', at (1.00, 2.00)`. The label is for another agent."""
        thing = "a wall of the map" if self.kind == "map" else other_label or f"'{self.other}'"
        return f"inside {thing}, at ({self.position[0]:.2f}, {self.position[1]:.2f})"
