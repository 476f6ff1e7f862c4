"""Tells mypy what numpy's stubs cannot: the fields of a typed record.

A typed record is a subclass of `numpy.void` that lists its fields, as `Body` does. With this,
`bodies[row]` is a `Body`, `body["x"]` is a float, and `body["typo"]` is an error.
"""

from collections.abc import Callable
from functools import partial

from mypy.nodes import StrExpr, TypeInfo
from mypy.plugin import ClassDefContext, MethodContext, Plugin
from mypy.plugins.common import add_attribute_to_class
from mypy.subtypes import is_subtype
from mypy.types import AnyType, Instance, Type, get_proper_type

from vdsim_ros.core.state import FIELD_WIDTHS


class _Plugin(Plugin):
    def get_customize_class_mro_hook(self, name: str) -> Callable[[ClassDefContext], None] | None:
        return _add_state_fields if name == "vdsim_ros.core.bodies.Body" else None

    def get_method_hook(self, name: str) -> Callable[[MethodContext], Type] | None:
        owner, _, method = name.rpartition(".")
        is_ours = owner == "numpy.ndarray" or owner.startswith("vdsim_ros.")
        if is_ours and method in ("__getitem__", "__setitem__"):
            return partial(_item, is_write=method == "__setitem__")
        return None


def _add_state_fields(context: ClassDefContext) -> None:
    """A body begins with the fields of `State`."""
    scalar = context.api.named_type("builtins.float")
    array = context.api.lookup_fully_qualified("vdsim_ros.core.bodies.Floats").node.target
    for name, width in FIELD_WIDTHS.items():
        kind = scalar if width == 1 else array
        add_attribute_to_class(context.api, context.cls, name, kind, overwrite_existing=True)


def _item(context: MethodContext, *, is_write: bool) -> Type:
    """The type of a table's row or of a record's field. A field's name must exist."""
    default, is_table = context.default_return_type, context.type.type.fullname == "numpy.ndarray"
    record = _typed_record(_scalar_of(context.type) if is_table else context.type)
    if record is None:
        return default
    if (name := _literal_key(context)) is None:
        key = get_proper_type(context.arg_types[0][0])
        is_row = isinstance(key, AnyType) or (isinstance(key, Instance) and _is_integer(key.type))
        return Instance(record, []) if is_table and is_row and not is_write else default
    if name not in record.names:
        context.api.fail(f'"{record.name}" has no field "{name}"', context.context)
        return default
    field = record.names[name].type
    if is_table or field is None:
        return default
    is_scalar = get_proper_type(field).type.fullname != "numpy.ndarray"
    if is_write and is_scalar and not is_subtype(context.arg_types[1][0], field):
        context.api.fail(f'The field "{name}" of "{record.name}" is one number', context.context)
    return default if is_write else field


def _literal_key(context: MethodContext) -> str | None:
    key = context.args[0][0]
    return key.value if isinstance(key, StrExpr) else None


def _scalar_of(array: Instance) -> Type | None:
    dtype = get_proper_type(array.args[1])
    return dtype.args[0] if isinstance(dtype, Instance) else None


def _typed_record(kind: Type | None) -> TypeInfo | None:
    kind = get_proper_type(kind)
    if isinstance(kind, Instance) and any(b.fullname == "numpy.void" for b in kind.type.mro[1:]):
        return kind.type
    return None


def _is_integer(kind: TypeInfo) -> bool:
    return kind.has_base("builtins.int") or kind.has_base("numpy.integer")


def plugin(_version: str) -> type[Plugin]:
    """The entry point that mypy calls."""
    return _Plugin
