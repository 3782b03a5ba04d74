"""Rows of arrayjit beside its peers."""

import json
import statistics
import subprocess
from dataclasses import dataclass
from functools import cache

import ours
from peers import PEERS, Peer
from table import print_table
from workload import Workload

# Contenders take turns, and each keeps its best round, so that a busy neighbour slows them all or none.
ROUNDS = 3


@dataclass(frozen=True)
class Result:
    row: Workload
    peers: dict[str, float]
    ours: float
    bytes: int

    @property
    def fastest_peer(self) -> str:
        return min(self.peers, key=lambda name: self.peers[name])

    @property
    def ratio(self) -> float:
        return self.peers[self.fastest_peer] / self.ours


@cache
def peer(name: str) -> Peer:
    return Peer(name)


def measure(row: Workload) -> Result:
    with ours.written(row) as arguments:
        size = ours.check(row, arguments)
        times = dict.fromkeys(PEERS, float("inf"))
        best = float("inf")
        for _ in range(ROUNDS):
            for name in PEERS:
                # One that is far behind cannot become the fastest.
                if times[name] == float("inf") or times[name] < 2 * min(times.values()):
                    times[name] = min(times[name], peer(name).ask("run", row))
            best = min(best, ours.bench(*arguments)["median_ms"])
    return Result(row, times, best, size)


def summary(results: list[Result]) -> str:
    worst = min(results, key=lambda result: result.ratio)
    ratios = [result.ratio for result in results]
    return (
        f"Geometric mean of {len(ratios)} rows: {statistics.geometric_mean(ratios):.2f}x. "
        f"Median: {statistics.median(ratios):.2f}x. Worst: {worst.row.name}, {worst.ratio:.2f}x."
    )


def report_suite(rows: list[Workload]) -> list[Result]:
    results = [measure(row) for row in rows]
    limits = json.loads(subprocess.check_output([ours.BUILD / "benchmarks/limits"]))

    def share(result: Result) -> str:
        arithmetic = result.row.operations / limits["operations_per_second"]
        memory = result.bytes / limits["bytes_per_second"]
        return (
            f"{1000 * max(arithmetic, memory) / result.ours:.0%} of {'arithmetic' if arithmetic > memory else 'memory'}"
        )

    print_table(
        ["Row", *PEERS, "arrayjit", "Ratio", "Share of the limit"],
        [[r.row.name, *r.peers.values(), r.ours, r.ratio, share(r)] for r in results],
    )
    flops, bandwidth = limits["operations_per_second"] / 1e9, limits["bytes_per_second"] / 1e9
    print(f"{summary(results)} Limits: {flops:.0f} GFLOP/s and {bandwidth:.0f} GB/s.")
    return results


def report_variants(rows: list[Workload]) -> list[Result]:
    results = [measure(row) for row in rows]
    print_table(
        ["Row", "Fastest peer", "Its time", "arrayjit", "Ratio"],
        [[r.row.name, r.fastest_peer, r.peers[r.fastest_peer], r.ours, r.ratio] for r in results],
    )
    print(summary(results))
    return results
