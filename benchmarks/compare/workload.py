"""What a row of the comparison is."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# An array of NumPy, JAX or PyTorch, and the module that goes with it. They share no type.
Tensor = Any
Library = Any

PROGRAMS = Path(__file__).parent.parent / "programs"


@dataclass(frozen=True)
class Workload:
    """A program with the one output `y`, and the same computation as a peer's user would write it."""

    name: str
    program: str
    shapes: dict[str, tuple[int, ...]]
    formula: Callable[..., Tensor]  # Takes the library, and then the inputs in order.
    operator: Callable[..., Tensor] | None = None  # PyTorch's own, where it has one.
    dtype: str = "float32"
    low: float = -1.0  # Inputs are uniform from here to 1.
    operations: float = 0  # The least arithmetic that it takes, where that is what limits it.

    def inputs(self) -> dict[str, Tensor]:
        random = np.random.default_rng(1)
        return {name: random.uniform(self.low, 1, shape).astype(self.dtype) for name, shape in self.shapes.items()}

    def text(self) -> str:
        return self.program.replace("f32", "f64") if self.dtype == "float64" else self.program


def program(name: str) -> str:
    return (PROGRAMS / f"{name}.aj").read_text()
