"""What `numpy.einsum` has beyond the C++ one: lists for subscripts, `order` and `casting`."""

import string
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import Error

Order = Literal["K", "A", "C", "F"]
Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

# In the order of an implicit output.
_LABELS = string.ascii_uppercase + string.ascii_lowercase


def einsum(
    subscripts: object,
    /,
    *operands: object,
    out: object = None,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    casting: Casting = "safe",
    optimize: object = False,
    backend: str | None = None,
    threads: int | None = None,
) -> Any:
    """Sums products of the operands' elements, as `numpy.einsum` does: `einsum("ij,jk->ik", a, b)`.

    It compiles for each new combination of subscripts, types and shapes. `optimize` is ignored, since the order of
    contraction is always chosen. `backend` and `threads` are those of `jit`.
    """
    if isinstance(subscripts, bytes):
        subscripts = subscripts.decode(errors="replace")
    elif not isinstance(subscripts, str):
        subscripts, operands = _from_sublists((subscripts, *operands))
    if isinstance(order, str) and isinstance(casting, str) and order == "K" and casting == "safe":
        return _core.einsum(subscripts, operands, out, dtype, backend, threads)

    arrays = [_core.as_numpy(operand, f"einsum: operand {n}") for n, operand in enumerate(operands)]
    by_columns = _is_by_columns(order, arrays)
    if not isinstance(casting, str) or casting not in get_args(Casting):
        raise Error(f"einsum: casting is {casting!r}, not one of {get_args(Casting)}")
    if casting == "safe" or not arrays:
        result = _core.einsum(subscripts, arrays, out, dtype, backend, threads)
    else:
        target = None if out is None else _core.as_numpy(out, "einsum: out")
        arrays = _cast_operands(arrays, target, dtype, casting)
        result = _core.einsum(subscripts, arrays, None, None, backend, threads)
        if target is not None:
            # A copy by einsum, which checks `out` as it does on the usual path.
            _core.einsum("...", [_cast(result, target.dtype, casting, "the result")], out, None, backend, threads)
    if out is not None:
        return out
    return np.asfortranarray(result) if by_columns and result.ndim > 1 else result


def _from_sublists(arguments: tuple[object, ...]) -> tuple[str, tuple[object, ...]]:
    """Turns `a, [0, 1], b, [1, 2], [0, 2]` into `"AB,BC->AC", (a, b)`."""
    if len(arguments) < 2:
        raise Error("einsum: give subscripts and then operands, or each operand and then a list of its subscripts")
    inputs = [_letters(sublist, f"operand {n}") for n, sublist in enumerate(arguments[1::2])]
    output = "->" + _letters(arguments[-1], "the output") if len(arguments) % 2 else ""
    return ",".join(inputs) + output, arguments[: 2 * len(inputs) : 2]


def _letters(sublist: Any, owner: str) -> str:
    def letter(label: object) -> str:
        if label is Ellipsis:
            return "..."
        if isinstance(label, int | np.integer) and not isinstance(label, bool) and 0 <= label < len(_LABELS):
            return _LABELS[label]
        raise Error(f"einsum: a subscript of {owner} is {label!r}, not ... or an integer from 0 to {len(_LABELS) - 1}")

    if not np.iterable(sublist):
        raise Error(f"einsum: the subscripts of {owner} must be a list, not {type(sublist).__name__}")
    return "".join(map(letter, sublist))


def _is_by_columns(order: Order | None, arrays: Sequence[NDArray[Any]]) -> bool:
    letter = "K" if order is None else str(order).upper()
    if letter not in get_args(Order):
        raise Error(f"einsum: order is {order!r}, not one of {get_args(Order)}")
    return letter == "F" or (letter == "A" and all(array.flags.f_contiguous for array in arrays))


def _cast_operands(
    arrays: Sequence[NDArray[Any]], out: NDArray[Any] | None, dtype: DTypeLike | None, casting: Casting
) -> list[NDArray[Any]]:
    types = [array.dtype for array in (*arrays, out) if array is not None]
    try:
        common = np.result_type(*types) if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError) as error:
        raise Error(f"einsum: dtype: {error}") from None
    return [_cast(array, common, casting, f"operand {n}") for n, array in enumerate(arrays)]


def _cast(array: NDArray[Any], dtype: np.dtype[Any], casting: Casting, name: str) -> NDArray[Any]:
    if not np.can_cast(array.dtype, dtype, casting):
        raise Error(f"einsum: {name} is {array.dtype}, which casting={casting!r} does not let become {dtype}")
    try:
        return array.astype(dtype, copy=False)
    except MemoryError as error:
        raise Error(f"einsum: {name}: out of memory: {error}") from None
