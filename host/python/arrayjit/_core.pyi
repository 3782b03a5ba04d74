import os
from collections.abc import Callable, Sequence
from typing import Any

from numpy.typing import DTypeLike, NDArray

__version__: str

class Error(Exception):
    """A fault in a program, its data, the config or a backend."""

class BadValue(Error, ValueError):
    """An argument has a wrong value."""

class BadType(Error, TypeError):
    """An argument has a wrong type."""

class Binding:
    """A program with its arrays in place on a device. One thread at a time may use it."""

    @property
    def routines(self) -> list[str]:
        """Their names, in the order of the file."""

    def run(self, routine: str, /, **values: object) -> None:
        """Starts a routine. `values` sets scalar inputs and run-time indices, for this run and later ones."""

    def wait(self) -> None:
        """Waits for every routine that was started, and brings the `inout` arrays up to date."""

    def result(self, name: str, /) -> NDArray[Any]:
        """Waits, and returns a copy of one `out` or `inout`. No other array is copied, or brought up to date."""

    def results(self) -> Any:
        """Does `wait`, and returns the one result, or a sequence of them with their names. They keep their values."""

class Function:
    def __init__(
        self,
        source: str,
        backend: str | None,
        threads: int | None,
        config: str | os.PathLike[str] | None,
        tuple_type: Callable[..., type],
        /,
    ) -> None: ...
    def __call__(self, /, **arguments: object) -> Any:
        """Runs every routine. Returns the one `out` or `inout`, or a named tuple of them in the order declared."""

    def bind(self, /, **arguments: object) -> Binding:
        """Compiles, and puts the arrays on the device, ready for routines to be run by name."""

    def explain(self, /, **arguments: object) -> str:
        """What is fused, stored and tiled, and why. Sizes may stand in for arrays."""

    @property
    def backend(self) -> str:
        """The one in use, with its scheduler: "native_cc"."""

def backends() -> list[str]:
    """The names of the plugins that can run programs here."""

def einsum(
    subscripts: object,
    operands: Sequence[object],
    out: object,
    dtype: DTypeLike | None,
    order: str,
    backend: str | None,
    threads: int | None,
    /,
) -> Any: ...
def as_numpy(value: object, name: str, /) -> NDArray[Any]: ...
