"""Times a warm call on 4x4 inputs beside `numpy.einsum`. Run it with any Python that has the package."""

import timeit
from collections.abc import Callable

import numpy as np

import arrayjit

ROUNDS = 15
CALLS = 20_000


def main() -> None:
    a, b = np.random.default_rng(0).random((2, 4, 4), np.float32)
    matmul = arrayjit.jit("in a: f32[M, K]; in b: f32[K, N]; out c; c[i, j] = sum[k](a[i, k] * b[k, j])")
    calls: dict[str, Callable[[], object]] = {
        "numpy.einsum": lambda: np.einsum("ij,jk->ik", a, b),
        "arrayjit.einsum": lambda: arrayjit.einsum("ij,jk->ik", a, b),
        "arrayjit.jit": lambda: matmul(a=a, b=b),
    }
    for call in calls.values():
        np.testing.assert_allclose(np.asarray(call()), a @ b, rtol=1e-5)

    # In turns, so that a busy moment is shared by all.
    rounds = [[timeit.timeit(call, number=CALLS) for call in calls.values()] for _ in range(ROUNDS)]
    for name, seconds in zip(calls, np.median(rounds, axis=0), strict=True):
        print(f"{name:16} {seconds / CALLS * 1e6:5.2f} us")


if __name__ == "__main__":
    main()
