"""Times arrayjit beside NumPy, JAX, PyTorch and torch.compile. Each result is checked before it is timed."""

import argparse
import fnmatch
from pathlib import Path

import chart
import scaling
import speed
from suite import SUITE
from variants import VARIANTS

SCALING = {
    "start": scaling.report_start,
    "statements": scaling.report_statements,
    "threads": scaling.report_threads,
    "growth": scaling.report_growth,
    "gradients": scaling.report_gradient_memory,
}
PARTS = ["suite", "variants", *SCALING]


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--only", default="*", metavar="PATTERN", help="the rows of suite and variants to time")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="where to draw the suite")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {unknown.pop()}")
    suite, variants = ([r for r in rows if fnmatch.fnmatch(r.name, options.only)] for rows in (SUITE, VARIANTS))
    if not suite + variants:
        parser.error(f"no row matches {options.only}")

    for part in options.parts or (PARTS if options.only == "*" else PARTS[:2]):
        print(f"\n## {part}", flush=True)
        if part == "suite" and suite:
            results = speed.report_suite(suite)
            if options.chart:
                chart.draw(results, options.chart)
        elif part == "variants" and variants:
            speed.report_variants(variants)
        elif part in SCALING:
            SCALING[part]()


if __name__ == "__main__":
    main()
