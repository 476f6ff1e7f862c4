"""The messages that carry states. The bridges read them back the same way."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from vdsim_ros.core.bodies import Floats
from vdsim_ros.core.state import FIELD_INDEX, STATE_WIDTH
from vdsim_ros.messages.template import Template, header, slots, typestore
from vdsim_ros.messages.types import FLEET_TYPE
from vdsim_ros.scene.model import Agent
from vdsim_ros.topics.naming import WORLD_FRAME


class Member(NamedTuple):
    """What a FleetState says of an agent besides its state."""

    id: int
    name: str


def state_fields(agent_id: int, first: int) -> dict[str, Any]:
    """A VehicleState whose flat row starts at this element of the source."""
    row = slots(first + np.arange(STATE_WIDTH))
    numbers = {name.lower(): row[index] for name, index in FIELD_INDEX.items()}
    return {"header": header(WORLD_FRAME), "vehicle_id": agent_id, **numbers}


def fleet_template(
    members: Mapping[int, Agent | Member], rows: Floats, grains_ns: Sequence[int] = ()
) -> Template:
    """Over a table whose rows each start with an agent's state. `members` is by row."""
    states = [state_fields(member.id, k * rows.shape[1]) for k, member in members.items()]
    names = [member.name for member in members.values()]
    fields = {"header": header(WORLD_FRAME), "names": names, "states": states}
    return Template(FLEET_TYPE, fields, rows.reshape(-1), [1, *grains_ns])


def members_of(fleet: bytes) -> list[Member]:
    """From a serialised FleetState."""
    message: Any = typestore(FLEET_TYPE).deserialize_cdr(fleet, FLEET_TYPE)
    return [Member(s.vehicle_id, n) for s, n in zip(message.states, message.names, strict=True)]
