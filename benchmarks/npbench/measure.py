"""Checks and times one kernel.

A program takes NPBench's arguments by their names. Its `inout` arrays are those that the kernel updates, and its `out`
arrays are those that the kernel returns, in order.
"""

import copy
import multiprocessing
import re
import signal
import statistics
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np

import arrayjit

from .checkout import Kernel, Values

PROGRAMS = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.aj"))}

# A time is the median of this many calls, or of as many more as fill these seconds.
FEWEST_CALLS = 3
SECONDS = 0.2

T = TypeVar("T")


class Failure(Exception):
    """Why a version has no time."""


class Program:
    def __init__(self, name: str) -> None:
        text = PROGRAMS[name].read_text(encoding="utf-8")
        self.function = arrayjit.jit(text, threads=1)
        declarations = re.findall(r"(?:^|;) *(in|inout|out|size) +([^;#\n]*)", text, re.MULTILINE)
        self.mentioned = {word for _, rest in declarations for word in re.findall(r"\w+", rest)}
        self.results = {
            name: kind
            for kind, rest in declarations
            if kind.endswith("out")
            for name in re.findall(r"\w+", rest.partition(":")[0])
        }

    def arguments(self, values: Values) -> Values:
        return {name: values[name] for name in self.mentioned & values.keys()}


def median_ms(call: Callable[[Values], object], inputs: Values) -> float:
    """CPU time. Every call sees the same inputs, and the first, which compiles, is not counted."""
    values = copy.deepcopy(inputs)
    call(values)
    changed = [name for name in inputs if not np.array_equal(values[name], inputs[name])]
    times: list[float] = []
    while len(times) < FEWEST_CALLS or sum(times) < SECONDS:
        for name in changed:
            np.copyto(values[name], inputs[name])
        start = time.process_time()
        call(values)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def relative_error(name: str, result: object, expected: object) -> float:
    ours, theirs = np.asarray(result, complex), np.asarray(expected, complex)
    if ours.shape != theirs.shape:
        raise Failure(f"{name} has the shape {ours.shape}, and not {theirs.shape}")
    return 0 if np.array_equal(ours, theirs) else float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def check(kernel: Kernel, program: Program, inputs: Values) -> float:
    """The largest relative error of any result, against the NumPy version."""
    ours, theirs = copy.deepcopy(inputs), copy.deepcopy(inputs)
    results = program.function(**program.arguments(ours))
    ours.update(zip(program.results, results if isinstance(results, tuple) else [results], strict=True))

    returned = kernel.peer("NumPy")(theirs)
    known = {id(value) for value in [None, *theirs.values()] if value is None or np.ndim(value)}
    new = [value for value in (returned if isinstance(returned, tuple) else [returned]) if id(value) not in known]
    theirs.update(zip((name for name, kind in program.results.items() if kind == "out"), new, strict=True))

    errors = {name: relative_error(name, ours[name], theirs[name]) for name in [*program.results, *kernel.updated]}
    for name, error in errors.items():
        if not error <= kernel.tolerance:
            raise Failure(f"{name} is not NumPy's: the relative error is {error:.2g}")
    return max(errors.values())


def check_and_time(kernel: Kernel, inputs: Values) -> tuple[float, float]:
    """Our relative error, and our time."""
    program = Program(kernel.name)
    error = check(kernel, program, inputs)
    return error, median_ms(lambda values: program.function(**values), program.arguments(inputs))


def time_peer(kernel: Kernel, peer: str, inputs: Values) -> float:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Numba has advice for the kernels' authors.
        return median_ms(kernel.peer(peer), inputs)


def isolated(job: Callable[[], T], seconds: float) -> T:
    """Does a job in a process of its own, which is ended after this long."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def work() -> None:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            sender.send(job())
        except (Failure, arrayjit.Error) as error:
            sender.send(Failure(str(error)))
        except Exception as error:  # A peer may raise anything.
            sender.send(Failure(f"{type(error).__name__}: {error}".splitlines()[0]))

    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    sender.close()
    try:
        outcome: T | Failure = receiver.recv()
    except EOFError:
        child.join()
        late = child.exitcode == -signal.SIGALRM
        raise Failure(f"it took over {seconds:g} s" if late else f"it ended with status {child.exitcode}") from None
    child.join()
    if isinstance(outcome, Failure):
        raise outcome
    return outcome
