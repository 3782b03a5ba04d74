"""Functions and their results, and how both pickle. Calls go straight to the extension.

Pickles refer to `_restore_function` and `_restore_results` by name, so those must stay.
"""

import collections
import functools
import os
import unicodedata
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from . import _core
from ._results import bound_results_type
from ._signature import OnDemand, Parameter, help_for, signature_of

Source = str | os.PathLike[str]

# Some inputs, and the prefix of their gradients' names for a vjp, or None for a vmap. Then any results to ignore.
Derivation = tuple[Any, ...]


class Recipe(NamedTuple):
    """All that is needed to make a function again."""

    source: str
    backend: str | None = None
    threads: int | None = None
    config: str | os.PathLike[str] | None = None
    source_name: str = "<source>"
    derivations: tuple[Derivation, ...] = ()


class ArrayType(NamedTuple):
    """The shape and the type of an array, without its elements."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Function(_core.Function):
    """A program on a backend, as `jit` makes it. Any number of threads may call it."""

    _recipe: Recipe

    @functools.cached_property
    def _declared(self) -> list[Parameter]:
        return [Parameter(*each) for each in self._parameters()]

    # Few functions are ever asked for it, and it would add much to the time of a first call.
    __signature__ = OnDemand(lambda self: signature_of(self._declared))

    def vjp(self, /, *inputs: str) -> "Function":
        """The function of the same inputs, and of `d_y` for each float result `y`, that gives `d_a` for each input `a`
        that is named: the derivative by `a` of the sum of every `y * d_y`.
        """
        return self._derive((inputs, "d_"))

    def result_types(self, /, *inputs: object, **arguments: object) -> dict[str, ArrayType]:
        """The shape and dtype of each result, with nothing compiled or run.

        An `ArrayType` may stand in for an array, and so may sizes if its type is declared.
        """
        types = self._result_types(*map(_stand_in, inputs), **{name: _stand_in(one) for name, one in arguments.items()})
        return {name: ArrayType(*found) for name, found in types.items()}

    def __repr__(self) -> str:
        return f"<arrayjit.Function {self.__signature__} on {self.backend}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # Text travels, and code does not: the receiver may have another processor or another default backend.
        return _restore_function, tuple(self._recipe)

    def _derive(self, derivation: Derivation) -> "Function":
        inputs, prefix, *unused = derivation
        derived = Function(self, inputs, prefix, unused, _results_type)
        return derived._described(self._recipe._replace(derivations=(*self._recipe.derivations, derivation)))

    def _described(self, recipe: Recipe) -> "Function":
        self._recipe = recipe
        steps = [f"the vjp by {', '.join(inputs)} of " for inputs, prefix, *_ in reversed(recipe.derivations) if prefix]
        self.__doc__ = help_for(f"Runs {''.join(steps)}this program:", recipe.source)
        return self


def jit(
    source: Source,
    *,
    backend: str | None = None,
    threads: int | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Function:
    """Parses a program and starts a backend for it. The function compiles for each new set of shapes, once.

    `source` is the program's text, or the `Path` of a file that holds it. `backend` is `[SCHEDULER_]PLUGIN[:DEVICE]`,
    or a list to try in turn, such as "cuda,x86". `threads` is the most that a kernel uses, and `config` a file to read
    over the installed config. Each overrides the config and the environment.
    """
    if not isinstance(source, os.PathLike):
        return _make_function(Recipe(source, backend, threads, config))
    name = os.fsencode(source).decode(errors="replace")
    try:
        text = Path(os.fsdecode(source)).read_bytes().decode()
    except (OSError, ValueError) as error:
        raise _core.Error(f"cannot read {name}: {getattr(error, 'strerror', error)}") from None
    return _make_function(Recipe(text, backend, threads, config, name))


def _make_function(recipe: Recipe) -> Function:
    source, backend, threads, config, name, _ = recipe
    function = Function(source, name, backend, threads, config, _results_type)
    # The receiver may work in another folder, where a relative path would name another file or none.
    return function._described(recipe._replace(config=str(Path(os.fsdecode(config)).absolute()) if config else None))


def _stand_in(value: object) -> object:
    if not isinstance(value, ArrayType):
        return value
    try:
        return np.broadcast_to(np.zeros((), value.dtype), value.shape)
    except (TypeError, ValueError) as error:
        raise _core.Error(f"{value} is not the type of an array: {error}") from None


# A worker is sent the same few functions with task after task, and should compile each once.
@functools.lru_cache(maxsize=64)
def _restore_function(*fields: Any) -> Function:
    recipe = Recipe(*fields)
    if not recipe.derivations:
        return _make_function(recipe)
    return _restore_function(*fields[:-1], fields[-1][:-1])._derive(recipe.derivations[-1])


@functools.lru_cache(maxsize=256)
def _results_type(*names: str) -> type:
    # Python reads identifiers in this form, in which two of a program's names may be the same.
    fields = [unicodedata.normalize("NFKC", name) for name in names]

    class Results(collections.namedtuple("Results", fields, rename=True)):  # type: ignore[misc]
        __slots__ = ()
        _bound_type: ClassVar[type]  # What a binding gives in its place.

        def __reduce__(self) -> tuple[Any, ...]:
            return _restore_results, (names, tuple(self))

    Results._bound_type = bound_results_type(Results)
    return Results


def _restore_results(names: tuple[str, ...], arrays: tuple[object, ...]) -> object:
    return _results_type(*names)(*arrays)
