"""Declares the keys of users' files as pydantic models, checks values, and words the errors."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetCoreSchemaHandler,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic_core import CoreSchema, ErrorDetails, core_schema

from vdsim_ros.core.errors import SceneError, suggestion
from vdsim_ros.core.names import NAME_RULE, is_valid_name
from vdsim_ros.formats.source_value import Report, SourceValue, is_remark


class Schema(BaseModel):
    """The keys of one YAML map. A null value counts as absent."""

    # Most runs use few of the schemas, so their validators are built on first use.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def kind_keys(cls) -> Iterable["KindKeys"]:
        """The keys that registered kinds add to this map. Only the JSON Schema asks for them."""
        return ()

    def check_keys(self) -> None:
        """Override it to raise AtKeyError for keys that are each valid, but disagree."""

    @model_validator(mode="after")
    def _with_checked_keys(self) -> "Schema":
        self.check_keys()
        return self


class KindKeys(NamedTuple):
    """Where a kind's own keys go in a map, for the JSON Schema."""

    keys: type[Schema]
    under: str = ""  # the key that holds them; without it, they lie among the map's own
    when: tuple[str, str] | None = None  # the key that chooses the kind, and the kind's name


def key(default: Any, unit: str, description: str, **options: Any) -> Any:
    """Declares a key of a Schema, for editors and the manual. A required one has `...` as default.

    `unit` is such as "m/s", "1" for a plain number, and "" for what is no quantity. Where the
    description says what holds "if absent", the default is a placeholder that users do not see.
    """
    return Field(default, description=description, json_schema_extra={"unit": unit}, **options)


NO_EFFECT = "Has no effect; VDSim's files may have it."
_Schema = TypeVar("_Schema", bound=Schema)
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class _RawMark:
    shape: Any

    def __get_pydantic_core_schema__(self, *_: Any) -> CoreSchema:
        return core_schema.any_schema()

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        # Built only here, because every start would pay for it.
        return handler(TypeAdapter(list[self.shape]).core_schema)["items"]  # type: ignore[name-defined, no-any-return]


if TYPE_CHECKING:
    from typing_extensions import TypeAliasType

    Raw = TypeAliasType("Raw", SourceValue, type_params=(_Item,))
else:

    class Raw:
        """A `Raw[shape]` key arrives as a SourceValue, for its own reader. Editors get `shape`."""

        def __class_getitem__(cls, shape: Any) -> Any:
            return Annotated[SourceValue, _RawMark(shape)]


@dataclass(frozen=True)
class Unsupported:
    """Marks a key that VDSim knows and this version cannot simulate, unless its value is off."""

    feature: str
    off: tuple[Any, ...] = ()

    def __get_pydantic_core_schema__(self, _: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._refuse)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"enum": [*self.off, None]}

    def _refuse(self, value: Any) -> None:
        if value not in self.off:
            raise ValueError(not_supported(self.feature))


def not_supported(feature: str) -> str:
    """The wording for what is refused rather than silently left out."""
    return f"this version does not support {feature}"


