"""Reads an XML description, and expands it first if it is xacro."""

import json
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.xml.elements import Element, parse_xml, read_xml_text
from vdsim_ros.formats.xml.uris import Locator

MAX_CPU_S = 10
# The working folder must not come first on the worker's path: a file there could pose as a module.
_START_WORKER = (
    "import sys; sys.path[:] = sys.argv[1:]; "
    "from vdsim_ros.formats.xml.xacro_worker import main; main()"
)


def read_description(
    file: Path, locator: Locator, args: Mapping[str, str] | None = None
) -> Element:
    """The root element of a plain or a xacro file. Raises SceneError."""
    return parse_description(read_xml_text(locator.use(file)), file, locator, args)


def parse_description(
    text: str, file: Path, locator: Locator, args: Mapping[str, str] | None = None
) -> Element:
    """As `read_description`, of a text that counts as this file's."""
    root = parse_xml(text, file)
    has_macros = "xacro:" in text and any(e.tag.startswith("xacro:") for e in root.walk())
    if has_macros or ".xacro" in file.name.lower() or "xmlns:xacro" in root.attributes:
        return parse_xml(expand_xacro(text, file, locator, args or {}), file, has_lines=False)
    return root


def expand_xacro(text: str, file: Path, locator: Locator, args: Mapping[str, str]) -> str:
    """The expanded text. Raises SceneError.

    xacro keeps its state in globals, and a macro can grow without end. So it gets a process of
    its own, with limits on time and memory.
    """
    request = {
        "text": text,
        "file": str(file),
        "args": dict(args),
        "top_file": str(locator.file),
        "search_paths": [str(path) for path in locator.search_paths],
    }
    command = [sys.executable, "-c", _START_WORKER, *filter(None, sys.path)]
    worker = subprocess.run(
        command, input=json.dumps(request).encode(), capture_output=True, check=False
    )
    if worker.returncode < 0:
        raise SceneError(f"xacro: does not finish within {MAX_CPU_S} s", str(file))
    if worker.returncode:
        last_line = worker.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise SceneError(f"xacro: {last_line}", str(file))
    answer = json.loads(worker.stdout)
    if "problem" in answer:
        raise SceneError(answer["problem"], answer["place"])
    for name, folder in answer["packages"].items():
        locator.use_package(name, Path(folder))
    for included in answer["files"]:
        locator.use(Path(included), beside=file)
    return str(answer["text"])
