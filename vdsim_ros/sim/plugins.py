"""Imports and calls the user's own Python."""

import copy
import importlib
import inspect
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from vdsim_ros.core.commands import AnyCommand
from vdsim_ros.core.errors import RunError, suggestion
from vdsim_ros.core.state import State
from vdsim_ros.scene.files.plugins import Plugin

_CALL = "(time, state)"


def described(error: BaseException) -> str:
    """In one line, with the innermost place that raised it."""
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith("<")
    ]
    place = f" ({frames[-1].filename.rpartition('/')[2]}:{frames[-1].lineno})" if frames else ""
    return " ".join(f"{type(error).__name__}: {error}{place}".split())


def imported(plugin: Plugin) -> Any:
    """The class or the function; from a file, with fresh globals. Raises SceneError."""
    # Ahead of the working directory, which `python -m` and a prompt put on the path.
    here = next(
        (k for k, f in enumerate(sys.path) if Path(f).absolute() == Path.cwd()), len(sys.path)
    )
    sys.path[here:here] = [str(f) for f in plugin.folders if str(f) not in sys.path and f.is_dir()]
    try:
        if plugin.source is None:
            module = importlib.import_module(plugin.module)
        else:
            module = _module(plugin.module, plugin.source, str(plugin.file))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is the user's code
        problem = f"{plugin.module} cannot be imported: {described(error)}"
        raise plugin.entry.error(problem) from None
    found: Any = module
    for name in plugin.name.split("."):
        found = getattr(found, name, None)
    if not callable(found):
        hint = suggestion(plugin.name, [name for name, v in vars(module).items() if callable(v)])
        raise plugin.entry.error(f"{plugin.module} has no function or class '{plugin.name}'{hint}")
    return found


def called(function: Callable[..., Any], *arguments: Any) -> Any:
    """All of the user's code runs below this module, by which a campaign knows what it reads."""
    return function(*arguments)


def _module(name: str, source: bytes, file: str) -> ModuleType:
    # Under a name of its own, since the user's `metrics.py` must shadow nothing.
    module = ModuleType(f"_vdsim_user_{name}")
    module.__file__ = file
    sys.modules[module.__name__] = module
    exec(compile(source, file, "exec"), vars(module))
    return module


def controller_maker(plugin: Plugin) -> Callable[[Any], Callable[[float, State], Any]]:
    """From a simulation, it makes a fresh controller. Raises SceneError."""
    found = imported(plugin)
    signature, is_class = inspect.signature(found), inspect.isclass(found)
    wants_sim = "sim" in signature.parameters
    if is_class and not any("__call__" in vars(base) for base in found.__mro__):
        raise plugin.entry.error(f"{plugin.name} needs a method __call__{_CALL}")
    takes_any = any(p.kind == p.VAR_KEYWORD for p in signature.parameters.values())
    for name in (n for n in plugin.params if n not in signature.parameters and not takes_any):
        hint = suggestion(name, signature.parameters)
        raise plugin.entry.unknown(f"{plugin.name} has no parameter '{name}'{hint}")
    positional = () if is_class else (None, None)
    try:
        signature.bind(*positional, **plugin.params, **({"sim": None} if wants_sim else {}))
    except TypeError as error:
        takes = "its params" if is_class else f"{_CALL} and its params"
        raise plugin.entry.error(f"{plugin.name} must take {takes}: {error}") from None

    def make(sim: Any) -> Any:
        params = copy.deepcopy(plugin.params) | ({"sim": sim} if wants_sim else {})
        fresh = imported(plugin)
        return fresh(**params) if is_class else partial(fresh, **params)

    return make


class Controller:
    """Commands a simulation's first agent before each step. Raises RunError if the code fails."""

    def __init__(self, plugin: Plugin, sim: Any, agent_id: int) -> None:
        self._make, self._sim, self._agent_id = controller_maker(plugin), sim, agent_id
        self._name = plugin.name
        self._call: Callable[[float, State], Any] | None = None

    def forget(self) -> None:
        self._call = None

    def act(self) -> None:
        sim = self._sim
        if not sim.has_agent(self._agent_id):
            return
        try:
            if self._call is None:
                self._call = self._make(sim)
            command = self._call(sim.time, sim.measured_state(self._agent_id))
        except (Exception, SystemExit) as error:
            raise RunError(f"{self._name} failed at {sim.time:g} s: {described(error)}") from error
        if isinstance(command, AnyCommand):
            if not sim.set_input(self._agent_id, command, self._name):
                raise RunError(f"{self._name} failed at {sim.time:g} s: it returned {command}")
        elif command is not None:
            found = type(command).__name__
            raise RunError(f"{self._name} must return a command or None, and returned a {found}")
