import subprocess
import sys
from pathlib import Path

import numpy as np

EXAMPLE = Path(__file__).parents[2] / "examples" / "dask" / "nearest.py"


def test_two_workers_find_the_nearest_points(tmp_path):
    rng = np.random.default_rng(0)
    # Whole numbers make the distances exact, and so the ties too.
    points, queries = rng.integers(0, 9, (2_500, 8)), rng.integers(0, 9, (200, 8))
    np.save(tmp_path / "points.npy", points)
    np.save(tmp_path / "queries.npy", queries)

    command = [sys.executable, EXAMPLE, "points.npy", "queries.npy", "nearest.npy", "--block=400"]
    assert "on 2 workers" in subprocess.check_output(command, cwd=tmp_path, text=True, timeout=200)
    expected = ((queries[:, None] - points) ** 2).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(np.load(tmp_path / "nearest.npy"), expected)
