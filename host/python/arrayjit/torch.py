"""Programs as PyTorch operators, which work with autograd, `torch.func` and `torch.compile`.

Every call is one of `torch.ops.arrayjit.call`, and so are its backward pass and its vmap.
"""

import functools
import os
from collections.abc import Iterator, Sequence
from typing import Any

import ml_dtypes
import numpy as np
import torch
from numpy.typing import NDArray

from . import _jit
from ._core import BadType, BadValue, Error
from ._einsum import split_arguments
from ._jit import ArrayType, Source
from ._operators import (
    REMEMBERED,
    FrameworkFunction,
    as_arrays,
    chosen,
    einsum_operator,
    match_arguments,
    operator_for,
    spread,
)
from ._signature import Parameter

__all__ = ["Function", "einsum", "jit"]


class Function(FrameworkFunction):
    """A program on tensors, as `jit` makes it."""

    def __call__(self, /, *inputs: object, **arguments: object) -> Any:
        """Returns the one result, or a named tuple of them in the order declared."""
        return self._packed(_call_program(self._program, *inputs, **arguments))


def jit(
    source: Source,
    *,
    backend: str | None = None,
    threads: int | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Function:
    """As `arrayjit.jit`, for a function that takes and gives tensors, and that PyTorch can differentiate."""
    return Function(_jit.jit(source, backend=backend, threads=threads, config=config))


# TorchDynamo puts each call of these two in its graph as it is. The later stages run them, and find only the operator.
@torch.compiler.allow_in_graph  # type: ignore[misc]
def einsum(*arguments: Any, backend: str | None = None, threads: int | None = None) -> torch.Tensor:
    """Sums products of the tensors' elements, in NumPy's notation. The result's type is by PyTorch's promotion."""
    subscripts, operands = split_arguments(arguments)
    if not operands:
        raise BadValue("einsum: there must be at least one operand")
    tensors: list[Any] = list(operands)
    for n, tensor in enumerate(tensors):
        if not isinstance(tensor, torch.Tensor):
            raise BadType(f"einsum: operand {n} must be a tensor, not {type(tensor).__name__}")
        _check_tensor(f"einsum: operand {n}", tensor)
    dtype = _NUMPY_TYPES[functools.reduce(torch.promote_types, (tensor.dtype for tensor in tensors))]
    call = einsum_operator(subscripts, tuple(map(_type_of, tensors)), dtype, backend, threads)
    return _apply(call.key, [tensor.squeeze() if 1 in tensor.shape else tensor for tensor in tensors])[0]


@torch.compiler.allow_in_graph  # type: ignore[misc]
def _call_program(program: str, /, *inputs: Any, **arguments: Any) -> tuple[torch.Tensor, ...]:
    call, values = match_arguments(program, inputs, arguments)
    if not all(isinstance(value, torch.Tensor) for value in values):
        is_wide = any(getattr(each, "dtype", None) in (torch.float64, torch.complex128) for each in _leaves(values))
        values = as_arrays(call, values, functools.partial(_as_tensor, is_wide))
    for name, tensor in zip(call.operands, values, strict=True):
        _check_tensor(f"'{name}'", tensor)
    return _apply(call.key, values)


# ---- Tensors and arrays ----------------------------------------------------------------------------------------------

# NumPy's own types, and then those of ml_dtypes, which cross as integers of their width.
_NAMES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 complex64 complex128"
_CARRIERS = {torch.bfloat16: torch.int16, torch.float8_e5m2: torch.int8, torch.float8_e4m3fn: torch.int8}
_NUMPY_TYPES = {getattr(torch, name): np.dtype(name) for name in _NAMES.split()} | {
    dtype: np.dtype(getattr(ml_dtypes, str(dtype).removeprefix("torch."))) for dtype in _CARRIERS
}
_TORCH_TYPES = {numpy_type: dtype for dtype, numpy_type in _NUMPY_TYPES.items()}
_TRACED = (torch.Tensor, torch.SymInt, torch.SymFloat)


def _as_tensor(is_wide: bool, parameter: Parameter, value: Any) -> torch.Tensor:
    """Python's floats keep every digit for a declared type, and otherwise do not make a program's floats wider."""
    if isinstance(value, torch.Tensor):
        return value
    # `as_tensor` would cut these off from autograd, or make them constants of a compiled graph.
    if isinstance(value, torch.SymInt):
        return torch.scalar_tensor(value, dtype=torch.int64)
    if isinstance(value, torch.SymFloat):
        return torch.ones((), dtype=torch.float64 if is_wide or parameter.type else None) * value
    if isinstance(value, Sequence) and any(isinstance(each, _TRACED) for each in _leaves(value)):
        return torch.stack([_as_tensor(is_wide, parameter, item) for item in value])
    tensor = torch.as_tensor(value)
    if isinstance(value, np.ndarray | np.generic) or not (_has_gradient(tensor) and (is_wide or parameter.type)):
        return tensor
    return torch.as_tensor(value, dtype=torch.promote_types(tensor.dtype, torch.float64))


def _leaves(items: Sequence[object]) -> Iterator[object]:
    for item in items:
        yield from _leaves(item) if isinstance(item, Sequence) and not isinstance(item, str) else (item,)


def _check_tensor(name: str, tensor: torch.Tensor) -> None:
    if not (tensor.is_cpu or tensor.is_cuda or tensor.is_meta):
        raise Error(f"{name} is on {tensor.device}, but arrayjit reaches only CPU and CUDA tensors; call cpu()")
    if tensor.layout != torch.strided or tensor.is_nested:
        raise BadType(f"{name} is a sparse or nested tensor, but a program takes dense ones")
    if tensor.dtype not in _NUMPY_TYPES:
        raise BadType(f"{name}: arrayjit has no type for elements of {tensor.dtype}")


def _has_gradient(tensor: torch.Tensor) -> bool:
    return bool(tensor.is_floating_point() or tensor.is_complex())


def _type_of(tensor: torch.Tensor) -> ArrayType:
    # A program is compiled for its shapes, so a symbolic one becomes a constant of the graph.
    return ArrayType(tuple(map(int, tensor.shape)), _NUMPY_TYPES[tensor.dtype])


def _as_numpy(tensor: torch.Tensor) -> Any:
    if tensor.dtype not in _CARRIERS:
        return tensor.numpy(force=True)
    return tensor.detach().resolve_neg().view(_CARRIERS[tensor.dtype]).numpy().view(_NUMPY_TYPES[tensor.dtype])


def _from_numpy(array: NDArray[Any]) -> torch.Tensor:
    dtype = _TORCH_TYPES[array.dtype]
    if dtype not in _CARRIERS:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(_NUMPY_TYPES[_CARRIERS[dtype]])).view(dtype)


