import os
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from numpy.typing import DTypeLike, NDArray

__version__: str
xla_handler: object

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
        """Starts a routine. `values` sets inputs and run-time indices, for this run and later ones."""

    def wait(self) -> None:
        """Waits for every routine that was started, and brings the `inout` arrays up to date."""

    def result(self, name: str, /) -> NDArray[Any]:
        """Waits, and returns a copy of one `out` or `inout`. No other array is copied, or brought up to date."""

    def results(self) -> Any:
        """Does `wait`, and returns the one result, or a sequence of them with their names. They keep their values."""

class DeviceArray:
    """A result in a device's memory, which `from_dlpack` takes with no copy."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def to_host(self) -> NDArray[Any]:
        """A copy, as a NumPy array."""

    def __dlpack__(self, **options: object) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

class Function:
    @overload
    def __init__(
        self,
        source: str,
        source_name: str,
        backend: str | None,
        threads: int | None,
        config: str | os.PathLike[str] | None,
        tuple_type: Callable[..., type],
        /,
    ) -> None: ...
    @overload
    def __init__(
        self,
        function: Function,
        inputs: Sequence[str],
        prefix: str | None,
        unused: Sequence[str],
        tuple_type: Callable[..., type],
        /,
    ) -> None: ...
    def __call__(self, /, *inputs: object, **arguments: object) -> Any:
        """Runs every routine. Returns the one `out` or `inout`, or a named tuple of them in the order declared.

        Inputs go by name, or by position in the order declared. An array under the name of an `out` is filled.
        """

    def bind(self, /, *inputs: object, **arguments: object) -> Binding:
        """Compiles, and puts the arrays on the device, ready for routines to be run by name."""

    def explain(self, /, *inputs: object, **arguments: object) -> str:
        """What is fused, stored and tiled, and why. Sizes may stand in for arrays."""

    @property
    def backend(self) -> str:
        """The one in use, with its scheduler: "native_cc"."""

    def _parameters(self) -> list[tuple[str, str, str, int | None, bool]]: ...
    def _result_types(
        self, /, *inputs: object, **arguments: object
    ) -> dict[str, tuple[tuple[int, ...], np.dtype[Any]]]: ...

def backends() -> list[str]:
    """The names of the plugins that can run programs here."""

def set_packaged_plugins(folders: Sequence[bytes], /) -> None: ...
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
def einsum_source(
    subscripts: str, shapes: Sequence[Sequence[int]], dtypes: Sequence[DTypeLike], result: DTypeLike, /
) -> str: ...
def offer_to_xla(
    key: str,
    function: Function,
    sizes: dict[str, int],
    operands: Sequence[tuple[str, DTypeLike, bool]],
    results: Sequence[tuple[str, DTypeLike, bool]],
    /,
) -> None: ...
def as_numpy(value: object, name: str, /) -> NDArray[Any]: ...
