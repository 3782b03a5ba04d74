"""What `numpy.einsum` has beyond the C++ one: lists for subscripts, `order` and `casting`."""

import string
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._core import BadType, BadValue, Error

Order = Literal["K", "A", "C", "F"]
Casting = Literal["no", "equiv", "safe", "same_kind", "unsafe"]

# In the order of an implicit output.
_LABELS = string.ascii_uppercase + string.ascii_lowercase


def einsum(
    *arguments: object,
    out: object = None,
    dtype: DTypeLike | None = None,
    order: Order | None = "K",
    casting: Casting = "safe",
    optimize: object = False,
    backend: str | None = None,
    threads: int | None = None,
) -> Any:
    """Sums products of the operands' elements, as `numpy.einsum` does: `einsum("ij,jk->ik", a, b)`.

    It compiles for each new combination of subscripts, types and shapes. The order of contraction is always chosen,
    whatever `optimize` says. `backend` and `threads` are those of `jit`.
    """
    subscripts, operands = split_arguments(arguments)
    layout = "K" if isinstance(order, str) and order == "K" else _layout(order, operands)
    if isinstance(casting, str) and casting == "safe" and (out is None or optimize is False):
        return _core.einsum(subscripts, operands, out, dtype, layout, backend, threads)

    _check_choice("casting", casting, get_args(Casting))
    arrays = _arrays(operands)
    if not arrays:
        raise BadValue("einsum: there must be at least one operand")
    target = None if out is None else _core.as_numpy(out, "einsum: out")
    common = _common_type(arrays if target is None else [*arrays, target], dtype)
    arrays = [_cast(array, common, casting, f"operand {n}") for n, array in enumerate(arrays)]
    if target is None or target.dtype == common:
        return _core.einsum(subscripts, arrays, out, None, layout, backend, threads)

    if optimize is False:
        _check_cast(target.dtype, common, casting, "out")  # NumPy sums into `out`, so it reads it too.
    elif casting == "safe":
        casting = "same_kind" if target.ndim else "unsafe"  # NumPy then stores as `matmul` or an assignment does.
    result = _core.einsum(subscripts, arrays, None, None, "K", backend, threads)
    # A copy by einsum, which checks `out` as it does on the usual path.
    return _core.einsum("...", [_cast(result, target.dtype, casting, "the result")], out, None, "K", backend, threads)


def split_arguments(arguments: tuple[object, ...]) -> tuple[str, tuple[object, ...]]:
    """The subscripts and the operands. `a, [0, 1], b, [1, 2], [0, 2]` gives `"AB,BC->AC", (a, b)`."""
    first = arguments[0] if arguments else None
    if isinstance(first, str):
        return first, arguments[1:]
    if isinstance(first, bytes):
        return first.decode(errors="replace"), arguments[1:]
    if len(arguments) < 2:
        raise BadValue("einsum: give subscripts and then operands, or each operand and then a list of its subscripts")
    inputs = [_letters(sublist, f"operand {n}") for n, sublist in enumerate(arguments[1::2])]
    output = "->" + _letters(arguments[-1], "the output") if len(arguments) % 2 else ""
    return ",".join(inputs) + output, arguments[: 2 * len(inputs) : 2]


def _letters(sublist: Any, owner: str) -> str:
    def letter(label: object) -> str:
        if label is Ellipsis:
            return "..."
        fault: type[Error] = BadType
        if isinstance(label, int | np.integer) and not isinstance(label, bool):
            if 0 <= label < len(_LABELS):
                return _LABELS[label]
            fault = BadValue
        raise fault(f"einsum: a subscript of {owner} is {label!r}, not ... or an integer from 0 to {len(_LABELS) - 1}")

    if not np.iterable(sublist):
        raise BadType(f"einsum: the subscripts of {owner} must be a list, not {type(sublist).__name__}")
    return "".join(map(letter, sublist))


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if not isinstance(value, str) or value not in choices:
        fault = BadValue if isinstance(value, str) else BadType
        raise fault(f"einsum: {name} is {value!r}, not one of {choices}")


def _arrays(operands: Sequence[object]) -> list[NDArray[Any]]:
    """NumPy's own arrays keep their byte order and strides, which `casting` and `order` look at."""
    return [
        operand if type(operand) is np.ndarray else _core.as_numpy(operand, f"einsum: operand {n}")
        for n, operand in enumerate(operands)
    ]


def _layout(order: object, operands: Sequence[object]) -> str:
    letter = "K" if order is None else order.upper() if isinstance(order, str) else order
    _check_choice("order", letter, get_args(Order))
    if letter == "A":
        return "F" if all(array.flags.f_contiguous for array in _arrays(operands)) else "C"
    return str(letter)


def _common_type(arrays: Sequence[NDArray[Any]], dtype: DTypeLike | None) -> np.dtype[Any]:
    try:
        return np.result_type(*(array.dtype for array in arrays)) if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError) as error:
        fault = BadType if isinstance(error, TypeError) else BadValue
        raise fault(f"einsum: dtype: {error}") from None


def _check_cast(source: np.dtype[Any], dtype: np.dtype[Any], casting: Casting, name: str) -> None:
    if not np.can_cast(source, dtype, casting):
        raise BadType(f"einsum: {name} is {source}, which casting={casting!r} does not let become {dtype}")


def _cast(array: NDArray[Any], dtype: np.dtype[Any], casting: Casting, name: str) -> NDArray[Any]:
    _check_cast(array.dtype, dtype, casting, name)
    try:
        return array.astype(dtype, copy=False)
    except MemoryError as error:
        raise Error(f"einsum: {name}: out of memory: {error}") from None
    except (TypeError, ValueError) as error:  # Text or objects that are no numbers.
        fault = BadType if isinstance(error, TypeError) else BadValue
        raise fault(f"einsum: {name}: {error}") from None
