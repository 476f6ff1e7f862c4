"""Finds what faults it can in the user's Python by reading it. None of it is run."""

import ast
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from vdsim_ros.core.errors import suggestion
from vdsim_ros.formats.files import read_bytes
from vdsim_ros.scene.files.plugins import Plugin


def check_source(plugin: Plugin) -> None:
    """Raises SceneError for a missing module, bad syntax, or a name or parameter that it lacks."""
    source = _module_source(plugin) if plugin.source is None else plugin.source
    if source is None:
        return
    try:
        module = ast.parse(source, str(plugin.file or plugin.module))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise plugin.entry.error(f"{plugin.module} is not valid Python: {error}") from None
    first, names = plugin.name.partition(".")[0], _bound_names(module)
    if not {first, "*", "__getattr__"} & set(names):
        hint = suggestion(first, names)
        raise plugin.entry.error(f"{plugin.module} has no function or class '{plugin.name}'{hint}")
    arguments = _arguments(module, plugin.name) if names.count(first) == 1 else None
    if arguments and not arguments.kwarg:
        known = [argument.arg for argument in arguments.args + arguments.kwonlyargs]
        if unknown := [name for name in plugin.params if name not in known]:
            hint = suggestion(unknown[0], known)
            raise plugin.entry.unknown(f"{plugin.name} has no parameter '{unknown[0]}'{hint}")


def _module_source(plugin: Plugin) -> bytes | None:
    """The module's text, or None if only an import would tell. No package is imported."""
    first, *inner = plugin.module.split(".")
    spec = PathFinder.find_spec(first, list(map(str, plugin.folders)))
    if not (spec and spec.origin) and first not in sys.modules:
        spec = find_spec(first) or spec
    if spec is None and first not in sys.modules:
        raise plugin.entry.error(f"{plugin.module} cannot be imported: no module named '{first}'")
    for name in inner:
        places = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(name, list(places)) if places else None
    origin = spec and spec.origin
    return read_bytes(Path(origin)) if origin and origin.endswith(".py") else None


def _bound_names(module: ast.Module) -> list[str]:
    """The names that a module binds at any depth, since an `if` may hold a definition."""
    names = []
    for node in ast.walk(module):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.alias):
            names.append((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
    return names


def _arguments(holder: ast.Module | ast.ClassDef, name: str) -> ast.arguments | None:
    """The arguments of a function or a class's own `__init__`, unless it has a decorator."""
    for node in holder.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
            if node.decorator_list:
                return None
            return node.args if isinstance(node, ast.FunctionDef) else _arguments(node, "__init__")
    return None
