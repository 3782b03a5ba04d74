"""The headline rows."""

import formulas as f
from workload import Workload, program

SUITE = [
    Workload(
        "matmul",
        program("matmul"),
        {"a": (1024, 1024), "b": (1024, 1024)},
        lambda xp, a, b: a @ b,
        operations=2 * 1024**3,
    ),
    Workload("matvec", program("matvec"), {"a": (4096, 4096), "x": (4096,)}, lambda xp, a, x: a @ x),
    Workload(
        "dense_gelu",
        program("dense_gelu"),
        {"x": (512, 768), "w": (768, 3072), "b": (3072,)},
        lambda xp, x, w, b: f.gelu(xp, x @ w + b),
        lambda t, x, w, b: t.nn.functional.gelu(t.addmm(b, x, w), approximate="tanh"),
        operations=2 * 512 * 768 * 3072,
    ),
    Workload(
        "contraction",
        program("contraction"),
        {"p": (32, 24, 32, 24), "q": (32, 24, 32, 24)},
        lambda xp, p, q: f.einsum(xp, "aebf,dfce->abcd", p, q),
        operations=2 * 32**4 * 24**2,
    ),
    Workload(
        "conv2d",
        program("conv2d"),
        {"x": (8, 58, 58, 64), "w": (3, 3, 64, 64)},
        lambda xp, x, w: xp.clip(f.convolve(x, w), 0, None),
        lambda t, x, w: f.torch_convolve(t, x, w).relu_(),
        operations=2 * 8 * 56**2 * 9 * 64**2,
    ),
    Workload(
        "attention",
        program("attention"),
        dict.fromkeys("qkv", (12, 1024, 64)),
        f.attention,
        f.torch_attention,
        operations=2 * 12 * 1024**2 * 64,  # Two products, each over half of the square.
    ),
    Workload("softmax", program("softmax"), {"x": (4096, 1024)}, f.softmax, lambda t, x: t.softmax(x, 1)),
    Workload(
        "layer_norm",
        program("layer_norm"),
        {"x": (8192, 768), "g": (768,), "b": (768,)},
        lambda xp, x, g, b: f.standardize(xp, x, 1) * g + b,
        lambda t, x, g, b: t.nn.functional.layer_norm(x, g.shape, g, b),
    ),
    Workload(
        "column_variance",
        program("column_variance"),
        {"x": (100000, 100)},
        lambda xp, x: xp.mean((x - xp.mean(x, axis=0)) ** 2, axis=0),
    ),
    Workload(
        "pointwise",
        program("pointwise"),
        dict.fromkeys("abc", (4000000,)),
        lambda xp, a, b, c: xp.exp(-a * b) * xp.log(1 + c) + xp.sqrt(a) * xp.tanh(b - c),
        low=0,
    ),
    Workload("blur", program("blur"), {"x": (3000, 4000)}, lambda xp, x: f.blur(x)),
    Workload("symmetrize", program("symmetrize"), {"x": (4096, 4096)}, lambda xp, x: x + x.T),
    Workload(
        "kernel_sum",
        program("kernel_sum"),
        {"p": (8192, 3), "q": (8192, 3), "w": (8192,)},
        lambda xp, p, q, w: xp.sum(xp.exp(-f.squared_distances(p, q)) * w, axis=1),
        operations=8192**2 * (8 + 20 + 2),  # The distance, an exponential counted as 20, and the sum.
    ),
    Workload(
        "min_plus",
        program("min_plus"),
        {"a": (512, 512), "b": (512, 512)},
        lambda xp, a, b: xp.amin(a[:, :, None] + b, axis=1),
        operations=2 * 512**3,
    ),
]
