"""A JIT array compiler and runtime: programs in index notation, compiled for the shapes that they are called with."""

from . import _plugins as _plugins
from ._core import Binding, DeviceArray, Error, backends
from ._core import __version__ as __version__
from ._einsum import einsum
from ._jit import ArrayType, Function, jit

__all__ = ["ArrayType", "Binding", "DeviceArray", "Error", "Function", "backends", "einsum", "jit"]
