#!/usr/bin/python3
"""Turns the Fashion-MNIST files of Debian's dataset-fashion-mnist package into one .npz archive.

The archive holds train_images u8[60000, 784], train_labels u8[60000], test_images u8[10000, 784] and
test_labels u8[10000]. Fashion-MNIST is the work of Zalando Research.
"""

import argparse
import gzip
import math
import struct
import sys
import zlib
from pathlib import Path

try:
    import numpy as np
    import numpy.typing as npt
except ImportError:
    sys.exit("error: this script needs NumPy; on Debian or Ubuntu, install python3-numpy")

FILES = {
    "train_images": "train-images-idx3-ubyte.gz",
    "train_labels": "train-labels-idx1-ubyte.gz",
    "test_images": "t10k-images-idx3-ubyte.gz",
    "test_labels": "t10k-labels-idx1-ubyte.gz",
}


def read_idx(path: Path) -> npt.NDArray[np.uint8]:
    """Reads an IDX file of bytes: 0, 0, 8, the rank, the big-endian extents, the data. Each image becomes a row."""
    if not path.is_file():
        sys.exit(f"error: {path} is missing; install dataset-fashion-mnist, or give the files' folder with --source")
    try:
        content = gzip.decompress(path.read_bytes())
        magic, rank = struct.unpack_from(">3sB", content)
        if magic != b"\0\0\x08":
            raise ValueError("it is not an IDX file of bytes")
        count, *image = struct.unpack_from(f">{rank}I", content, 4)
        data = np.frombuffer(content, np.uint8, offset=4 + 4 * rank)
        return data.reshape((count, math.prod(image)) if image else (count,))
    except (OSError, EOFError, ValueError, struct.error, zlib.error) as error:
        sys.exit(f"error: cannot read {path}: {error}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .npz file to write")
    parser.add_argument("--source", type=Path, default="/usr/share/datasets/fashion-mnist", help="default: %(default)s")
    args = parser.parse_args()

    arrays = {name: read_idx(args.source / file) for name, file in FILES.items()}
    partial = Path(f"{args.output}.partial")
    try:
        with partial.open("wb") as file:
            np.savez(file, **arrays)
        partial.replace(args.output)
    except OSError as error:
        partial.unlink(missing_ok=True)
        sys.exit(f"error: cannot write {args.output}: {error.strerror}")


if __name__ == "__main__":
    main()
