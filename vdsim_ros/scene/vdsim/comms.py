"""Comms files: the UDP channels of a scene."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Annotated, Protocol

from pydantic import AfterValidator, Field

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.limits import MAX_CHANNELS
from vdsim_ros.core.math.geodesy import Datum
from vdsim_ros.formats.schema import NO_BOOL, Number, OneOf, Raw, Schema, Text, bounded, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.agents.sensors import GROUPS, Sensor

Address = tuple[str, int]
LOOPBACK = "127.0.0.1"
_SEND_TEMPLATES = {
    "": "vds1",
    "vds1": "vds1",
    "vds1_state": "vds1",
    "json": "json",
    "nmea_gga": "nmea_gga",
}


def dotted_ipv4(text: str) -> str:
    """The text, if it is an address. Raises ValueError."""
    try:
        return str(IPv4Address(text))
    except ValueError:
        raise ValueError(
            f"expected a dotted IPv4 address such as {LOOPBACK}, found {text!r}"
        ) from None


Ip = Annotated[Text, AfterValidator(dotted_ipv4)]
# A port of 0 or below is off.
Port = Annotated[int, Field(le=65535), NO_BOOL]


class Origin(Schema):
    """A GNSS datum: degrees, and metres above the WGS84 ellipsoid."""

    lat: Annotated[float, bounded(ge=-90, le=90), NO_BOOL] = 0.0
    lon: Number = 0.0
    alt: Number = 0.0

    def datum(self) -> Datum:
        return Datum(self.lat, self.lon, self.alt)


class Destination(Schema):
    """Where a channel sends."""

    ip: Ip = LOOPBACK
    port: Port = 0


class Listen(Schema):
    """Where a channel receives."""

    ip: Ip | None = None
    port: Port = 0


class ChannelForm(Schema):
    """One channel of a comms file."""

    direction: Annotated[str, OneOf("in", "out")] = "out"
    template: Text = "vds1"
    source: Text = ""
    to: Annotated[SourceValue | None, Raw(list[Destination])] = None
    origin: Origin | None = None
    listen: Listen | None = None
    version: Annotated[int, Field(ge=1, le=5), NO_BOOL] = 5
    transport: Annotated[str, OneOf("udp")] = "udp"


class CommsFile(Schema):
    """The UDP channels of a scene."""

    name: Text = ""
    channels: Annotated[SourceValue | None, Raw(list[ChannelForm])] = None


@dataclass(frozen=True)
class Sender:
    """A channel that sends an agent's state or, if `sensor` is a sensor's name, its samples."""

    template: str
    agent_id: int
    destinations: tuple[Address, ...]
    sensor: str = ""
    origin: Datum | None = None
    version: int = 5
    source: str = field(default="", compare=False)  # as it was written


@dataclass(frozen=True)
class Comms:
    """A scene's channels. A scene without any runs in single-port mode."""

    senders: tuple[Sender, ...] = ()
    listeners: tuple[Listen, ...] = ()


