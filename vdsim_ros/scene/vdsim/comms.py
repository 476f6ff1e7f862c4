"""Comms files: the UDP channels of a scene."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address
from operator import attrgetter
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import AfterValidator

from vdsim_ros.core.errors import suggestion
from vdsim_ros.core.kinds import CODECS, SENSOR_TYPES
from vdsim_ros.core.limits import MAX_CHANNELS
from vdsim_ros.core.math.geodesy import Datum
from vdsim_ros.core.names import is_valid_name
from vdsim_ros.formats.schema import (
    KindKeys,
    Number,
    OneOf,
    Raw,
    Schema,
    Text,
    bounded,
    key,
    read_schema,
    spellings,
)
from vdsim_ros.formats.source_value import Report, SourceValue, child_key

if TYPE_CHECKING:
    from vdsim_ros.scene.model import Agent, Scene
    from vdsim_ros.sensors.sensor_type import SensorType
    from vdsim_ros.wire.codec import Codec

Address = tuple[str, int]
LOOPBACK = "127.0.0.1"
# What a channel that names none speaks, and so does single-port mode.
DEFAULT_TEMPLATE = "vds1"
# VDSim writes a template's direction after its name.
SENDING, RECEIVING = "_state", "_cmd"
_LATEST_VERSION = 5


def dotted_ipv4(text: str) -> str:
    """The text, if it is an address. Raises ValueError."""
    try:
        return str(IPv4Address(text))
    except ValueError:
        expected = f"a dotted IPv4 address such as {LOOPBACK}"
        raise ValueError(f"expected {expected}, found {text!r}") from None


Ip = Annotated[Text, AfterValidator(dotted_ipv4)]
# A port of 0 or below is off.
Port = Annotated[int, bounded(le=65535)]


class Origin(Schema):
    """A GNSS datum: where on the earth the world's origin lies, on WGS84."""

    lat: Annotated[float, bounded(ge=-90, le=90)] = key(0.0, "deg", "The latitude.")
    lon: Number = key(0.0, "deg", "The longitude.")
    alt: Number = key(0.0, "m", "The height above the ellipsoid.")

    def datum(self) -> Datum:
        return Datum(self.lat, self.lon, self.alt)


class Destination(Schema):
    """Where a channel sends."""

    ip: Ip = key(LOOPBACK, "", "A dotted IPv4 address. The command ports accept this host too.")
    port: Port = key(0, "1", "The UDP port. With 0 or below, this destination is skipped.")


class Listen(Schema):
    """Where a channel receives commands, for any agent."""

    ip: Ip | None = key(
        None,
        "",
        "The address to bind, which opens the port to whoever can reach it; 0.0.0.0 is every "
        "interface. Without it, only this host and the hosts in the channels' `to` are accepted.",
    )
    port: Port = key(0, "1", "The UDP port. With 0 or below, the channel is skipped.")


def _template_names(name: str) -> list[str]:
    codec = CODECS[name]
    sending, receiving = [name + SENDING], [name + RECEIVING]
    return [name, *sending * codec.sends_state, *receiving * codec.receives_commands]


class _AnyTemplate:
    """Lists the installed templates in the JSON Schema."""

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"enum": ["", *spellings([t for name in CODECS for t in _template_names(name)])]}


class ChannelEntry(Schema):
    """One UDP channel. It either sends a `source` to some destinations, or listens for commands."""

    direction: Annotated[str, OneOf("in", "out")] = key(
        "out", "", "Whether it listens or sends. A channel that has `listen` always listens."
    )
    template: Annotated[str, _AnyTemplate()] = key(
        DEFAULT_TEMPLATE,
        "",
        "The datagrams' format. `vds1` sends states (as `vds1_state` too) and receives commands "
        "(as `vds1_cmd` too). `json` and `nmea_gga` send states and sensors. Plug-ins add more.",
    )
    source: Text = key(
        "",
        "",
        "What it sends: `<agent>.state` at every step, or `<agent>.sensor.<id or type>` at the "
        "sensor's rate. `<agent>` is an id or a name, but `ego` always means the scene's first "
        "agent. If the scene lacks that agent, the channel warns, and is silent until it spawns.",
    )
    to: Raw[list[Destination]] | None = key(
        None, "", "The destinations, which all get the same datagram."
    )
    origin: Origin | None = key(None, "", "This channel's GNSS datum, in place of the scene's.")
    listen: Listen | None = key(None, "", "Where it receives commands, for any agent.")
    version: Annotated[int, bounded(ge=1, le=_LATEST_VERSION)] = key(
        _LATEST_VERSION, "1", "The version of the STATE packets that `vds1` sends."
    )
    params: Raw[dict[str, Any]] | None = key(
        None, "", "The template's own keys. Only a plug-in's template has any."
    )
    transport: Annotated[str, OneOf("udp")] = key("udp", "", "Always `udp`.")

    @classmethod
    def kind_keys(cls) -> Iterable[KindKeys]:
        return (
            KindKeys(codec.Params, under="params", when=("template", template))
            for name, codec in CODECS.items()
            if codec.Params
            for template in _template_names(name)
        )


