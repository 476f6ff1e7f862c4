"""The count of commands that were refused."""

import logging
from collections import Counter
from enum import Enum

log = logging.getLogger(__name__)


class Drop(Enum):
    """Why a command was refused. The value is its cure."""

    UNKNOWN_HOST = "name that host in a channel, or open the port with listen.ip or listen_ip"
    TOO_SHORT = "a CMD packet has 76 bytes"
    BAD_MAGIC = "a packet starts with the bytes 31 53 44 56, which read '1SDV'"
    BAD_VERSION = "send a version from 1 to 5"
    NOT_A_COMMAND = "this port takes msg_type 1 (CMD) only"
    BAD_CRC = "append zlib's CRC-32 of the first 72 bytes, little-endian"
    MALFORMED = "send what the template of the port's channel decodes"
    UNKNOWN_VEHICLE = "set vehicle_id to the id of an agent of the scene"
    STALE_SEQ = "raise seq with every packet, or send seq 0 once to restart the numbering"
    NOT_FINITE = "send no NaN or infinity; the last good command stays in force"
    INTERNAL_AGENT = "give the agent 'control: external' in the scene"
    NOT_TAKEN = "send a kind of command that the agent's model takes"


class DropCounter:
    """Counts drops by reason, and logs the first of each."""

    def __init__(self) -> None:
        self.counts: Counter[Drop] = Counter()

    def add(self, reason: Drop, sender: str) -> None:
        self.counts[reason] += 1
        if self.counts[reason] == 1:
            log.warning(
                "Dropped a command from %s (%s): %s. More like it are only counted.",
                *(sender, reason.name.lower(), reason.value),
            )

    def by_name(self) -> dict[str, int]:
        # Copied first, because another thread may be counting.
        return {reason.name.lower(): count for reason, count in dict(self.counts).items()}
