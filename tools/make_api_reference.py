"""`make api`: writes docs/reference/python.md, from the docstrings of the public names."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent, wrap
from typing import Any

import griffe

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference/python.md"
# A member whose docstring starts so serves the package's other layers, and is left out.
INTERNAL = "Internal:"
# Each name is one that `vdsim_ros` exports, or else the end of a class's dotted path.
SECTIONS = {
    "Running a scene": "Simulation Recorder SceneError RunError",
    "Commands": "Command SpeedCommand TwistCommand AccelCommand AutowareControl AutowareGear",
    "States and events": "State Internals AmrStatus VehicleInterfaceState Contact Verdict",
    "Sensor samples": "ImuSample GnssSample WheelSpeedSample SteerSample LidarSample CameraSample",
    "The factory": "FactoryAccess ArmAccess ToolPose CargoState state.Event state.Activity",
}
HEAD = """\
# Python API

<!-- `make api` writes this page from the docstrings. Edit those. -->

The public names are those on this page, and the ROS messages in `vdsim_ros.msg`. Everything else
may change between releases. Import a name from `vdsim_ros` itself, unless its section names another
module; the classes that a simulation only returns need no import. Units are SI, and angles are in
radians. [Write a controller](../guides/controllers.md) and
[Pause, reset and spawn](../guides/stepping.md) have examples.
"""
_LINE_LENGTH = 88
_MESSAGE_FILE = re.compile(r"\bmsg/\w+\.msg")


class Reference:
    """Reads the source without importing it, so it compiles nothing."""

    def __init__(self) -> None:
        self._package: Any = griffe.load("vdsim_ros", search_paths=[ROOT], allow_inspection=False)
        self.undocumented: list[str] = []

    def page(self) -> str:
        """The Markdown. It also fills `undocumented`."""
        sections = {title: [*map(self._find, names.split())] for title, names in SECTIONS.items()}
        sections["UDP packets: `vdsim_ros.wire.vds1`"] = [
            *(m for m in _own_members(self._package["wire.vds1"]) if not m.is_attribute),
            self._find("PacketError"),
        ]
        # All other exports, so that none can be missed.
        sections["For plug-ins"] = [self._find(str(name)) for name in self._package.exports]
        blocks, seen = [HEAD.rstrip()], set()
        for title, members in sections.items():
            if new := [member for member in members if member.path not in seen]:
                seen |= {member.path for member in new}
                blocks += [f"## {title}", *(b for member in new for b in self._entry(member))]
        return "\n\n".join(blocks) + "\n"

    def _find(self, name: str) -> Any:
        if name in self._package.exports:
            return self._package[name].final_target
        found = [each for each in _classes(self._package) if each.path.endswith(f".{name}")]
        if len(found) != 1:
            raise LookupError(f"expected one class {name}, found {[each.path for each in found]}")
        return found[0]

    def _entry(self, item: Any) -> Iterator[str]:
        yield f"### {item.name}"
        if item.is_class:
            yield from self._class(item)
        else:
            yield _code(self._signature(item) if item.is_function else self._assignment(item))
            yield self._docstring(item)

    def _class(self, owner: Any) -> Iterator[str]:
        members = self._members(owner)
        public = [base.name for base in owner.mro() if base.name in self._package.exports]
        shown = public[:1] if owner.mro() else list(map(str, owner.bases))
        fields = [member for member in members if _is_field(member)]
        bases = f"({', '.join(shown)})" * bool(shown)
        lines = [f"class {owner.name}{bases}", *map(self._field, fields)]
        yield self._docstring(owner)
        if fields or bases:
            yield _code("\n".join(lines))
        constructor = owner.members.get("__init__")
        if constructor and constructor.has_docstring and not _is_internal(constructor):
            yield _code(self._signature(constructor, owner.name))
            yield self._docstring(constructor)
        attributes = [
            f"- `{member.name}{self._annotation(member)}`: "
            + indent(self._docstring(member), "  ")[2:]
            for member in members
            if member.is_attribute and not _is_field(member)
            if member.has_docstring or "property" in member.labels
        ]
        if attributes:
            yield "\n".join(attributes)
        for method in (member for member in members if member.is_function):
            yield f"#### {owner.name}.{method.name}"
            yield _code(self._signature(method))
            yield self._docstring(method)

    def _members(self, owner: Any) -> list[Any]:
        """With those of bases that are not public, and without overrides that say nothing new."""
        public = [base for base in owner.mro() if base.name in self._package.exports]
        inherited = {name for base in public for name in base.members}
        by_name: dict[str, Any] = {}
        for each in (owner, *(base for base in owner.mro() if base not in public)):
            for member in _own_members(each):
                if member.is_attribute or member.has_docstring or member.name not in inherited:
                    by_name.setdefault(member.name, member)
        return list(by_name.values())

    def _field(self, field: Any) -> str:
        """Its line in the class's listing, below its docstring as a comment."""
        comment = wrap(field.docstring.value, _LINE_LENGTH) if field.has_docstring else []
        lines = [*(f"# {line}" for line in comment), self._assignment(field)]
        return indent("\n".join(lines), "    ")

    def _docstring(self, item: Any) -> str:
        if not item.has_docstring:
            self.undocumented.append(item.path)
            return ""
        return _MESSAGE_FILE.sub(r"[\g<0>](../../\g<0>)", item.docstring.value)

    def _annotation(self, attribute: Any) -> str:
        return f": {self._text(attribute.annotation)}" if attribute.annotation else ""

    def _assignment(self, attribute: Any) -> str:
        value = f" = {self._text(attribute.value)}" if attribute.value else ""
        return f"{attribute.name}{self._annotation(attribute)}{value}"

    def _signature(self, function: Any, name: str | None = None) -> str:
        kinds, words = griffe.ParameterKind, list[str]()
        parameters = [p for p in function.parameters if p.name not in ("self", "cls")]
        for parameter, following in zip(parameters, [*parameters[1:], None], strict=False):
            stars = {kinds.var_positional: "*", kinds.var_keyword: "**"}.get(parameter.kind, "")
            if parameter.kind is kinds.keyword_only and not any(w[0] == "*" for w in words):
                words.append("*")
            default = f" = {self._text(parameter.default)}" * bool(parameter.default and not stars)
            words.append(f"{stars}{parameter.name}: {self._text(parameter.annotation)}{default}")
            if parameter.kind is kinds.positional_only and not (
                following and following.kind is kinds.positional_only
            ):
                words.append("/")
        returns = self._text(function.returns)
        end = ")" if returns == "None" else f") -> {returns}"
        prefix = "@classmethod\n" * ("classmethod" in function.labels)
        line = f"{name or function.name}({', '.join(words)}{end}"
        if len(line) > _LINE_LENGTH:
            line = "\n".join([f"{name or function.name}(", *(f"    {w}," for w in words), end])
        return prefix + line

    def _text(self, expression: Any) -> str:
        """With our type aliases and constants written out, since users cannot look those up."""
        if not isinstance(expression, griffe.Expr):
            return str(expression)
        return "".join(map(self._written_out, expression.iterate(flat=True)))

    def _written_out(self, token: Any) -> str:
        if isinstance(token, str) or not token.canonical_path.startswith("vdsim_ros."):
            return str(token)
        named = self._package.modules_collection[token.canonical_path]
        is_constant = named.is_attribute and named.parent.is_module
        is_plain = is_constant and not isinstance(named.value, griffe.ExprCall)
        return self._text(named.value) if is_plain else str(token)


def _own_members(owner: Any) -> list[Any]:
    return [
        member
        for member in owner.members.values()
        if not (member.is_alias or member.name.startswith("_") or _is_internal(member))
    ]


def _is_internal(member: Any) -> bool:
    return bool(member.has_docstring and member.docstring.value.startswith(INTERNAL))


def _is_field(member: Any) -> bool:
    """Whether the class's body declares it, as that of a named tuple or an enumeration does."""
    is_plain = member.is_attribute and "property" not in member.labels
    return bool(is_plain and not member.source.lstrip().startswith("self."))


def _classes(module: Any) -> Iterator[Any]:
    for member in module.members.values():
        if not member.is_alias:
            yield from _classes(member) if member.is_module else [member] * member.is_class


def _code(text: str) -> str:
    return f"```py\n{text}\n```"


if __name__ == "__main__":
    reference = Reference()
    PAGE.write_text(reference.page(), encoding="utf-8")
    if reference.undocumented:
        sys.exit("These public names need a docstring:\n" + "\n".join(reference.undocumented))
