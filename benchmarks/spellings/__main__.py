"""Times each spelling of each program on one core, beside NumPy and PyTorch. Each is checked before it is timed."""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

import arrayjit

from . import discrete, images, learning, science, series, tables  # noqa: F401 (They fill PROGRAMS.)
from .program import PROGRAMS, Draw, Program, Tensor

# Contenders take turns, so that a busy neighbour slows them all or none.
ROUNDS = 3
SECONDS_PER_ROUND = 0.05
CLIFF = 2  # A spelling that takes this many times as long as a peer or another spelling is listed again at the end.


@dataclass(frozen=True)
class Row:
    program: str
    spelling: str
    ms: float
    peer: str
    to_peer: float  # Speeds: above 1, this spelling is the faster.
    to_best: float

    def __str__(self) -> str:
        ratios = f"{self.to_peer:.3g}x {self.peer} | {self.to_best:.3g}x"
        return f"| {self.program} | {self.spelling} | {self.ms:.2f} | {ratios} |"

    @property
    def worst(self) -> float:
        return min(self.to_peer, self.to_best)


HEADING = "\n| Program | Spelling | ms | Against the best peer | Against the best spelling |\n" + "| --- " * 5 + "|"


def contenders(program: Program) -> dict[str, Callable[[], Tensor]]:
    """The peers and the spellings, on fresh inputs that they share."""
    inputs = program.inputs(Draw())
    calls: dict[str, Callable[[], Tensor]] = {"NumPy": partial(program.numpy, *inputs.values())}
    if program.torch:
        tensors = [torch.from_numpy(x) if isinstance(x, np.ndarray) else x for x in inputs.values()]
        calls["PyTorch"] = partial(program.torch, *tensors)
    return calls | {name: partial(arrayjit.jit(text, threads=1), **inputs) for name, text in program.spellings.items()}


def agrees(result: Tensor, expected: Tensor, tolerance: float) -> bool:
    result, expected = np.asarray(result), np.asarray(expected)
    if result.shape != expected.shape or expected.dtype.kind != "f":
        return np.array_equal(result, expected)
    return bool(np.abs(result.astype(float) - expected).max() <= tolerance * np.abs(expected).max())


def median_ms(calls: dict[str, Callable[[], Tensor]]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in calls}
    for turn in range(1, ROUNDS + 1):
        for name, call in calls.items():
            while len(times[name]) < turn or sum(times[name]) < turn * SECONDS_PER_ROUND:
                start = time.process_time()
                call()
                times[name].append(time.process_time() - start)
    return {name: 1000 * statistics.median(seconds) for name, seconds in times.items()}


def measure(program: Program) -> list[Row]:
    calls = contenders(program)
    expected = np.array(calls["NumPy"]())
    updates = any("inout" in text for text in program.spellings.values())
    for name, call in calls.items():
        # A contender that updates an input spoils it for the next one's check.
        if not agrees((contenders(program)[name] if updates else call)(), expected, program.tolerance):
            raise ValueError(f"the result of {name} is not NumPy's")
    peers = median_ms(calls)
    ours = {name: peers.pop(name) for name in program.spellings}
    peer, best = min(peers, key=lambda name: peers[name]), min(ours.values())
    return [Row(program.name, name, ms, peer, peers[peer] / ms, best / ms) for name, ms in ours.items()]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run spellings", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the programs to time; by default, all")
    names = parser.parse_args().names or list(PROGRAMS)
    if unknown := set(names) - set(PROGRAMS):
        parser.error(f"no program is named {unknown.pop()}; there are {', '.join(PROGRAMS)}")

    rows: list[Row] = []
    faults: list[str] = []
    print(HEADING)
    for name in names:
        try:
            measured = measure(PROGRAMS[name])
        except (arrayjit.Error, ValueError) as error:
            faults.append(f"{name}: {error}")
        else:
            print(*measured, sep="\n", flush=True)
            rows += measured

    if rows:
        mean = statistics.geometric_mean(row.to_peer for row in rows)
        cliffs = sorted((row for row in rows if row.worst < 1 / CLIFF), key=lambda row: row.worst)
        print(f"\nGeometric mean of {len(rows)} rows: {mean:.2f}x the best peer.")
        print(f"Rows over {CLIFF} times as slow as the best peer or another spelling: {len(cliffs)}.")
        if cliffs:
            print(HEADING, *cliffs, sep="\n")
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
