"""The kinds of each seam, by name: the shipped ones, and those of installed plug-ins."""

import logging
import pkgutil
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, TypeVar

from vdsim_ros.core.errors import SceneError

log = logging.getLogger(__name__)

_Kind = TypeVar("_Kind")
# The top-level packages of the plug-ins that are loaded. A campaign notes what their code reads.
plug_in_packages: set[str] = set()


class Registry(Mapping[str, _Kind]):
    """A kind's module is imported when it is first used, so a scene pays only for its own."""

    def __init__(self, group: str, base: str, /, **shipped: str) -> None:
        """`group` is that of its entry points. `base` and each shipped kind are `module:name`."""
        self.group, self._base = group, f"vdsim_ros.{base}"
        self.shipped = {name: f"vdsim_ros.{target}" for name, target in shipped.items()}
        self._loaded: dict[str, _Kind] = {}

    def __getitem__(self, name: str) -> _Kind:
        """Raises SceneError for a plug-in that cannot be imported, or is of another class."""
        if name not in self._loaded:
            self._loaded[name] = (
                pkgutil.resolve_name(self.shipped[name])
                if name in self.shipped
                else self._plug_in(name)
            )
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self.shipped or name in self.installed

    def __iter__(self) -> Iterator[str]:
        return iter(self.shipped | self.installed)

    def __len__(self) -> int:
        return len(self.shipped | self.installed)

    @cached_property
    def installed(self) -> dict[str, str]:
        """The plug-ins, by name. Finding them reads every package's metadata, so it waits."""
        from importlib.metadata import entry_points

        found = dict(sorted((point.name, point.value) for point in entry_points(group=self.group)))
        for name in sorted(found.keys() & self.shipped.keys()):
            problem = "is ignored, because a shipped kind has that name"
            log.warning("the plug-in '%s' (%s) %s", name, found.pop(name), problem)
        return found

    def _plug_in(self, name: str) -> Any:
        target, base = self.installed[name], pkgutil.resolve_name(self._base)
        kind = load_plug_in(name, target)
        if not (isinstance(kind, type) and issubclass(kind, base)):
            rule = f"an entry point of {self.group} names a subclass of {base.__name__}"
            raise SceneError(f"the plug-in '{name}' ({target}) does not fit: {rule}")
        return kind


def load_plug_in(name: str, target: str) -> Any:
    """Imports a plug-in's `module:name`. Raises SceneError."""
    plug_in_packages.add(target.replace(":", ".").partition(".")[0])
    try:
        return pkgutil.resolve_name(target)
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
        raise SceneError(f"the plug-in '{name}' ({target}) does not load: {problem}") from error
