"""Finds the nearest point to each query on a Dask cluster, a block of points at a time.

    python nearest.py points.npy queries.npy nearest.npy [--scheduler ADDRESS]

Both inputs have a vector in each row. The output has, for each query, the row of its nearest point.
"""

import argparse
from typing import Any

import numpy as np
from dask.distributed import Client
from numpy.typing import NDArray

import arrayjit

SEARCH = """
in  points:  f32[M, D]
in  queries: f32[N, D]
out row, distance

squared[i, j] = sum[d]((queries[i, d] - points[j, d]) ** 2)
row[i]        = argmin[j](squared[i, j])
distance[i]   = sum[d]((queries[i, d] - points[row[i], d]) ** 2)
"""


def nearest(client: Client, points: NDArray[Any], queries: NDArray[Any], block: int) -> NDArray[np.int64]:
    # The function goes to the workers as a pickle, and each compiles it for its own processor.
    search = arrayjit.jit(SEARCH)
    everywhere = client.scatter(queries, broadcast=True)
    starts = np.arange(0, len(points), block)
    blocks = client.scatter([points[start : start + block] for start in starts])
    found = client.gather([client.submit(search, points=part, queries=everywhere) for part in blocks])

    best = np.argmin([each.distance for each in found], axis=0)
    rows = np.stack([each.row for each in found])
    return np.asarray(starts[best] + rows[best, np.arange(len(queries))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("points")
    parser.add_argument("queries")
    parser.add_argument("output")
    parser.add_argument("--scheduler", help="a cluster's address; by default two workers are started on this machine")
    parser.add_argument("--block", type=int, default=10_000, help="the points in one task")
    options = parser.parse_args()
    points, queries = np.load(options.points), np.load(options.queries)
    if options.block < 1 or len(points) == 0:
        parser.error("a block needs at least one point")

    local = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(options.scheduler) if options.scheduler else Client(**local) as client:
        np.save(options.output, nearest(client, points, queries, options.block))
        print(f"searched {len(points)} points for {len(queries)} queries on {len(client.nthreads())} workers")


if __name__ == "__main__":
    main()
