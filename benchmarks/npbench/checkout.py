"""Takes a kernel's inputs and its NumPy and Numba versions from a checkout of NPBench."""

import importlib.util
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Values = dict[str, Any]

# The ends of the files' names. This Numba version is the serial one in nopython mode.
PEERS = {"NumPy": "_numpy", "Numba": "_numba_n"}
DEFAULT_TOLERANCE = 1e-5  # NPBench's own, on the relative error in the 2-norm.


class Kernel:
    def __init__(self, checkout: Path, name: str) -> None:
        self.name = name
        self.info = json.loads((checkout / "bench_info" / f"{name}.json").read_bytes())["benchmark"]
        self.folder = checkout / "npbench" / "benchmarks" / self.info["relative_path"]
        self.tolerance: float = self.info.get("norm_error", DEFAULT_TOLERANCE)
        self.updated: list[str] = self.info["output_args"]

    def inputs(self, preset: str) -> Values:
        """The preset's parameters, and whatever the kernel's initializer makes of them."""
        values = dict(self.info["parameters"][preset])
        if init := self.info.get("init"):
            made = self.load("", init["func_name"])(*(values[name] for name in init["input_args"]))
            values.update(zip(init["output_args"], made if isinstance(made, tuple) else [made], strict=True))
        return values

    def peer(self, peer: str) -> Callable[[Values], Any]:
        function = self.load(PEERS[peer], self.info["func_name"])
        return lambda values: function(*(values[name] for name in self.info["input_args"]))

    def load(self, suffix: str, function: str) -> Any:  # noqa: ANN401 (Each has its own signature.)
        """Loads one file alone, since NPBench's package imports libraries that the kernels do not need."""
        path = self.folder / f"{self.info['module_name']}{suffix}.py"
        spec = importlib.util.spec_from_file_location(f"npbench_{path.stem}", path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, function)
