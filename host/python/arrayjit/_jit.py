"""Functions and their results, and how both pickle. Calls go straight to the extension.

Pickles refer to `_restore_function` and `_restore_results` by name, so those must stay.
"""

import collections
import functools
import os
import unicodedata
from pathlib import Path
from typing import Any, ClassVar

from . import _core
from ._results import bound_results_type


class Function(_core.Function):
    """A program on a backend, as `jit` makes it. Any number of threads may call it."""

    _recipe: tuple[object, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        # Text travels, and code does not: the receiver may have another processor or another default backend.
        return _restore_function, self._recipe


def jit(
    source: str,
    *,
    backend: str | None = None,
    threads: int | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Function:
    """Parses a program and starts a backend for it. The function compiles for each new set of shapes, once.

    `backend` is `[SCHEDULER_]PLUGIN[:DEVICE]`, `threads` the most that a kernel uses, and `config` a file to read over
    the installed config. Each overrides the config and the environment.
    """
    function = Function(source, backend, threads, config, _results_type)
    # The receiver may work in another folder, where a relative path would name another file or none.
    function._recipe = (source, backend, threads, Path(os.fsdecode(config)).absolute() if config else None)
    return function


# A worker is sent the same few functions with task after task, and should compile each once.
@functools.lru_cache(maxsize=64)
def _restore_function(source: str, backend: str | None, threads: int | None, config: Path | None) -> Function:
    return jit(source, backend=backend, threads=threads, config=config)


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
