"""Times NumPy, JAX, PyTorch and torch.compile, each in a process of its own so that no thread pools compete."""

import atexit
import importlib
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from subprocess import PIPE

import numpy as np
from suite import SUITE
from variants import SMALL_SOFTMAX, VARIANTS
from workload import Workload

PEERS = ["numpy", "jax", "torch", "torch.compile"]
SECONDS_PER_ROUND = 0.3
LEAST_RUNS = 3


def prepare(peer: str, row: Workload) -> Callable[[], object]:
    inputs = list(row.inputs().values())
    if peer == "numpy":
        return lambda: row.formula(np, *inputs)
    if peer == "jax":
        jax = importlib.import_module("jax")
        jax.config.update("jax_enable_x64", row.dtype == "float64")
        jitted, placed = jax.jit(lambda *arrays: row.formula(jax.numpy, *arrays)), jax.device_put(inputs)
        return lambda: jitted(*placed).block_until_ready()
    torch = importlib.import_module("torch")
    tensors = [torch.from_numpy(array) for array in inputs]
    if peer == "torch":
        return lambda: (row.operator or row.formula)(torch, *tensors)
    if not importlib.import_module("torch._inductor.cpu_vec_isa").valid_vec_isa_list():
        sys.exit("torch.compile can build no vector code here, and would be an unfair peer")
    torch.compiler.reset()
    compiled = torch.compile(lambda *arrays: row.formula(torch, *arrays), dynamic=False)
    return lambda: compiled(*tensors)


def median_ms(call: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < LEAST_RUNS or sum(times) < SECONDS_PER_ROUND:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def xla_compile_ms(row: Workload) -> float:
    """From a function to an executable, in a process that has compiled another already."""
    jax = importlib.import_module("jax")
    inputs = jax.device_put(list(row.inputs().values()))
    jax.jit(lambda x: x + 1)(inputs[0])
    start = time.perf_counter()
    jax.jit(lambda *arrays: row.formula(jax.numpy, *arrays)).lower(*inputs).compile()
    return 1000 * (time.perf_counter() - start)


def serve(peer: str) -> None:
    """Answers each line of the input, a request and the name of a row, with milliseconds."""
    rows = {row.name: row for row in [*SUITE, *VARIANTS, SMALL_SOFTMAX]}
    answers, sys.stdout = sys.stdout, sys.stderr
    prepared: dict[str, Callable[[], object]] = {}
    for request, name in map(str.split, sys.stdin):
        if request == "run" and name not in prepared:
            prepared = {name: prepare(peer, rows[name])}
            prepared[name]()
        print(median_ms(prepared[name]) if request == "run" else xla_compile_ms(rows[name]), file=answers, flush=True)


def environment() -> dict[str, str]:
    """All cores, and a malloc that keeps its pages: arrayjit's result is allocated before its clock starts."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    variables |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34), "JAX_PLATFORMS": "cpu"}
    sleef = Path(sys.prefix, "lib/libsleef.so")  # The code that conda-forge's torch.compile makes does not link it.
    return variables | ({"LD_PRELOAD": str(sleef)} if sleef.exists() else {})


class Peer:
    """A process that is stopped between its turns, so that its threads cannot spin through another's."""

    def __init__(self, name: str) -> None:
        self.process = subprocess.Popen(
            [sys.executable, __file__, name], stdin=PIPE, stdout=PIPE, text=True, env=environment()
        )
        atexit.register(self.process.kill)

    def ask(self, request: str, row: Workload) -> float:
        assert self.process.stdin and self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(request, row.name, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline() or sys.exit(f"a peer failed on {row.name}")
        self.process.send_signal(signal.SIGSTOP)
        return float(answer)


if __name__ == "__main__":
    serve(sys.argv[1])
