"""Trains a small network to turn noise into a ring of points, with a loss over all pairs of points.

It does so twice, each time in a new process: with the loss fused by arrayjit, and with the loss in plain PyTorch.
"""

import argparse
import multiprocessing
import resource
import statistics
import time
from pathlib import Path

import torch

import arrayjit.torch


def plain_discrepancy(made: torch.Tensor, real: torch.Tensor) -> torch.Tensor:
    def likeness(p: torch.Tensor, q: torch.Tensor) -> torch.Tensor:
        square = p.square().sum(1, keepdim=True) + q.square().sum(1) - 2 * p @ q.T
        return (torch.exp(-square / 2) + torch.exp(-8 * square)).mean()

    return likeness(made, made) + likeness(real, real) - 2 * likeness(made, real)


def ring(points: int) -> torch.Tensor:
    return 2 * torch.nn.functional.normalize(torch.randn(points, 2)) + 0.1 * torch.randn(points, 2)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def train(name: str, points: int, steps: int) -> str:
    program = Path(__file__).with_name("discrepancy.aj")
    discrepancy = arrayjit.torch.jit(program) if name == "arrayjit" else plain_discrepancy
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(8, 64), torch.nn.Tanh(), torch.nn.Linear(64, 2))
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

    at_start = peak_megabytes()
    losses, seconds = [], []
    for _ in range(steps):
        start = time.perf_counter()
        loss = discrepancy(model(torch.randn(points, 8)), ring(points))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        seconds.append(time.perf_counter() - start)
    step, added = statistics.median(seconds) * 1000, peak_megabytes() - at_start
    return f"{name:8} {losses[0]:11.5f} {losses[-1]:10.5f} {step:10.1f} {peak_megabytes():8.0f} {added:15.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=4096, help="in each batch")
    parser.add_argument("--steps", type=int, default=50)
    options = parser.parse_args()
    if min(options.points, options.steps) < 1:
        parser.error("--points and --steps must be at least 1")
    print("          first loss  last loss  ms a step  peak MB  MB of training")
    for name in ("arrayjit", "pytorch"):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(train, (name, options.points, options.steps)), flush=True)


if __name__ == "__main__":
    main()
