"""The chart of the headline rows."""

import importlib
from pathlib import Path

from speed import Result


def draw(results: list[Result], path: Path) -> None:
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "arrayjit"})
    ordered = sorted(results, key=lambda result: result.ratio)
    figure, axes = pyplot.subplots(figsize=(7, 4.4), layout="constrained")
    bars = axes.barh(
        [result.row.name for result in ordered],
        [result.ratio for result in ordered],
        color=["#2a6f97" if result.ratio >= 1 else "#c8553d" for result in ordered],
    )
    axes.bar_label(bars, [f"{result.ratio:.2f}x {result.fastest_peer}" for result in ordered], padding=4, fontsize=9)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.margins(x=0.25, y=0.02)
    axes.set_xlabel("arrayjit's speed over that of the fastest peer")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
