"""Reads XML into elements that remember their file and line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

from vdsim_ros.core.errors import SceneError
from vdsim_ros.core.state import Vector
from vdsim_ros.formats.files import read_text
from vdsim_ros.formats.user_text import printable

MAX_ELEMENTS, MAX_DEPTH = 1_000_000, 100
_LARGEST_NUMBER = 1e100
_REMARK = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:(-->)|\Z)|<\?xml\s.*?(?:(\?>)|\Z)", re.DOTALL
)
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


@dataclass(eq=False, slots=True)
class Element:
    """An element. A `path` is the tags of nested children, as in "surface/friction"."""

    tag: str
    attributes: dict[str, str]
    file: Path
    line: int  # 0 in what xacro has written
    owner: str = ""  # the nearest element above that has a name, as in "link 'door'"
    text: str = ""
    children: list["Element"] = field(default_factory=list, repr=False)

    @property
    def name(self) -> str:
        return self.attributes.get("name", "")

    @property
    def label(self) -> str:
        return f"{self.tag} {quoted(self.name)}" if self.name else f"<{self.tag}>"

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def find(self, path: str) -> "Element | None":
        tag, _, rest = path.partition("/")
        child = next((child for child in self.children if child.tag == tag), None)
        return child.find(rest) if child and rest else child

    def require(self, path: str) -> "Element":
        """The child at this path, which must have a text."""
        if not ((child := self.find(path)) and child.text):
            raise self.error(f"needs a <{path}>")
        return child

    def walk(self) -> Iterator["Element"]:
        """This element, and all below it."""
        yield self
        for child in self.children:
            yield from child.walk()

    def text_at(self, path: str, default: str = "") -> str:
        child = self.find(path)
        return child.text if child and child.text else default

    def numbers(self, *counts: int) -> tuple[float, ...]:
        """The text as numbers, of which there must be one of these counts."""
        try:
            values = tuple(map(float, self.text.split()))
        except ValueError:
            values = ()
        if len(values) not in counts or not all(abs(v) < _LARGEST_NUMBER for v in values):
            expected = " or ".join(map(str, counts)) + " numbers" if counts != (1,) else "a number"
            hint = "; write decimal points, and spaces between numbers" * ("," in self.text)
            raise self.error(f"expected {expected}, found {quoted(self.text)}{hint}")
        return values

    def number_at(self, path: str, default: float) -> float:
        child = self.find(path)
        return child.numbers(1)[0] if child and child.text else default

    def vector_at(self, path: str, default: Vector) -> Vector:
        child = self.find(path)
        x, y, z = child.numbers(3) if child and child.text else default
        return x, y, z

    def flag_at(self, path: str, *, default: bool = False) -> bool:
        child = self.find(path)
        return child.as_flag(child.text) if child and child.text else default

    def as_flag(self, text: str) -> bool:
        """This element's text, or one of its attributes, as true or false."""
        if (flag := _FLAGS.get(text.strip().lower())) is None:
            raise self.error(f"expected true or false, found {quoted(text)}")
        return flag

    def error(self, problem: str) -> SceneError:
        place = f"{self.file}:{self.line}" if self.line else str(self.file)
        key = f"{self.label} of {self.owner}" if self.owner and not self.name else self.label
        return SceneError(problem, place, key=key)


def quoted(text: str) -> str:
    """A file's text for a message of one line."""
    text = " ".join(text.split())
    return f"'{printable(text if len(text) <= 160 else text[:157] + '...')}'"


def read_xml_text(path: Path) -> str:
    """Tags and numbers are ASCII, so a comment in another encoding does no harm."""
    return read_text(path, errors="replace")


def without_remarks(text: str) -> str:
    """The text without comments and declaration, but with their lines.

    Gazebo takes a `--` in a comment, and a licence above the declaration. Strict XML does not.
    """
    return _REMARK.sub(lambda m: "\n" * m[0].count("\n") if m.lastindex else m[0], text)


def parse_xml(text: str, file: Path, *, has_lines: bool = True) -> Element:
    """The root element. Raises SceneError, also for entities, which can grow without bound."""
    parser, count = expat.ParserCreate(), 0
    document = Element("", {}, file, 0)
    open_elements: list[tuple[Element, list[str]]] = [(document, [])]

    def refusal(problem: str, line: int) -> SceneError:
        return SceneError(problem, f"{file}:{line}" if has_lines else str(file))

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal count
        line, parent = parser.CurrentLineNumber, open_elements[-1][0]
        if (count := count + 1) > MAX_ELEMENTS:
            raise refusal(f"has more than {MAX_ELEMENTS:,} elements", line)
        if len(open_elements) > MAX_DEPTH:
            raise refusal(f"is nested deeper than {MAX_DEPTH} levels", line)
        owner = parent.label if parent.name else parent.owner
        parent.children.append(element := Element(tag, attributes, file, line * has_lines, owner))
        open_elements.append((element, []))

    def end(_: str) -> None:
        element, pieces = open_elements.pop()
        element.text = "".join(pieces).strip()

    def characters(piece: str) -> None:
        open_elements[-1][1].append(piece)

    def entity(*_: object) -> None:
        raise refusal("declares an XML entity; write its text out", parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = characters
    parser.EntityDeclHandler, parser.buffer_text = entity, True
    try:
        parser.Parse(without_remarks(text), True)
    except expat.ExpatError as error:
        last = open_elements[-1][0]
        inside = f", inside the <{last.tag}> of line {last.line}" if last.line else ""
        problem = f"is no valid XML: {expat.ErrorString(error.code)}{inside}"
        raise refusal(problem, error.lineno) from None
    return document.children[0]
