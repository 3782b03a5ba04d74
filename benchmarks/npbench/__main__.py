"""Checks each program against NPBench's NumPy version, and times it on one core beside that and the Numba version."""

import argparse
import json
import statistics
import sys
from functools import partial
from pathlib import Path

from .checkout import PEERS, Kernel, Values
from .measure import PROGRAMS, Failure, check_and_time, isolated, time_peer

HEADING = (
    "| Kernel | NumPy, ms | Numba, ms | arrayjit, ms | Against the faster | Relative error |\n" + "| --- " * 6 + "|"
)

PeerTimes = dict[str, float | str]  # For each peer, its time, or why it has none.


def time_peers(kernel: Kernel, inputs: Values, limit: float) -> PeerTimes:
    times: PeerTimes = {}
    for peer in PEERS:
        try:
            times[peer] = isolated(partial(time_peer, kernel, peer, inputs), limit)
        except Failure as failure:
            times[peer] = str(failure)
    return times


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run npbench", description=__doc__)
    parser.add_argument("checkout", type=Path, help="a clone of https://github.com/spcl/npbench, whose code is run")
    parser.add_argument("names", nargs="*", metavar="NAME", help="the kernels to time; by default, all")
    parser.add_argument("--preset", choices=["S", "M"], default="S", help="NPBench's size of problem (default: S)")
    parser.add_argument("--limit", type=float, default=60, help="the seconds allowed to each version (default: 60)")
    parser.add_argument("--peers", type=Path, metavar="FILE", help="keeps the peers' times, for later runs to use")
    options = parser.parse_intermixed_args()
    if not (options.checkout / "bench_info").is_dir():
        parser.error(f"{options.checkout} is not a checkout of NPBench: it has no folder bench_info")
    if unknown := set(options.names) - set(PROGRAMS):
        parser.error(f"no kernel is named {unknown.pop()}; there are {', '.join(PROGRAMS)}")
    if not options.limit > 0:
        parser.error("the limit must be positive")
    return options


def main() -> None:
    options = parse_options()
    kept: dict[str, PeerTimes] = {}
    if options.peers and options.peers.exists():
        kept = json.loads(options.peers.read_bytes())

    ratios: list[float] = []
    notes: list[str] = []
    faults: list[str] = []
    print(HEADING, flush=True)
    for name in options.names or PROGRAMS:
        try:
            kernel = Kernel(options.checkout, name)
            inputs = kernel.inputs(options.preset)
            error, ms = isolated(partial(check_and_time, kernel, inputs), options.limit)
        except (Failure, ImportError, OSError) as failure:
            faults.append(f"{name}: {failure}")
            continue

        key = f"{name} {options.preset}"
        peers = kept[key] = kept.get(key) or time_peers(kernel, inputs, options.limit)
        if options.peers:
            options.peers.write_text(json.dumps(kept, indent=1))
        times = {peer: time for peer, time in peers.items() if not isinstance(time, str)}
        notes += [f"{name} is not timed in {peer}: {peers[peer]}" for peer in PEERS if peer not in times]
        if times:
            ratios.append(min(times.values()) / ms)
            cells = " | ".join(f"{times[peer]:.3f}" if peer in times else "-" for peer in PEERS)
            print(f"| {name} | {cells} | {ms:.3f} | {ratios[-1]:.2f}x | {error:.0e} |", flush=True)

    if ratios:
        print(f"\nGeometric mean of {len(ratios)} rows: {statistics.geometric_mean(ratios):.2f}x the faster peer.")
    for note in notes:
        print(note)
    if faults:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
