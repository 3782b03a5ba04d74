"""Times GPT-2 in arrayjit and in the transformers library: in turns, in f32, with caches, on the same threads."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import torch
import transformers

import gpt2

PROMPT = "Alan Turing theorized that computers would one day become"
# Each case is how many times the prompt is repeated, and how many tokens are added to it.
CASES = [(1, 128), (64, 128)]
# Idle threads spin for a while before they sleep, and would slow down the other side's turn.
PAUSE_SECONDS = 0.5


def generate_with_arrayjit(model: gpt2.GPT2, prompt: list[int], count: int) -> list[int]:
    return list(model.generate(prompt, count))


def generate_with_transformers(model: transformers.GPT2LMHeadModel, prompt: list[int], count: int) -> list[int]:
    """A bare loop, which spares it the bookkeeping of `model.generate`."""
    tokens: list[int] = []
    cache = transformers.DynamicCache()
    with torch.inference_mode():
        for _ in range(count):
            output = model(torch.tensor([tokens[-1:] or prompt]), cache, logits_to_keep=1)
            tokens.append(int(output.logits[0, -1].argmax()))
    return tokens


def seconds(work: Callable[[], object]) -> float:
    time.sleep(PAUSE_SECONDS)
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=gpt2.DEFAULT_MODEL, help="a folder or a name; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="default: %(default)s")
    args = parser.parse_args()

    folder = gpt2.find(args.model)
    ours = gpt2.GPT2(folder, threads=args.threads)
    theirs = transformers.GPT2LMHeadModel.from_pretrained(folder, dtype=torch.float32)
    torch.set_num_threads(args.threads)
    print(f"arrayjit on {ours.program.backend}, transformers {transformers.__version__} on PyTorch {torch.__version__}")
    print(f"New tokens a second with --threads {args.threads}, median (least to most) of {args.rounds} rounds\n")
    print("| Prompt | New tokens | transformers | arrayjit | Ratio |\n|---|---|---|---|---|")

    for repeats, count in CASES:
        prompt = ours.tokenizer.encode(PROMPT).ids * repeats
        sides = [
            partial(generate_with_transformers, theirs, prompt, count),
            partial(generate_with_arrayjit, ours, prompt, count),
        ]
        if sides[0]() != sides[1]():  # This also warms up both.
            sys.exit("error: the two texts differ")
        rounds = [[count / seconds(side) for side in sides] for _ in range(args.rounds)]
        rates = list(zip(*rounds, strict=True))
        cells = [f"{statistics.median(rate):.1f} ({min(rate):.1f} to {max(rate):.1f})" for rate in rates]
        ratio = statistics.median(rates[1]) / statistics.median(rates[0])
        print(f"| {len(prompt)} | {count} | {' | '.join(cells)} | {ratio:.2f} |", flush=True)


if __name__ == "__main__":
    main()
