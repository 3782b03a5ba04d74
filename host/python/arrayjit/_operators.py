"""What the wrappers for PyTorch and JAX share: calls on a list of arrays, whose vjp and vmap are such calls too."""

import functools
import json
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from . import _core
from ._core import BadType, Error
from ._jit import ArrayType, Function, Recipe, _restore_function, _results_type
from ._signature import Parameter, signature_of

# More than a large model has, with their vjps. Each holds its compiled code.
REMEMBERED = 1024


class Operator:
    """A function, the names of the arrays that it is given, and its sizes.

    Its `key` says all of that as text, which is what a framework's graphs and caches hold.
    """

    def __init__(self, key: str) -> None:
        (*fields, derivations), self.operands, self.sizes = json.loads(key)
        self.key = key
        self.function = _restore_function(*fields, tuple((tuple(inputs), *rest) for inputs, *rest in derivations))
        self.parameters = {each.name: each for each in self.function._declared}
        self.results = [each.name for each in self.function._declared if each.kind == "out"]
        self._derived: dict[object, Operator] = {}

    def __call__(self, arrays: Iterable[object]) -> Sequence[Any]:
        results = self.function(**dict(zip(self.operands, arrays, strict=True)), **self.sizes)
        return (results,) if len(self.results) == 1 else results

    def fill(self, arrays: Iterable[object], results: Iterable[object]) -> None:
        self.function(**dict(zip(self.operands + self.results, [*arrays, *results], strict=True)), **self.sizes)

    def on(self, backend: str) -> "Operator":
        """The same on that backend, unless it names its own."""
        recipe = self.function._recipe
        if recipe.backend:
            return self
        if backend not in self._derived:
            key = json.dumps([recipe._replace(backend=backend), self.operands, self.sizes])
            self._derived[backend] = operator_for(key)
        return self._derived[backend]

    def result_types(self, types: Iterable[ArrayType]) -> list[ArrayType]:
        return list(self.function.result_types(**dict(zip(self.operands, types, strict=True)), **self.sizes).values())

    def vjp(self, by: tuple[bool, ...], used: tuple[bool, ...]) -> "Operator":
        """Takes the operands and a gradient for each result that is `used`, and gives those that `by` marks."""
        if (by, used) not in self._derived:
            prefix = f"d{len(self.function._recipe.derivations)}."  # Apart from any name that a program can have.
            gradients = [prefix + name for name in chosen(self.results, used)]
            unused = chosen(self.results, map(operator.not_, used))
            self._derived[by, used] = self._derive(by, gradients, prefix, *unused)
        return self._derived[by, used]

    def refuse_complex_gradients(self, are_complex: Iterable[bool]) -> None:
        """A second derivative is also one by the gradients of results, which the caller has never named."""
        for name in chosen(self.operands, are_complex):
            if "." in name:
                raise Error(
                    f"a second derivative cannot pass through the complex result '{name.rpartition('.')[2]}'; "
                    "give its real(...) and imag(...) as two results, and join them outside the program"
                )

    def vmap(self, mapped: tuple[bool, ...]) -> "Operator":
        """The operands that are `mapped`, and all results, have one more axis in front."""
        if mapped not in self._derived:
            for name in chosen(self.operands, mapped):
                if self.parameters[name].kind == "index":
                    raise Error(f"vmap: the index '{name}' has one value in a call; declare it as 'in {name}: i64'")
            self._derived[mapped] = self._derive(mapped, [], None)
        return self._derived[mapped]

    def _derive(self, marks: tuple[bool, ...], more: list[str], prefix: str | None, *unused: str) -> "Operator":
        recipe = self.function._recipe
        derivations = (*recipe.derivations, (tuple(chosen(self.operands, marks)), prefix, *unused))
        return operator_for(json.dumps([recipe._replace(derivations=derivations), self.operands + more, self.sizes]))


operator_for = functools.lru_cache(REMEMBERED)(Operator)


def chosen(items: Iterable[Any], marks: Iterable[bool]) -> list[Any]:
    return [item for item, is_marked in zip(items, marks, strict=True) if is_marked]


