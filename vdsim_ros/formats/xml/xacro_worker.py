"""The process that runs xacro: a request on standard input, and its answer on standard output.

It replaces private functions of xacro, whose version is pinned for that reason.
"""

import ast
import json
import os
import resource
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any
from xml.dom import minidom

import xacro
from xacro import substitution_args

from vdsim_ros.core.errors import SceneError
from vdsim_ros.formats.files import MAX_BYTES
from vdsim_ros.formats.xml.elements import parse_xml, quoted, read_xml_text, without_remarks
from vdsim_ros.formats.xml.uris import Locator
from vdsim_ros.formats.xml.xacro import MAX_CPU_S

_MAX_MEMORY_BYTES = 2**30
# From these, an expression could reach the interpreter's frames and modules.
_INTERNALS = ("__", "gi_", "cr_", "ag_", "tb_")


def main() -> None:
    """Answers one request."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for kind, most in ((resource.RLIMIT_CPU, MAX_CPU_S), (resource.RLIMIT_DATA, _MAX_MEMORY_BYTES)):
        if not 0 <= resource.getrlimit(kind)[1] < most:
            resource.setrlimit(kind, (most, most))
    request = json.load(sys.stdin)
    try:
        with redirect_stdout(sys.stderr):
            answer = _expanded(request)
    except Exception as error:  # noqa: BLE001 - an expression may raise anything
        answer = _refusal(error, request["file"])
    json.dump(answer, sys.stdout)


def _expanded(request: dict[str, Any]) -> dict[str, Any]:
    locator = Locator(Path(request["top_file"]), map(Path, request["search_paths"]))
    packages: dict[str, str] = {}

    def find(name: str) -> str:
        if not (folder := locator.package(name)):
            raise SceneError(locator.why_missing(f"package://{name}"))
        return packages.setdefault(name, str(folder))

    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    substitution_args._eval = _only_computing(substitution_args._eval)
    xacro.safe_eval, xacro.parse = _only_computing(xacro.safe_eval), _parse_included
    del xacro._global_symbols["python"]["vars"]
    xacro.init_stacks(request["file"])
    xacro.substitution_args_context["filename"] = request["file"]
    document = _document(request["text"], Path(request["file"]))
    xacro.process_doc(document, mappings=request["args"])
    if len(text := document.toxml()) > MAX_BYTES:
        raise MemoryError
    files = [file for file in dict.fromkeys(xacro.all_includes) if Path(file).is_file()]
    return {"text": text, "files": files, "packages": packages}


def _only_computing(evaluate: Callable[..., Any]) -> Callable[..., Any]:
    """xacro's own check misses what a lambda or a comprehension holds."""

    def checked(expression: str, *scopes: Any) -> Any:
        for node in ast.walk(ast.parse(expression.strip(), mode="eval")):
            name = getattr(node, "attr", "")
            if name.startswith(_INTERNALS) or getattr(node, "id", "").startswith("__"):
                raise SceneError(f"{quoted(expression)} reaches into Python; it may only compute")
        return evaluate(expression, *scopes)

    return checked


def _document(text: str, file: Path) -> minidom.Document:
    parse_xml(text, file)  # for its limits, and its errors with a line
    return minidom.parseString(without_remarks(text))


def _parse_included(_: None, filename: str) -> minidom.Document:
    if not os.path.isfile(filename):  # noqa: PTH113
        # As xacro does it, so that an optional include is passed over.
        xacro.filestack.pop()
        raise xacro.XacroException(f"{filename} was not found", exc=FileNotFoundError())
    return _document(read_xml_text(Path(filename)), Path(filename))


def _refusal(error: Exception, file: str) -> dict[str, str]:
    cause: BaseException = error
    while isinstance(cause, xacro.XacroException) and cause.exc:
        cause = cause.exc
    place = xacro.filestack[-1] if xacro.filestack else file
    if isinstance(cause, SceneError):
        return {"problem": cause.problem, "place": cause.place or place}
    problem = " ".join(str(error).split())[:400]
    if isinstance(cause, RecursionError):
        problem = "a file or a macro includes itself without end"
    elif isinstance(cause, MemoryError):
        problem = f"expands to more than {MAX_BYTES >> 20} MB"
    return {"problem": f"xacro: {problem}", "place": place}
