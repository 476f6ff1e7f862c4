"""Arrays that grow as agents come, so that a spawn or a delete costs only what that agent costs."""

from collections.abc import Callable, Hashable, Iterable
from copy import copy, deepcopy
from typing import Any, Generic, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")
_Item = TypeVar("_Item", bound=np.generic)
# `Pool.add` for one owner.
AddTable = Callable[[Any], int]


def grown(table: NDArray[_Item], length: int) -> NDArray[_Item]:
    """The table if it is long enough, or else a copy that zeros make at least twice as long."""
    if length <= len(table):
        return table
    longer = np.zeros((max(length, 2 * len(table)), *table.shape[1:]), table.dtype)
    longer[: len(table)] = table
    return longer


def copy_views(targets: Iterable[NDArray[Any]], sources: Iterable[NDArray[Any]]) -> None:
    """Copies each source into its target."""
    for target, source in zip(targets, sources, strict=True):
        target[...] = source


def restored(present: Any, saved: Any) -> Any:
    """A copy of `saved`. An array stays where it is if it can, so that views of it hold."""
    if isinstance(present, np.ndarray) and present.shape == np.shape(saved):
        present[...] = saved
    elif isinstance(present, Pool):
        present.restore(saved)
    else:
        return deepcopy(saved)
    return present


class ShallowDict(dict[_Key, _Value]):
    """A dict whose values never change, so that a snapshot shares them."""

    def __deepcopy__(self, _memo: object) -> "ShallowDict[_Key, _Value]":
        return ShallowDict(self)


class Pool(Generic[_Item]):
    """Tables of any length, packed into one `table` for kernels. Each has an owner, such as a row.

    A table keeps its start for life. One that is released is zeroed, and makes room for another.
    """

    @overload
    def __init__(self: "Pool[np.float64]", dtype: tuple[type[np.float64], int] = ...) -> None: ...
    @overload
    def __init__(self, dtype: np.dtype[_Item]) -> None: ...
    def __init__(self, dtype: DTypeLike = np.float64) -> None:
        self.table: NDArray[_Item] = np.zeros(0, dtype)
        self._buffer = self.table
        self._spans: dict[Hashable, tuple[int, int, int]] = {}  # start, length and users
        self._keys_by_owner: dict[Hashable, tuple[Hashable, ...]] = {}
        self._free_by_length: dict[int, tuple[int, ...]] = {}

    def reserve(self, length: int, owner: Hashable) -> int:
        """Returns the start of zeros that the owner may write."""
        key = (owner, len(self._keys_by_owner.get(owner, ())))
        shape = (length, *self.table.shape[1:])
        return self.share(key, lambda: np.zeros(shape, self.table.dtype), owner)

    def add(self, values: ArrayLike, owner: Hashable = None) -> int:
        """Returns the start of a constant table. Equal ones are kept once."""
        table = np.asarray(values, self.table.dtype).reshape(-1)
        return self.share(table.tobytes(), lambda: table, owner)

    def share(self, key: Hashable, make: Callable[[], NDArray[_Item]], owner: Hashable) -> int:
        """Returns the start of the table of this key, which is made only if it is new."""
        start, length, users = self._spans.get(key) or self._store(make())
        self._spans[key] = (start, length, users + 1)
        self._keys_by_owner[owner] = (*self._keys_by_owner.get(owner, ()), key)
        return start

    def release(self, owner: Hashable) -> None:
        for key in self._keys_by_owner.pop(owner, ()):
            start, length, users = self._spans.pop(key)
            if users > 1:
                self._spans[key] = (start, length, users - 1)
            elif length:
                self.table[start : start + length] = 0
                self._free_by_length[length] = (*self._free_by_length.get(length, ()), start)

    def restore(self, saved: "Pool[_Item]") -> None:
        self._resize(len(saved.table))
        self.table[...] = saved.table
        self._spans, self._keys_by_owner = dict(saved._spans), dict(saved._keys_by_owner)
        self._free_by_length = dict(saved._free_by_length)

    def __deepcopy__(self, _memo: object) -> "Pool[_Item]":
        twin = copy(self)
        twin._buffer = np.empty_like(self.table)
        twin.restore(self)
        return twin

    def _store(self, table: NDArray[_Item]) -> tuple[int, int, int]:
        start, length = len(self.table), len(table)
        if free := self._free_by_length.get(length):
            start, self._free_by_length[length] = free[-1], free[:-1]
        else:
            self._resize(start + length)
        self.table[start : start + length] = table
        return start, length, 0

    def _resize(self, length: int) -> None:
        self._buffer = grown(self._buffer, length)
        self.table = self._buffer[:length]