def spread(items: Iterable[Any], marks: Iterable[bool]) -> list[Any]:
    """Undoes `chosen`, with None for what it left out."""
    rest = iter(items)
    return [next(rest) if is_marked else None for is_marked in marks]


class FrameworkFunction:
    """A program that takes and gives a framework's arrays."""

    def __init__(self, function: Function) -> None:
        for each in function._declared:
            if each.kind == "inout":
                raise Error(
                    f"'{each.name}' is an inout, but gradients and tracing need a program that leaves its inputs "
                    "as they are; declare an in, and an out for the new values"
                )
        self._function = function
        self._program = json.dumps(function._recipe)
        results = [each.name for each in function._declared if each.kind == "out"]
        self._tuple_type = None if len(results) == 1 else _results_type(*results)
        self.__signature__ = signature_of(function._declared, takes_outs=False)
        self.__doc__ = function.__doc__

    def __repr__(self) -> str:
        return f"<{type(self).__module__}.Function {self.__signature__} on {self._function.backend}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function,)

    def _packed(self, results: Sequence[Any]) -> Any:
        return results[0] if self._tuple_type is None else self._tuple_type(*results)


def match_arguments(program: str, inputs: Sequence[Any], arguments: dict[str, Any]) -> tuple[Operator, list[Any]]:
    """The operator for a call of a `FrameworkFunction`, and the values for its operands."""
    names, sizes = _sort_names(program, len(inputs), tuple(arguments))
    values = [*inputs, *(value for name, value in arguments.items() if name not in sizes)]
    return _operator_with(program, names, tuple((name, _size(name, arguments[name])) for name in sizes)), values


@functools.lru_cache(REMEMBERED)
def _sort_names(program: str, by_position: int, keywords: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Those of the operands, and those of the sizes."""
    plain = _operator_with(program, (), ())
    kinds = {name: each.kind for name, each in plain.parameters.items()}
    inputs = [name for name, kind in kinds.items() if kind == "in"]
    if by_position > len(inputs):
        raise BadType(f"too many arguments by position: {by_position}, where the program's inputs take {len(inputs)}")
    for name in keywords:
        if name not in kinds:
            raise BadType(f"the program declares no '{name}'; it has {', '.join(kinds)}")
        if name in inputs[:by_position]:
            raise BadType(f"'{name}' is given both by position and by name")
        if kinds[name] == "out":
            raise BadType(f"'{name}' is an out, which is returned and cannot be given")
    operands = [name for name in keywords if kinds[name] != "size"]
    return (*inputs[:by_position], *operands), tuple(name for name in keywords if kinds[name] == "size")


@functools.lru_cache(REMEMBERED)
def _operator_with(program: str, operands: tuple[str, ...], sizes: tuple[tuple[str, int], ...]) -> Operator:
    return operator_for(json.dumps([json.loads(program), operands, dict(sizes)]))


def _size(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise BadType(f"the size '{name}' must be an int that tracing knows, not {type(value).__name__}") from None


def as_arrays(call: Operator, values: Sequence[Any], convert: Callable[[Parameter, Any], Any]) -> list[Any]:
    """Converts each value, and names the one that cannot be."""
    arrays = []
    for name, value in zip(call.operands, values, strict=True):
        try:
            arrays.append(convert(call.parameters[name], value))
        except (TypeError, ValueError, OverflowError, RuntimeError) as error:
            raise BadType(f"'{name}': {error}") from None
    return arrays


@functools.lru_cache(REMEMBERED)
def einsum_operator(
    subscripts: str, operands: tuple[ArrayType, ...], dtype: Any, backend: str | None, threads: int | None
) -> Operator:
    """It takes the operands without their axes of extent 1, which are those that may broadcast."""
    source = _core.einsum_source(
        subscripts, [each.shape for each in operands], [each.dtype for each in operands], dtype
    )
    program = json.dumps(Recipe(source, backend, threads, None, "einsum"))
    return match_arguments(program, operands, {})[0]