def _no_bool(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, found '{str(value).lower()}'")
    return value


def bounded(**bounds: Any) -> GetPydanticSchema:
    """Annotates an int or a float with `gt`, `ge`, `lt` or `le`. It is finite, and no bool."""

    def build(kind: type, _: Any) -> CoreSchema:
        finite = core_schema.float_schema(allow_inf_nan=False, **bounds)
        number = core_schema.int_schema(**bounds) if kind is int else finite
        return core_schema.no_info_before_validator_function(_no_bool, number)

    return GetPydanticSchema(build)


# Far above any physical value, and low enough that products of a few stay finite.
HUGE = 1e12
Number = Annotated[float, bounded(ge=-HUGE, le=HUGE)]
Positive = Annotated[float, bounded(gt=0, le=HUGE)]
NotNegative = Annotated[float, bounded(ge=0, le=HUGE)]
Fraction = Annotated[float, bounded(ge=0, le=1)]
Coordinate = Annotated[float, bounded(ge=-1e9, le=1e9)]
Seed = Annotated[int, bounded(ge=0, lt=2**64)]
Text = Annotated[str, WithJsonSchema({"type": ["string", "number"]})]


def _ros_name(text: str) -> str:
    if not is_valid_name(text):
        raise ValueError(f"expected {NAME_RULE}; found '{text}'")
    return text


Name = Annotated[Text, AfterValidator(_ros_name)]


def written_as(shape: Any) -> BeforeValidator:
    """Annotates a key with the short forms that its reader spells out, for the schema."""
    return BeforeValidator(lambda value: value, json_schema_input_type=shape)


def sized(count: int) -> Any:
    """Annotates a list of exactly this length."""
    return Field(min_length=count, max_length=count)


def at_least(count: int) -> AfterValidator:
    """Annotates a list of this length or more."""

    def check(values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(values) < count:
            raise ValueError(f"expected a list of at least {count}, found a list of {len(values)}")
        return values

    return AfterValidator(check)


def _ascending(values: tuple[float, ...]) -> tuple[float, ...]:
    for before, after in pairwise(values):
        if after <= before:
            raise ValueError(f"expected rising values, found {after:g} after {before:g}")
    return values


ASCENDING = AfterValidator(_ascending)
Pair = Annotated[tuple[_Item, ...], sized(2)]
Triple = Annotated[tuple[_Item, ...], sized(3)]
Point3 = Triple[Number]


class AtKeyError(ValueError):
    """Raised by `Schema.check_keys` for a key that disagrees with another."""

    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


def spellings(names: Collection[str]) -> list[str]:
    """The ways of writing these names that editors accept."""
    return list(dict.fromkeys([*names, *map(str.lower, names), *map(str.upper, names)]))


class OneOf:
    """Marks text that is one of some names, or of a `registry`'s, in any case."""

    def __init__(self, *names: str, registry: Collection[str] = ()) -> None:
        self._names = names or registry

    def __get_pydantic_core_schema__(self, *_: Any) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._choose)

    def __get_pydantic_json_schema__(self, *_: Any) -> dict[str, Any]:
        return {"enum": spellings(self._names)}

    def _choose(self, value: Any) -> str:
        word = str(value).lower()
        # A registry answers this for a shipped kind without looking for plug-ins.
        if word in self._names:
            return word
        for name in self._names:
            if name.lower() == word:
                return name
        choices, hint = ", ".join(self._names), suggestion(word, self._names)
        raise ValueError(f"expected one of {choices}, found {value!r}{hint}")


def key_names(*schemas: type[Schema]) -> list[str]:
    """The keys of these schemas, as files spell them."""
    return [name for schema in schemas for name in _field_readers(schema)]


def read_schema(schema: type[_Schema], entry: SourceValue, report: Report) -> _Schema:
    """Validates a map. Its first fault, such as an unknown key, raises SceneError."""
    try:
        return schema.model_validate(_known_keys(schema, entry, report))
    except ValidationError as error:
        raise _as_scene_error(error.errors()[0], entry) from None


def _known_keys(schema: type[Schema], entry: SourceValue, report: Report) -> dict[str, Any]:
    values: dict[str, Any] = {}
    readers = _field_readers(schema)
    for name, child in report.known(entry, readers, partial(_parent_key, schema)).items():
        if is_remark(name) and not child.is_scalar:
            continue
        reader = readers[name]
        # Its own reader may share a Raw list among agents.
        if child.is_list and not isinstance(reader, _RawMark):
            report.count_list(child)
        if isinstance(reader, _RawMark):
            values[name] = child
        elif reader is str:
            values[name] = child.text if child.is_scalar else child.plain()
        elif isinstance(reader, list):
            values[name] = [_known_keys(reader[0], item, report) for item in child.elements()]
        elif reader:
            values[name] = _known_keys(reader, child, report)
        else:
            values[name] = child.without_remarks().plain()
    return values


def _parent_key(schema: type[Schema], name: str) -> str:
    """The nested map that knows a misplaced key. `x0` is the flat spelling of `spawn.x`."""
    for key, reader in _field_readers(schema).items():
        nested = reader.shape if isinstance(reader, _RawMark) else reader
        if _is_schema(nested) and name.removesuffix("0") in _field_readers(nested):
            return key
    return ""


@cache
def _field_readers(schema: type[Schema]) -> dict[str, Any]:
    fields = schema.model_fields.items()
    return {field.alias or name: _reader_of(field.rebuild_annotation()) for name, field in fields}


def _reader_of(annotation: Any) -> Any:
    """A _RawMark, str for text as it was spelt, a nested schema, a list of one, or None."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return arguments[1] if isinstance(arguments[1], _RawMark) else _reader_of(arguments[0])
    if origin in (Union, UnionType):
        return next(filter(None, map(_reader_of, arguments)), None)
    if origin is tuple:
        return [arguments[0]] if _is_schema(arguments[0]) else None
    return annotation if annotation is str or _is_schema(annotation) else None


def _is_schema(annotation: Any) -> bool:
    return type(annotation) is type(Schema)


_EXPECTED = {
    "bool": "true or false",
    "dict": "a map",
    "finite": "a finite number",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "string": "text",
    "tuple": "a list",
}
# Up to here, a length that is asked for is exact.
_LONGEST_TUPLE = 100
_BOUNDS = {"gt": "above", "ge": "of at least", "lt": "below", "le": "of at most"}


def _as_scene_error(fault: ErrorDetails, entry: SourceValue) -> SceneError:
    missing = fault["type"] == "missing"
    for step in fault["loc"][:-1] if missing else fault["loc"]:
        if (entry.is_list and isinstance(step, int)) or (entry.is_map and step in entry.value):
            entry = entry.value[step]
    if missing:
        return entry.error_at(str(fault["loc"][-1]), "missing; this key is required")
    context = fault.get("ctx", {})
    if isinstance(context.get("error"), AtKeyError):
        return entry.error_at(context["error"].key, str(context["error"]))
    if fault["type"] == "value_error":
        return entry.error(str(context["error"]))
    expected = _EXPECTED.get(fault["type"].split("_")[0], fault["msg"])
    for name, words in _BOUNDS.items():
        if name in context:
            expected = f"a number {words} {context[name]:.12g}"
    for name in ("min_length", "max_length"):
        if name in context:
            expected = f"a list of {'at most ' * (context[name] > _LONGEST_TUPLE)}{context[name]}"
    return entry.error(f"expected {expected}, found {entry.describe()}")
