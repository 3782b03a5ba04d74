"""How arrayjit starts, and how it grows with statements, threads and size."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import ours
from peers import Peer
from table import print_table
from variants import BY_NAME, SMALL_SOFTMAX, VARIANTS, resized
from workload import Library, Tensor, Workload

COLD_STARTS = 7


def cold_ms(arguments: list[str], backend: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        return ours.bench(*arguments, "--backend", backend, cache=empty)["compile_ms"]


def middle_pair(first: list[str], second: list[str], pairs: int = 7) -> tuple[float, float]:
    """Times two commands back to back, so that both meet the same machine, and gives the pair with the median ratio."""
    times = [(ours.bench(*first)["median_ms"], ours.bench(*second)["median_ms"]) for _ in range(pairs)]
    return sorted(times, key=lambda pair: pair[0] / pair[1])[pairs // 2]


def report_start() -> None:
    with ours.written(SMALL_SOFTMAX) as arguments:
        ours.check(SMALL_SOFTMAX, arguments)
        ours.bench(*arguments, "--backend", "cc")  # Fills the cache.
        starts: dict[str, Callable[[], float]] = {
            "XLA": lambda: Peer("jax").ask("compile", SMALL_SOFTMAX),
            "`x86`": lambda: cold_ms(arguments, "x86"),
            "`tiered`, cold cache": lambda: cold_ms(arguments, "tiered"),
            "`cc`, cold cache": lambda: cold_ms(arguments, "cc"),
            "`cc`, warm cache": lambda: ours.bench(*arguments, "--backend", "cc")["compile_ms"],
        }
        rounds = [{name: start() for name, start in starts.items()} for _ in range(COLD_STARTS)]
    times = {name: statistics.median(one[name] for one in rounds) for name in starts}
    rows = [[name, ms, times["XLA"] / ms] for name, ms in times.items()]
    print_table(["Compiler", "ms", "Times as fast as XLA"], rows)


def chain(length: int) -> Workload:
    """Each statement has a constant of its own, so that no two compile to the same code."""
    steps = [f"t{n + 1}[i] = tanh(t{n}[i] + {n / length})" for n in range(length - 1)]
    text = "\n".join(["in t0; out y", *steps, f"y[i] = t{length - 1}[i]"])

    def formula(xp: Library, x: Tensor) -> Tensor:
        for n in range(length - 1):
            x = xp.tanh(x + n / length)
        return x

    return Workload(f"chain_{length}", text, {"t0": (1000,)}, formula)


def report_statements() -> None:
    lines = []
    for length in (125, 250, 500, 1000):
        row = chain(length)
        with ours.written(row) as arguments:
            ours.check(row, arguments)
            lines.append([length, *(cold_ms(arguments, backend) for backend in ("x86", "tcc", "cc"))])
    print_table(["Statements", "`x86`, ms", "`tcc`, ms", "`cc`, ms"], lines)


def report_threads() -> None:
    lines = []
    for row in [*(row for row in BY_NAME.values() if row.operations), SMALL_SOFTMAX]:
        with ours.written(row) as arguments:
            ours.check(row, arguments)
            one, two = middle_pair([*arguments, "--threads", "1"], [*arguments, "--threads", "2"])
        lines.append([row.name, one, two, one / two])
    print_table(["Row", "One thread", "Two", "Gain"], lines)


def report_growth() -> None:
    """Results are checked at the smaller size only: NumPy would need the whole square for the larger."""

    def points(n: int) -> Workload:
        return resized("kernel_sum", str(n), p=(n, 3), q=(n, 3), w=(n,))

    def bodies(n: int) -> Workload:
        return replace(
            next(row for row in VARIANTS if row.name == "gravity"), name=f"gravity_{n}", shapes={"p": (n, 3), "m": (n,)}
        )

    def tokens(n: int) -> Workload:
        return resized("attention", str(n), q=(12, n, 64), k=(12, n, 64), v=(12, n, 64))

    lines = []
    for make, size in ((points, 8192), (bodies, 4096), (tokens, 1024)):
        with ours.written(make(size)) as small, ours.written(make(10 * size)) as large:
            ours.check(make(size), small)
            before, after = middle_pair(small, large, pairs=3)
            peaks = [ours.peak_bytes(*arguments) // 2**20 for arguments in (small, large)]
        lines.append([make(size).name, before, after, after / before, *peaks])
    print_table(["Row", "ms", "At ten times the size", "Growth", "Peak MiB", "At ten times the size"], lines)


def report_gradient_memory() -> None:
    """The peak of a run that also gives a loss, and its gradient by each input."""
    points = resized("kernel_sum", "100000", p=(100_000, 3), q=(100_000, 3), w=(100_000,))
    tokens = resized("attention", "16384", q=(1, 16_384, 64), k=(1, 16_384, 64), v=(1, 16_384, 64))

    def indices(rank: int) -> str:
        return ", ".join("abc"[:rank])

    lines = []
    for row, result in ((points, indices(1)), (tokens, indices(3))):
        backward = [f"loss = sum[{result}](y[{result}] ** 2)"]
        for name, shape in row.shapes.items():
            element = f"{name}[{indices(len(shape))}]"
            backward.append(f"out d_{name}; d_{element} = grad(loss, {element})")
        with ours.written(row) as arguments:
            Path(arguments[0]).write_text("\n".join([row.text(), *backward]))
            lines.append([row.name, ours.peak_bytes(*arguments) // 2**20])
    print_table(["Row", "Peak MiB"], lines)
