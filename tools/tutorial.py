"""Reads the files and the commands of the pages that a reader follows, for tests and pictures."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

TUTORIAL = Path(__file__).resolve().parent.parent / "docs/tutorial.md"
EXTENDING = TUTORIAL.with_name("extending.md")
_INTERRUPT = "^C"


class Listing(NamedTuple):
    """A block whose first line is `# NAME`, or `# NAME, at its end`."""

    name: str
    text: str
    is_appended: bool

    def save(self, folder: Path) -> None:
        with (folder / self.name).open("a" if self.is_appended else "w") as file:
            file.write(self.text)


class ShellCommand(NamedTuple):
    """A `$` line of a `console` block, and the output that the page shows below it."""

    line: str
    shown: str

    @property
    def is_in_second_terminal(self) -> bool:
        """Whether it runs beside the command before it, and gets Ctrl-C when that has ended."""
        return self.shown.rstrip().endswith(_INTERRUPT)

    def matches(self, output: str) -> bool:
        """`...` stands for any text, and all white space counts alike."""
        pieces = self.shown.rstrip().removesuffix(_INTERRUPT).split("...")
        pattern = ".*".join(re.escape(" ".join(piece.split())) for piece in pieces)
        return re.fullmatch(pattern, " ".join(output.split())) is not None


def steps(page: Path) -> Iterator[Listing | ShellCommand]:
    """In the page's order. Raises ValueError for a block that is neither."""
    source = page.read_text(encoding="utf-8")
    for language, text in re.findall(r"^```(\w*)\n(.*?)^```", source, re.DOTALL | re.MULTILINE):
        if language == "console" and text.startswith("$ "):
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                yield ShellCommand(*entry.split("\n", 1))
        elif title := re.match(r"# (\w+\.\w+)(, at its end)?\n", text):
            yield Listing(title[1], text, is_appended=bool(title[2]))
        else:
            raise ValueError(f"{page.name} has a block that is no file and no command:\n{text}")
