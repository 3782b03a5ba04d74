"""Programs as JAX primitives, which work under `jit`, `grad` and `vmap`.

XLA calls the compiled code through its foreign function interface, on its own buffers and with no Python between.
"""

import functools
import hashlib
import os
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from . import _core, _jit
from ._core import BadValue, Error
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

__all__ = ["Function", "einsum", "jit"]


class Function(FrameworkFunction):
    """A program on JAX's arrays, as `jit` makes it."""

    def __call__(self, /, *inputs: object, **arguments: object) -> Any:
        """Returns the one result, or a named tuple of them in the order declared."""
        call, values = match_arguments(self._program, inputs, arguments)
        if not all(isinstance(value, jax.Array) for value in values):
            values = as_arrays(call, values, lambda _, value: jnp.asarray(value))
        return self._packed(_differentiable(call.key)(*values))


def jit(
    source: Source,
    *,
    backend: str | None = None,
    threads: int | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Function:
    """As `arrayjit.jit`, for a function that takes and gives JAX's arrays, and that JAX can transform."""
    return Function(_jit.jit(source, backend=backend, threads=threads, config=config))


def einsum(*arguments: Any, backend: str | None = None, threads: int | None = None) -> Any:
    """Sums products of the arrays' elements, in NumPy's notation. The result's type is by JAX's promotion."""
    subscripts, operands = split_arguments(arguments)
    if not operands:
        raise BadValue("einsum: there must be at least one operand")
    arrays = [jnp.asarray(operand) for operand in operands]
    call = einsum_operator(subscripts, tuple(map(_type_of, arrays)), jnp.result_type(*arrays), backend, threads)
    return _differentiable(call.key)(*(array.squeeze() if 1 in array.shape else array for array in arrays))[0]


def _type_of(array: Any) -> ArrayType:
    return ArrayType(array.shape, array.dtype)


@functools.lru_cache(REMEMBERED)
def _differentiable(key: str) -> Any:
    """The primitive, with its rule for reverse mode. That calls another of these, so it can be differentiated too."""

    def arrayjit(*operands: Any) -> list[Any]:
        return list(_call.bind(*operands, key=key))

    def forward(*operands: Any) -> tuple[list[Any], Any]:
        values = [operand.value for operand in operands]
        # Which operands vary must not be traced, so it goes in the structure of what is saved.
        return with_rule(*values), {tuple(operand.perturbed for operand in operands): values}

    def backward(saved: Any, cotangents: Sequence[Any]) -> tuple[Any, ...]:
        ((varied, values),) = saved.items()
        by = tuple(is_varied and _has_gradient(value) for is_varied, value in zip(varied, values, strict=True))
        used = tuple(_has_gradient(each) and not isinstance(each, SymbolicZero) for each in cotangents)
        if not any(by) or not any(used):
            return (None,) * len(values)
        call = operator_for(key)
        call.refuse_complex_gradients(is_by and jnp.iscomplexobj(x) for is_by, x in zip(by, values, strict=True))
        # JAX's cotangent of a complex number is the conjugate of the gradient that a vjp takes.
        gradients = [jnp.conj(cotangent) for cotangent in chosen(cotangents, used)]
        results = _differentiable(call.vjp(by, used).key)(*values, *gradients)
        return tuple(spread((x.astype(like.dtype) for x, like in zip(results, chosen(values, by), strict=True)), by))

    with_rule = jax.custom_vjp(arrayjit)
    with_rule.defvjp(forward, backward, symbolic_zeros=True)
    return jax.jit(with_rule, inline=True)


def _has_gradient(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def _run(*operands: Any, key: str) -> Any:
    with jax.disable_jit(False):
        return _differentiable(key)(*operands)


def _result_types(*operands: Any, key: str) -> list[Any]:
    types = operator_for(key).result_types(map(_type_of, operands))
    return [jax.core.ShapedArray(shape, jax.dtypes.canonicalize_dtype(dtype)) for shape, dtype in types]


def _map(operands: Sequence[Any], axes: Sequence[int | None], *, key: str) -> tuple[Any, list[int]]:
    vmap = operator_for(key).vmap(tuple(axis is not None for axis in axes))
    moved = (x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(operands, axes, strict=True))
    return _call.bind(*moved, key=vmap.key), [0] * len(vmap.results)


def _lower(context: Any, *operands: Any, key: str) -> Any:
    call = operator_for(key)
    exact = call.result_types(map(_type_of, context.avals_in))
    inputs = [(name, given.dtype, False) for name, given in zip(call.operands, context.avals_in, strict=True)]
    results = [
        (name, held.dtype, held.dtype != made.dtype)
        for name, held, made in zip(call.results, context.avals_out, exact, strict=True)
    ]
    # The same in every process, since JAX may keep compiled code on the disk.
    digest = hashlib.sha256(repr((key, inputs, results)).encode()).hexdigest()
    _core.offer_to_xla(digest, call.function, call.sizes, inputs, results)
    return jax.ffi.ffi_lowering("arrayjit")(context, *operands, call=digest)


def _refuse_device(context: Any, *_: Any, key: str) -> Any:
    platforms = ", ".join(context.module_context.platforms)
    raise Error(f"the arrays are on {platforms}, but arrayjit reaches only those in the CPU's memory")


jax.ffi.register_ffi_target("arrayjit", _core.xla_handler, platform="cpu")
_call = Primitive("arrayjit")
_call.multiple_results = True
_call.def_impl(_run)
_call.def_abstract_eval(_result_types)
batching.primitive_batchers[_call] = _map
mlir.register_lowering(_call, _refuse_device)
mlir.register_lowering(_call, _lower, platform="cpu")
