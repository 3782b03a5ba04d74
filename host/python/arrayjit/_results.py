"""The results of a binding, which are read as a call's named tuple is."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, ClassVar


class BoundResults(Sequence[Any]):
    """A binding's results as they were when they were asked for. Each is copied only when it is needed."""

    __slots__ = ("_take",)
    _tuple_type: ClassVar[Any]
    _fields: ClassVar[tuple[str, ...]]

    def __init__(self, take: Callable[[int], Any]) -> None:
        self._take = take

    def __len__(self) -> int:
        return len(self._fields)

    def __getitem__(self, index: int | slice) -> Any:
        chosen = range(len(self))[index]
        return tuple(map(self._take, chosen)) if isinstance(chosen, range) else self._take(chosen)

    def _as_tuple(self) -> Any:
        return self._tuple_type(*self)

    def _asdict(self) -> Any:
        return self._as_tuple()._asdict()

    def _replace(self, /, **fields: object) -> Any:
        return self._as_tuple()._replace(**fields)

    def __eq__(self, other: object) -> Any:
        return self._as_tuple() == other

    def __add__(self, other: tuple[Any, ...]) -> Any:
        return self._as_tuple() + other

    def __radd__(self, other: tuple[Any, ...]) -> Any:
        return other + self._as_tuple()

    def __repr__(self) -> str:
        return repr(self._as_tuple())

    def __reduce__(self) -> Any:
        return self._as_tuple().__reduce__()


def bound_results_type(tuple_type: Any) -> type[BoundResults]:
    """The subclass with the fields of this named tuple."""
    fields = tuple_type._fields
    members = {"__slots__": (), "__match_args__": fields, "_fields": fields, "_tuple_type": tuple_type}
    properties = {name: property(operator.itemgetter(n)) for n, name in enumerate(fields)}
    return type("Results", (BoundResults,), members | properties)
