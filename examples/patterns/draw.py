"""Steps the equations of patterns.aj, all in one call, and saves the result as a PPM picture."""

import argparse
import sys
from pathlib import Path

import arrayjit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path, help="the file to write, such as patterns.ppm")
    parser.add_argument("--size", type=int, default=256, help="in pixels; default: %(default)s")
    parser.add_argument("--steps", type=int, default=10000, help="default: %(default)s")
    args = parser.parse_args()

    try:
        grow = arrayjit.jit(Path(__file__).with_name("patterns.aj").read_text(encoding="utf-8"))
        picture = grow(N=args.size, steps=args.steps)
        args.picture.write_bytes(f"P6 {args.size} {args.size} 255\n".encode() + picture.tobytes())
    except (OSError, arrayjit.Error) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