class CommsFile(Schema):
    """The UDP channels of a scene."""

    name: Text = key("", "", "A label, which nothing reads.")
    channels: Raw[list[ChannelEntry]] | None = key(
        None, "", "The channels. Without any, UDP runs in single-port mode."
    )


class Source(NamedTuple):
    """What a channel sends: an agent's state or, if it names a sensor, that one's samples."""

    agent: int | str  # an id or a name
    sensor: str = ""

    def __str__(self) -> str:
        return f"{self.agent}.sensor.{self.sensor}" if self.sensor else f"{self.agent}.state"

    def find_sensor(self, agent: "Agent") -> "SensorType | None":
        by_precedence = ("name", "id", "type", "kind")
        found = (s for k in by_precedence for s in agent.sensors if getattr(s, k) == self.sensor)
        return next(found, None)


@dataclass(frozen=True)
class Channel:
    """A template, with the keys that its codec may read."""

    template: str = DEFAULT_TEMPLATE
    params: Schema | None = None
    origin: Datum | None = None
    version: int = _LATEST_VERSION
    label: str = field(default="", compare=False)  # how messages name the channel

    @property
    def codec(self) -> "type[Codec]":
        return CODECS[self.template]

    def can_send(self, sensor: "SensorType") -> bool:
        groups, required = sensor.noise_groups, self.codec.required_signal
        return required in groups if required else bool(groups)


@dataclass(frozen=True, kw_only=True)
class Sender(Channel):
    """A channel that sends whenever an agent of its `source` exists."""

    source: Source = field(compare=False)
    # The agent's id and the sensor's name, where the scene began with them.
    resolved: Source
    destinations: tuple[Address, ...]

    def sensor_of(self, agent: "Agent") -> "SensorType | None":
        sensor = self.source.find_sensor(agent)
        return sensor if sensor and self.can_send(sensor) else None


@dataclass(frozen=True)
class Comms:
    """A scene's channels. A scene without any runs in single-port mode."""

    senders: tuple[Sender, ...] = ()
    listeners: tuple[tuple[Listen, Channel], ...] = ()

    def warnings_for(self, agent: "Agent") -> Iterator[str]:
        """The sensor channels that name a newly spawned agent, and that it cannot feed."""
        for sender in self.senders:
            named, sensor = sender.source
            if sensor and named in (agent.id, agent.name) and not sender.sensor_of(agent):
                problem = f"has no sensor '{sensor}' that can be sent as {sender.template}"
                yield f"{problem}, so the UDP channel {sender.source} stays silent"


def sensor_channels(scene: "Scene") -> dict[int, tuple["Agent", "SensorType"]]:
    """The sensors that feed a channel now, by the channel's number among the senders."""
    senders = scene.comms.senders if scene.comms else ()
    wanted = {number: sender for number, sender in enumerate(senders) if sender.source.sensor}
    agents = {handle: a for a in scene.agents for handle in (a.id, a.name)} if wanted else {}
    return {
        number: (agent, sensor)
        for number, sender in wanted.items()
        if (agent := agents.get(sender.source.agent)) and (sensor := sender.sensor_of(agent))
    }


def read_comms(
    document: SourceValue, agents: Sequence["Agent"] | None, report: Report
) -> Comms | None:
    """The channels that have a port, or None if the file declares none.

    Without the scene's `agents`, sources are taken on trust. Raises SceneError.
    """
    channels = read_schema(CommsFile, document, report).channels
    if not (entries := channels.elements(MAX_CHANNELS) if channels else []):
        return None
    senders: list[Sender] = []
    listeners: list[tuple[Listen, Channel]] = []
    by_port: dict[int, Channel] = {}
    for entry in entries:
        keys = read_schema(ChannelEntry, entry, report)
        if keys.direction == "out" and not keys.listen:
            senders += filter(None, [_sender(keys, entry, agents, report)])
            continue
        template = _template(keys, entry, RECEIVING, lambda codec: codec.receives_commands)
        channel = Channel(template, _params(template, entry, report))
        if keys.to and keys.to.value:
            raise keys.to.error("a channel listens or sends; give this a channel of its own")
        if keys.listen is None or keys.listen.port <= 0:
            report.warn(
                entry.get("listen") or entry, "no port to listen on; the channel is skipped"
            )
        elif by_port.setdefault(keys.listen.port, channel) != channel:
            raise entry.error_at("listen.port", "has another template or other params already")
        else:
            listeners.append((keys.listen, channel))
    return Comms(tuple(senders), tuple(listeners))


def _template(
    keys: ChannelEntry, entry: SourceValue, suffix: str, fits: Callable[["type[Codec]"], bool]
) -> str:
    written = keys.template.lower() or DEFAULT_TEMPLATE
    for name in (written.removesuffix(suffix), written):
        if name in CODECS and fits(CODECS[name]):
            return name
    expected = _templates_that(fits, suffix if suffix == RECEIVING else "")
    raise entry.error_at("template", f"unknown template '{keys.template}', expected {expected}")