# ---- The operator ----------------------------------------------------------------------------------------------------


def _run(key: str, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    if all(tensor.is_cpu for tensor in operands):
        return [_from_numpy(result) for result in operator_for(key)(map(_as_numpy, operands))]
    # PyTorch allocates the results, since only it knows when its streams are done with their memory.
    results, device = _run_fake(key, operands), _device_of(key, operands)
    inputs = [tensor.detach().resolve_conj().resolve_neg().contiguous() for tensor in operands]
    with torch.cuda.device(device):
        operator_for(key).on(f"{'hip' if torch.version.hip else 'cuda'}:{device.index}").fill(inputs, results)
    return results


def _device_of(key: str, operands: Sequence[torch.Tensor]) -> torch.device:
    """As in PyTorch's own operators, a scalar on the CPU goes with tensors anywhere."""
    names = operator_for(key).operands
    placed = [(name, x.device) for name, x in zip(names, operands, strict=True) if x.ndim or not x.is_cpu]
    for name, device in placed[1:]:
        if device != placed[0][1]:
            raise Error(f"'{name}' is on {device}, but '{placed[0][0]}' is on {placed[0][1]}")
    return placed[0][1] if placed else torch.device("cpu")


@functools.lru_cache(REMEMBERED)
def _result_types(key: str, operands: tuple[ArrayType, ...]) -> list[ArrayType]:
    return operator_for(key).result_types(operands)


def _run_fake(key: str, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    device, types = _device_of(key, operands), _result_types(key, tuple(map(_type_of, operands)))
    return [torch.empty(shape, dtype=_TORCH_TYPES[dtype], device=device) for shape, dtype in types]


def _mapped(key: str, operands: Sequence[torch.Tensor], axes: Sequence[int | None]) -> tuple[str, list[torch.Tensor]]:
    vmap = operator_for(key).vmap(tuple(axis is not None for axis in axes))
    return vmap.key, [x if axis is None else x.movedim(axis, 0) for x, axis in zip(operands, axes, strict=True)]


def _run_mapped(_: object, axes: Any, key: str, operands: Sequence[torch.Tensor]) -> tuple[list[Any], list[int]]:
    results = _call(*_mapped(key, operands, axes[1]))
    return results, [0] * len(results)


def _below_autograd(key: str, *operands: torch.Tensor) -> tuple[torch.Tensor, ...]:
    with torch._C._AutoDispatchBelowAutograd():
        return tuple(_call(key, operands))


def _save(context: Any, arguments: tuple[Any, ...], _: object) -> None:
    context.key = arguments[0]
    context.set_materialize_grads(False)  # Zeros for an unused result would give NaN where its slope is infinite.
    context.save_for_backward(*arguments[1:])


class _Call(torch.autograd.Function):  # type: ignore[misc]
    """The operator's rule for autograd. One from `torch.library.register_autograd` would drop a tangent in silence."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> tuple[torch.Tensor, ...]:
        results = _below_autograd(*arguments)
        _save(context, arguments, results)
        return results

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor | None) -> tuple[torch.Tensor | None, ...]:
        needed, used = context.needs_input_grad[1:], tuple(gradient is not None for gradient in gradients)
        if not any(used):
            return (None,) * (1 + len(needed))
        call, operands = operator_for(context.key), context.saved_tensors
        call.refuse_complex_gradients(is_by and x.is_complex() for is_by, x in zip(needed, operands, strict=True))
        return None, *spread(_apply(call.vjp(needed, used).key, [*operands, *chosen(gradients, used)]), needed)

    @staticmethod
    def jvp(*_: object) -> None:
        raise Error("arrayjit has only reverse mode; use backward, grad, vjp or jacrev in place of jvp or jacfwd")


class _TransformedCall(_Call):
    """The same in the form that `torch.func` needs, which is slower to apply."""

    forward = staticmethod(_below_autograd)  # type: ignore[assignment]
    setup_context = staticmethod(_save)

    @staticmethod
    def vmap(_: object, axes: tuple[int | None, ...], key: str, *operands: torch.Tensor) -> tuple[Any, int]:
        return _apply(*_mapped(key, operands, axes[1:])), 0


def _apply(key: str, operands: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
    rule = _TransformedCall if torch._C._are_functorch_transforms_active() else _Call
    return rule.apply(key, *operands)  # type: ignore[no-any-return]


def _run_with_autograd(key: str, operands: Sequence[torch.Tensor]) -> list[torch.Tensor]:
    if torch._C._are_functorch_transforms_active():
        raise Error("torch.func cannot transform the operator in an exported graph; transform the function itself")
    return list(_Call.apply(key, *operands))


def _refuse_batch(*_: object) -> None:
    raise Error("vectorize=True and is_grads_batched=True cannot map a program; use torch.func.jacrev or torch.vmap")


_library = torch.library.Library("arrayjit", "DEF")
_library.define("call(str key, Tensor[] operands) -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
_library.impl("call", _run, "CompositeExplicitAutograd")
_library.impl("call", _run_with_autograd, "Autograd")
_library.impl("call", _refuse_batch, "Batched")
_call = torch.ops.arrayjit.call.default
torch.library.register_fake(_call, _run_fake, lib=_library)
torch.library.register_vmap(_call, _run_mapped, lib=_library)
