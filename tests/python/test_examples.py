"""The examples of whole algorithms, beside NumPy."""

import subprocess
import sys
from pathlib import Path

import numpy as np

import arrayjit

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_kmeans_ends_where_every_center_is_the_mean_of_its_nearest_points():
    points = np.random.default_rng(0).standard_normal((2000, 3), np.float32)
    centers, cluster, rounds = arrayjit.jit((EXAMPLES / "kmeans/kmeans.aj").read_text())(points=points, K=5)
    assert rounds > 5
    np.testing.assert_array_equal(cluster, ((points[:, None] - centers) ** 2).sum(-1).argmin(1))
    np.testing.assert_allclose(centers, [points[cluster == k].mean(0) for k in range(5)], atol=1e-5)


def test_the_drawn_pattern_is_numpys(tmp_path):
    size, steps, path = 96, 200, tmp_path / "patterns.ppm"
    command = [sys.executable, EXAMPLES / "patterns/draw.py", path, f"--size={size}", f"--steps={steps}"]
    subprocess.run(command, check=True)
    header, pixels = path.read_bytes().split(b"\n", 1)
    assert header == b"P6 96 96 255"

    start = arrayjit.jit((EXAMPLES / "patterns/patterns.aj").read_text())(N=size, steps=0)
    seeded = start[..., 0] > 20
    assert seeded.any()
    u, v = np.where(seeded, 0.5, 1), np.where(seeded, 0.25, 0)
    for _ in range(steps):
        du, dv = (sum(np.roll(x, shift, axis) for shift in (1, -1) for axis in (0, 1)) - 4 * x for x in (u, v))
        u, v = u + 0.2 * du - u * v**2 + 0.0545 * (1 - u), v + 0.1 * dv + u * v**2 - (0.0545 + 0.062) * v
    red = np.frombuffer(pixels, np.uint8).reshape(size, size, 3)[..., 0]
    np.testing.assert_allclose(red, 20 + 235 * np.minimum(v / 0.4, 1), atol=1.01)
