"""Tables in Markdown."""

from collections.abc import Sequence


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    def cell(value: object) -> str:
        return f"{value:.{3 if value < 0.1 else 2 if value < 100 else 0}f}" if isinstance(value, float) else str(value)

    print()
    for line in [headings, ["---"] * len(headings), *rows]:
        print("|", " | ".join(map(cell, line)), "|")
    print(flush=True)