def _templates_that(fits: Callable[["type[Codec]"], bool], suffix: str = "") -> str:
    *others, last = (name + suffix for name, codec in CODECS.items() if fits(codec))
    return f"{', '.join(others)} or {last}" if others else last


def _params(template: str, entry: SourceValue, report: Report) -> Schema | None:
    written = entry.get("params")
    if schema := CODECS[template].Params:
        absent = SourceValue({}, child_key(entry.key, "params"), entry.file, entry.line)
        return read_schema(schema, written or absent, report)
    if written:
        raise written.error(f"the template {template} has no params")
    return None


def _sender(
    keys: ChannelEntry, entry: SourceValue, agents: Sequence["Agent"] | None, report: Report
) -> Sender | None:
    listed = keys.to.elements() if keys.to else []
    targets = [read_schema(Destination, target, report) for target in listed]
    template = _template(keys, entry, SENDING, lambda c: c.sends_state or c.sends_sensors)
    origin = keys.origin.datum() if keys.origin else None
    channel = Channel(template, _params(template, entry, report), origin, keys.version)
    source = _source(keys.source, entry, agents or (), report)
    subject, ability = ("sensor", "sends_sensors") if source.sensor else ("state", "sends_state")
    if not (fits := attrgetter(ability))(channel.codec):
        raise entry.error_at("template", f"a {subject} is sent as {_templates_that(fits)}")
    agent = None if agents is None else _find_agent(source, entry, agents, report)
    resolved = _resolve(source, agent, channel, entry, report) if agent else source
    if resolved is None:
        return None
    destinations = tuple((target.ip, target.port) for target in targets if target.port > 0)
    if not destinations:
        report.warn(keys.to or entry, "no port to send to; the channel is skipped")
        return None
    for off in (place for place, to in zip(listed, targets, strict=True) if to.port <= 0):
        report.warn(off, "no port to send to; this destination is skipped")
    what = f"{agent.name if agent else f'agent {source.agent}'}'s {resolved.sensor or 'state'}"
    label = f"{what} as {template} to UDP {', '.join(f'{ip}:{port}' for ip, port in destinations)}"
    shared = vars(replace(channel, label=label))
    return Sender(**shared, source=source, resolved=resolved, destinations=destinations)


def _source(text: str, entry: SourceValue, agents: Sequence["Agent"], report: Report) -> Source:
    """Reads `source`, and puts the first agent's id in place of `ego`."""
    parts = re.fullmatch(r"(?:([0-9]{1,10})|([^.]+))\.(?:state|sensor\.(.+))", text)
    if not parts or (parts[2] and not is_valid_name(parts[2])):
        known = "<agent>.state or <agent>.sensor.<sensor>"
        raise entry.error_at("source", f"unknown source '{text}', expected {known}")
    number, name, sensor = parts.groups("")
    if name != "ego" or not agents:
        return Source(name or int(number), sensor)
    if any(agent.name == "ego" for agent in agents[1:]):
        problem = f"'ego' means the first agent, {agents[0].id}, and not the one named ego"
        report.warn(entry.value["source"], f"{problem}; write its id")
    return Source(agents[0].id, sensor)


def _find_agent(
    source: Source, entry: SourceValue, agents: Sequence["Agent"], report: Report
) -> "Agent | None":
    """An agent that the scene lacks may be spawned later, so a misspelt name can only warn."""
    agent = next((a for a in agents if source.agent in (a.id, a.name)), None)
    if agent is None:
        names = ["ego", *(a.name for a in agents)] if agents else []
        hint = suggestion(source.agent, names) if isinstance(source.agent, str) else ""
        problem = f"the scene has no agent {source.agent}{hint or '.'}"
        report.warn(entry.value["source"], f"{problem} The channel is silent until one is spawned")
    return agent


def _resolve(
    source: Source, agent: "Agent", channel: Channel, entry: SourceValue, report: Report
) -> Source | None:
    """The agent's id and its sensor's name. One comms file may serve agents that lack a type."""
    if not source.sensor:
        return Source(agent.id)
    if sensor := source.find_sensor(agent):
        if not channel.can_send(sensor):
            problem = f"a {sensor.type} sensor cannot be sent as {channel.template}"
            raise entry.error_at("source", problem)
        return Source(agent.id, sensor.name)
    names = [sensor.name for sensor in agent.sensors]
    hint = suggestion(source.sensor, names) or f" (it has {', '.join(names[:20])})"
    problem = f"the agent has no sensor '{source.sensor}'{hint}"
    if source.sensor in SENSOR_TYPES:
        report.warn(entry.value["source"], f"{problem}; the channel is silent until it has one")
        return Source(agent.id, source.sensor)
    if not report.is_edited:
        raise entry.error_at("source", problem)
    report.warn(entry.value["source"], f"{problem}; the channel is skipped")
    return None