class _Agent(Protocol):
    @property
    def id(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def sensors(self) -> tuple[Sensor, ...]: ...


def read_comms(
    document: SourceValue, agents: Sequence[_Agent] | None, report: Report
) -> Comms | None:
    """The channels that can run, or None if the file declares none.

    Without the scene's `agents`, sources are taken on trust. Raises SceneError.
    """
    channels = read_schema(CommsFile, document, report).channels
    if not (entries := channels.elements(MAX_CHANNELS) if channels else []):
        return None
    senders: list[Sender] = []
    listeners: list[Listen] = []
    for entry in entries:
        form = read_schema(ChannelForm, entry, report)
        try:
            if form.direction == "in" or form.listen:
                listeners.append(_listener(form, entry))
            else:
                senders.append(_sender(form, entry, agents, report))
        except _SkipError as skip:
            key, problem = skip.args
            report.warn(entry.get(key) or entry, f"{problem}; the channel is skipped")
    return Comms(tuple(senders), tuple(listeners))


class _SkipError(Exception):
    """A channel's key, and why the channel is off. One file may serve scenes with less in them."""


def _listener(form: ChannelForm, entry: SourceValue) -> Listen:
    if form.template.lower() not in ("vds1", "vds1_cmd", ""):
        raise entry.error_at("template", f"unknown template '{form.template}', expected vds1_cmd")
    if form.to and form.to.value:
        raise form.to.error("a channel listens or sends; give this a channel of its own")
    if form.listen is None or form.listen.port <= 0:
        raise _SkipError("listen", "no port to listen on")
    return form.listen


def _sender(
    form: ChannelForm, entry: SourceValue, agents: Sequence[_Agent] | None, report: Report
) -> Sender:
    listed = form.to.elements() if form.to else []
    targets = [read_schema(Destination, target, report) for target in listed]
    template = _SEND_TEMPLATES.get(form.template.lower())
    if template is None:
        known = "vds1, json or nmea_gga"
        raise entry.error_at("template", f"unknown template '{form.template}', expected {known}")
    selector, _, what = form.source.partition(".")
    if what != "state" and not what.startswith("sensor."):
        known = "<agent>.state or <agent>.sensor.<sensor>"
        raise entry.error_at("source", f"unknown source '{form.source}', expected {known}")
    if what != "state" and template == "vds1":
        raise entry.error_at("template", "a sensor is sent as json or nmea_gga")
    agent_id = _agent_id(selector, agents, entry)
    if agents and selector == "ego" and any(a.name == "ego" and a.id != agent_id for a in agents):
        problem = (
            f"'ego' means the first agent, {agent_id}, and not the one named ego; write its id"
        )
        report.warn(entry.value["source"], problem)
    sensor = "" if what == "state" else what.removeprefix("sensor.")
    if what != "state" and agents is not None:
        sensors = next(a.sensors for a in agents if a.id == agent_id)
        sensor = _sensor_name(sensor, sensors, template, entry, report)
    destinations = tuple((target.ip, target.port) for target in targets if target.port > 0)
    if not destinations:
        raise _SkipError("to", "no port to send to")
    for off in (place for place, to in zip(listed, targets, strict=True) if to.port <= 0):
        report.warn(off, "no port to send to; this destination is skipped")
    origin = form.origin.datum() if form.origin else None
    return Sender(template, agent_id, destinations, sensor, origin, form.version, form.source)


def _agent_id(selector: str, agents: Sequence[_Agent] | None, entry: SourceValue) -> int:
    """From an id, a name, or `ego` for the first agent."""
    number = int(selector) if re.fullmatch("[0-9]{1,10}", selector) else None
    if agents is None:
        return number or 0
    for agent in agents:
        if selector in ("ego", agent.name) or number == agent.id:
            return agent.id
    problem = f"the scene has no agent {selector}"
    if number is None and selector != "ego":
        hint = suggestion(selector, ["ego", *(agent.name for agent in agents)])
        raise entry.error_at("source", problem + hint)
    raise _SkipError("source", problem)


def _sensor_name(
    wanted: str, sensors: tuple[Sensor, ...], template: str, entry: SourceValue, report: Report
) -> str:
    matches = [
        s for key in ("name", "id", "type", "kind") for s in sensors if getattr(s, key) == wanted
    ]
    if not matches:
        names = [sensor.name for sensor in sensors]
        hint = suggestion(wanted, names) or f" (it has {', '.join(names[:20])})"
        problem = f"the agent has no sensor '{wanted}'{hint}"
        if wanted in GROUPS or report.is_edited:
            raise _SkipError("source", problem)
        raise entry.error_at("source", problem)
    groups = GROUPS[matches[0].type]
    if not groups or (template == "nmea_gga" and "gnss_pos" not in groups):
        raise entry.error_at("source", f"a {matches[0].type} sensor cannot be sent as {template}")
    return matches[0].name
