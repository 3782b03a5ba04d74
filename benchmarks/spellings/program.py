"""What a program of the bench is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

# An array of NumPy or PyTorch. They share no type.
Tensor = Any


class Draw:
    """Random inputs, which are the same each time."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)

    def normal(self, *shape: int, dtype: str = "float32") -> Tensor:
        return self.random.standard_normal(shape).astype(dtype)

    def uniform(self, *shape: int, dtype: str = "float32") -> Tensor:
        return self.random.random(shape).astype(dtype)

    def below(self, limit: int, *shape: int, dtype: str = "int64") -> Tensor:
        return self.random.integers(0, limit, shape).astype(dtype)

    def pixels(self, *shape: int) -> Tensor:
        return self.below(256, *shape, dtype="uint8")

    def flags(self, share: float, *shape: int) -> Tensor:
        return self.random.random(shape) < share


Formula = Callable[..., Tensor]  # Takes the inputs in order.
Inputs = Callable[[Draw], dict[str, Tensor]]


@dataclass(frozen=True)
class Program:
    name: str
    inputs: Inputs
    spellings: dict[str, str]
    numpy: Formula
    torch: Formula | None
    tolerance: float  # A share of the largest value. Integers and flags must be exact.


PROGRAMS: dict[str, Program] = {}


def program(
    declarations: str, inputs: Inputs, *, torch: Formula | None = None, tolerance: float = 1e-4, **spellings: str
) -> Callable[[Formula], Formula]:
    """Adds to the bench the NumPy function that follows. Each spelling is the statements that compute the same."""

    def add(numpy: Formula) -> Formula:
        texts = {name: f"{declarations}\n{statements}" for name, statements in spellings.items()}
        PROGRAMS[numpy.__name__] = Program(numpy.__name__, inputs, texts, numpy, torch, tolerance)
        return numpy

    return add
