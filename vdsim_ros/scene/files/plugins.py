"""The user's own Python, named as `module:name` or `file.py:name`. Nothing is imported here."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from vdsim_ros.formats.files import read_bytes
from vdsim_ros.formats.schema import Raw, Schema, key, read_schema
from vdsim_ros.formats.source_value import Report, SourceValue
from vdsim_ros.scene.files.finder import Finder, is_file


class ControllerEntry(Schema):
    """Your own Python, which is called before each step and drives the first agent."""

    path: Raw[str] = key(..., "", "As `module:name` or `file.py:name`.")
    params: Raw[dict[str, Any]] | None = key(None, "", "Its keyword arguments.")


@dataclass(frozen=True)
class Plugin:
    """The user's function or class. A module of one file is carried along as its `source`."""

    module: str
    name: str
    source: bytes | None = field(repr=False)
    params: dict[str, Any]
    file: Path | None = field(compare=False)
    # Where the modules that it imports may lie.
    folders: tuple[Path, ...] = field(compare=False, repr=False)
    entry: SourceValue = field(compare=False, repr=False)

    @property
    def path(self) -> str:
        return f"{self.file or self.module}:{self.name}"

    def named_files(self) -> list[Path]:
        """The files that a text among its `params` may stand for."""
        places = (folder / text for text in _texts(self.params) for folder in self.folders)
        return list(filter(is_file, places))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts(member)


def read_plugin(
    reference: SourceValue, finder: Finder, params: dict[str, Any] | None = None
) -> Plugin:
    """The function or class that an import path names. Raises SceneError."""
    module, _, name = reference.text.rpartition(":" if ":" in reference.text else ".")
    is_path = module.endswith(".py")
    names = [*name.split("."), *([] if is_path else module.split("."))]
    if not (reference.is_scalar and all(map(str.isidentifier, names))):
        expected = "an import path such as my_module:name or my_file.py:name"
        raise reference.error(f"expected {expected}, found {reference.describe()}")
    # Without a span, since the file's name is only a part of what is written.
    as_file = replace(reference.holding(module if is_path else f"{module}.py"), span=(0, 0))
    file = None
    if is_path or ("." not in module and finder.exists(as_file)):
        file = finder.find(as_file).absolute()
    folders = [*(f.absolute().parent for f in (file, reference.file) if f), Path.cwd()]
    source = read_bytes(file) if file else None
    module = file.stem if file else module
    return Plugin(module, name, source, params or {}, file, tuple(folders), reference)


def read_controller(entry: SourceValue, finder: Finder, report: Report) -> Plugin:
    """The controller, from an import path, or a map of `path` and `params`."""
    if not entry.is_map:
        return read_plugin(entry, finder)
    keys = read_schema(ControllerEntry, entry, report)
    params = keys.params.items() if keys.params else {}
    return read_plugin(keys.path, finder, {name: value.plain() for name, value in params.items()})
