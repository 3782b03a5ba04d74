"""Checks and times arrayjit, through its command line."""

import json
import math
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from workload import Workload

BUILD = Path(os.environ.get("ARRAYJIT_BUILD", Path(__file__).parents[2] / "build")).absolute()
ARRAYJIT = BUILD / "bin/arrayjit"
TOLERANCE = {"float32": 2e-5, "float64": 1e-13}


@contextmanager
def written(row: Workload) -> Iterator[list[str]]:
    """The arguments that name a row's program and its inputs."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "program.aj").write_text(row.text())
        for key, array in row.inputs().items():
            np.save(folder / f"{key}.npy", array)
        yield [str(folder / "program.aj"), *(f"{key}={folder / key}.npy" for key in row.shapes)]


def bench(*arguments: str, cache: str | None = None) -> dict[str, float]:
    environment = os.environ | ({"ARRAYJIT_CACHE_DIR": cache} if cache else {})
    report: dict[str, float] = json.loads(
        subprocess.check_output([ARRAYJIT, "bench", *arguments, "--json"], env=environment)
    )
    return report


def check(row: Workload, arguments: list[str]) -> int:
    """Stops unless the result is near NumPy's in f64. Gives the bytes of the inputs and the result."""
    output = Path(arguments[0]).with_name("y.npy")
    subprocess.run([ARRAYJIT, "run", *arguments, "-o", f"y={output}"], check=True)
    got, wanted = np.load(output), row.formula(np, *(array.astype("float64") for array in row.inputs().values()))
    if got.shape != wanted.shape or not np.linalg.norm(got - wanted) <= TOLERANCE[row.dtype] * np.linalg.norm(wanted):
        raise SystemExit(f"{row.name}: arrayjit's result is wrong")
    return int(got.nbytes + got.itemsize * sum(math.prod(shape) for shape in row.shapes.values()))


def peak_bytes(*arguments: str) -> int:
    """Of a whole run. It goes through `time`, as a child of this process would start out as large as this one."""
    command = ["time", "--format=%M", str(ARRAYJIT), "run", *arguments]
    return 1024 * int(subprocess.run(command, check=True, capture_output=True).stderr.split()[-1])
