"""Other shapes and other programs, to find the cliffs that the headline rows would hide."""

from dataclasses import replace

import formulas as f
from suite import SUITE
from workload import Workload

BY_NAME = {row.name: row for row in SUITE}


def resized(row: str, label: str, dtype: str = "float32", **shapes: tuple[int, ...]) -> Workload:
    base = BY_NAME[row]
    return replace(base, name=f"{row}_{label}", shapes=base.shapes | shapes, dtype=dtype, operations=0)


def contraction(name: str, notation: str, **sizes: int) -> Workload:
    left, right, result = notation.replace("->", ",").split(",")
    summed = ", ".join(index for index in sizes if index not in result)
    a, b, y = (", ".join(axes) for axes in (left, right, result))
    text = f"in a, b; out y\ny[{y}] = sum[{summed}](a[{a}] * b[{b}])"
    shapes = {"a": tuple(sizes[i] for i in left), "b": tuple(sizes[i] for i in right)}
    return Workload(name, text, shapes, lambda xp, a, b: f.einsum(xp, notation, a, b))


def reduction(name: str, reducer: str, axes: str, kept: str, shape: tuple[int, ...]) -> Workload:
    over = tuple(at for at, index in enumerate(axes) if index not in kept)
    bound = ", ".join(axes[at] for at in over)
    target = f"y[{', '.join(kept)}]" if kept else "y"
    text = f"in x; out y\n{target} = {reducer}[{bound}](x[{', '.join(axes)}])"
    function = {"max": "amax"}.get(reducer, reducer)
    return Workload(name, text, {"x": shape}, lambda xp, x: getattr(xp, function)(x, axis=over), low=0)


PRODUCTS = [
    resized("matmul", "odd", a=(1001, 997), b=(997, 1013)),
    resized("matmul", "small", a=(128, 128), b=(128, 128)),
    resized("matmul", "large", a=(2048, 2048), b=(2048, 2048)),
    resized("matmul", "few_rows", a=(8, 2048), b=(2048, 4096)),
    resized("matmul", "few_columns", a=(50000, 256), b=(256, 10)),
    resized("matmul", "few_terms", a=(3000, 12), b=(12, 3000)),
    resized("matmul", "many_terms", a=(48, 100000), b=(100000, 48)),
    resized("matmul", "f64", "float64"),
    contraction("matmul_nt", "ik,jk->ij", i=1000, j=1000, k=1000),
    contraction("matmul_tn", "ki,kj->ij", i=1000, j=1000, k=1000),
    contraction("matmul_few_rows_nt", "ik,jk->ij", i=4, j=4096, k=2048),
    contraction("vecmat", "k,kj->j", j=4096, k=4096),
    contraction("batched_4", "nik,nkj->nij", n=200000, i=4, j=4, k=4),
    contraction("batched_7", "nik,nkj->nij", n=50000, i=7, j=7, k=7),
    contraction("batched_16", "nik,nkj->nij", n=8000, i=16, j=16, k=16),
    contraction("batched_64_nt", "nik,njk->nij", n=512, i=64, j=64, k=64),
    contraction("batched_matvec", "nik,nk->ni", n=100000, i=8, k=8),
    contraction("tensor_times_matrix", "ikj,km->imj", i=128, j=128, k=128, m=128),
    Workload(
        "mlp",
        "in x, v, w; out y\nh[n, j] = relu(sum[i](x[n, i] * v[i, j]))\ny[n, o] = sum[j](h[n, j] * w[j, o])",
        {"x": (2048, 256), "v": (256, 1024), "w": (1024, 256)},
        lambda xp, x, v, w: xp.clip(x @ v, 0, None) @ w,
    ),
    resized("attention", "short", "float32", **dict.fromkeys("qkv", (96, 200, 48))),
    resized("attention", "long", "float32", **dict.fromkeys("qkv", (1, 4096, 128))),
    Workload(
        "attention_unmasked",
        BY_NAME["attention"].program.replace("j <= i", "true"),
        dict.fromkeys("qkv", (16, 512, 64)),
        lambda xp, q, k, v: f.attention(xp, q, k, v, causal=False),
        lambda t, q, k, v: f.torch_attention(t, q, k, v, causal=False),
    ),
]

STENCILS = [
    resized("conv2d", "deep", x=(4, 16, 16, 256), w=(3, 3, 256, 256)),
    Workload(
        "conv2d_strided",
        "in x, w; out y: f32[8, 112, 112, 32]\n"
        "y[n, i, j, o] = sum[r, s, c](x[n, 2 * i + r, 2 * j + s, c] * w[r, s, c, o])",
        {"x": (8, 227, 227, 3), "w": (5, 5, 3, 32)},
        lambda xp, x, w: f.convolve(x, w, stride=2),
        lambda t, x, w: f.torch_convolve(t, x, w, stride=2),
    ),
    Workload(
        "conv2d_planes",
        "in x, w; out y: f32[8, 64, 56, 56]\ny[n, o, i, j] = sum[c, r, s](x[n, c, i + r, j + s] * w[o, c, r, s])",
        {"x": (8, 32, 58, 58), "w": (64, 32, 3, 3)},
        f.convolve_planes,
        lambda t, x, w: t.nn.functional.conv2d(x, w),
    ),
    Workload(
        "depthwise",
        "in x, w; out y: f32[8, 112, 112, 64]\ny[n, i, j, c] = sum[r, s](x[n, i + r, j + s, c] * w[r, s, c])",
        {"x": (8, 114, 114, 64), "w": (3, 3, 64)},
        lambda xp, x, w: sum(pixels * tap for pixels, tap in f.windows(x, w)),
        lambda t, x, w: f.torch_convolve(t, x, w[:, :, None], groups=64),
    ),
    Workload(
        "depthwise_planes",
        "in x, w; out y: f32[8, 128, 56, 56]\ny[n, c, i, j] = sum[r, s](x[n, c, i + r, j + s] * w[c, r, s])",
        {"x": (8, 128, 58, 58), "w": (128, 3, 3)},
        lambda xp, x, w: f.depthwise_planes(x, w),
        lambda t, x, w: t.nn.functional.conv2d(x, w[:, None], groups=128),
    ),
    Workload(
        "fir_filter",
        "in x, w; out y: f32[2000000]\ny[i] = sum[k](x[i + k] * w[k])",
        {"x": (2000030,), "w": (31,)},
        lambda xp, x, w: sum(x[k : k + 2000000] * w[k] for k in range(31)),
    ),
    Workload(
        "max_pool",
        "in x; out y: f32[512, 56, 56]\ny[c, i, j] = max[r < 2, s < 2](x[c, 2 * i + r, 2 * j + s])",
        {"x": (512, 112, 112)},
        lambda xp, x: xp.amax(x.reshape(512, 56, 2, 56, 2), axis=(2, 4)),
        lambda t, x: t.nn.functional.max_pool2d(x, 2),
    ),
    Workload(
        "laplacian_3d",
        "in x; out y: f32[198, 198, 198]\ny[i, j, k] = (x[i, j + 1, k + 1] + x[i + 2, j + 1, k + 1]"
        " + x[i + 1, j, k + 1] + x[i + 1, j + 2, k + 1] + x[i + 1, j + 1, k] + x[i + 1, j + 1, k + 2]"
        " - 6 * x[i + 1, j + 1, k + 1])",
        {"x": (200, 200, 200)},
        lambda xp, x: f.laplacian(x),
    ),
    Workload(
        "box_3d",
        "in x; out y: f32[158, 158, 158]\ny[i, j, k] = sum[a < 3, b < 3, c < 3](x[i + a, j + b, k + c]) / 27",
        {"x": (160, 160, 160)},
        lambda xp, x: f.box_filter(x),
    ),
    Workload(
        "padded_difference",
        "in x; out y\ny[i, j] = pad(x[i - 1, j], 0) + pad(x[i, j - 1], 0) - 2 * x[i, j]",
        {"x": (3000, 3000)},
        lambda xp, x: xp.concatenate([0 * x[:1], x[:-1]]) + xp.concatenate([0 * x[:, :1], x[:, :-1]], axis=1) - 2 * x,
    ),
    Workload(
        "conv2d_padded",
        "in x, w; out y: f32[8, 56, 56, 64]\n"
        "y[n, i, j, o] = sum[r, s, c](pad(x[n, i + r - 1, j + s - 1, c], 0) * w[r, s, c, o])",
        {"x": (8, 56, 56, 64), "w": (3, 3, 64, 64)},
        lambda xp, x, w: f.convolve(f.with_border(xp, x), w),
        lambda t, x, w: f.torch_convolve(t, x, w, padding=1),
    ),
    resized("blur", "f64", "float64", x=(2000, 3000)),
]

REDUCTIONS = [
    reduction("sum_all", "sum", "ij", "", (4000, 4000)),
    reduction("sum_outer", "sum", "ij", "j", (4000, 4000)),
    reduction("sum_outer_narrow", "sum", "ij", "j", (4000000, 3)),
    reduction("sum_middle", "sum", "ijk", "ik", (256, 256, 200)),
    reduction("sum_middle_narrow", "sum", "ijk", "ik", (4000, 500, 5)),
    reduction("sum_around", "sum", "ijk", "j", (2000, 128, 49)),
    reduction("sum_short_rows", "sum", "ij", "i", (2000000, 6)),
    reduction("max_outer", "max", "ijk", "jk", (64, 500, 400)),
    reduction("max_rows", "max", "ij", "i", (400000, 25)),
    resized("softmax", "few_rows", x=(3, 2000000)),
    resized("softmax", "short_rows", x=(400000, 10)),
    resized("softmax", "f64", "float64", x=(2048, 1024)),
    Workload(
        "softmax_middle",
        "in x; out y\nm[n, p] = max[c](x[n, c, p])\ne[n, c, p] = exp(x[n, c, p] - m[n, p])\n"
        "y[n, c, p] = e[n, c, p] / sum[k](e[n, k, p])",
        {"x": (16, 21, 16384)},
        lambda xp, x: f.softmax(xp, x, 1),
        lambda t, x: t.softmax(x, 1),
    ),
    Workload(
        "log_sum_exp",
        "in x; out y\nm[n] = max[d](x[n, d])\ny[n] = m[n] + log(sum[d](exp(x[n, d] - m[n])))",
        {"x": (128, 50257)},
        f.log_sum_exp,
    ),
    resized("layer_norm", "few_rows", x=(4, 1000000), g=(1000000,), b=(1000000,)),
    resized("layer_norm", "short_rows", x=(300000, 16), g=(16,), b=(16,)),
    Workload(
        "batch_norm",
        "in x; out y\nm[c] = mean[n, p](x[n, c, p])\nv[c] = mean[n, p]((x[n, c, p] - m[c]) ** 2)\n"
        "y[n, c, p] = (x[n, c, p] - m[c]) * rsqrt(v[c] + 1e-5)",
        {"x": (32, 64, 3136)},
        lambda xp, x: f.standardize(xp, x, (0, 2)),
        lambda t, x: t.nn.functional.batch_norm(x, None, None, training=True),
    ),
]

MAPS = [
    Workload(
        "normalize_vectors",
        "in x; out y\ny[n, d] = x[n, d] / sqrt(sum[k](x[n, k] ** 2))",
        {"x": (2000000, 3)},
        lambda xp, x: x / xp.sqrt(xp.sum(x * x, axis=1, keepdims=True)),
    ),
    Workload(
        "scale_channels",
        "in x, g, b; out y\ny[i, j, c] = x[i, j, c] * g[c] + b[c]",
        {"x": (1500, 2000, 3), "g": (3,), "b": (3,)},
        lambda xp, x, g, b: x * g + b,
    ),
    Workload(
        "pointwise_short_rows",
        "in x; out y\ny[n, d] = tanh(x[n, d]) * x[n, d]",
        {"x": (1000000, 5)},
        lambda xp, x: xp.tanh(x) * x,
    ),
    contraction("rotate_points", "nk,jk->nj", n=2000000, j=3, k=3),
    Workload(
        "permute",
        "in x; out y\ny[n, p, c] = x[n, c, p] + 1",
        {"x": (32, 64, 3136)},
        # Flattening makes a peer write the result in its new order.
        lambda xp, x: (xp.swapaxes(x, 1, 2) + 1).reshape(-1).reshape(32, 3136, 64),
    ),
    resized("symmetrize", "odd", x=(3001, 3001)),
    resized("pointwise", "f64", "float64", **dict.fromkeys("abc", (2000000,))),
]

PAIRS = [
    Workload(
        "gravity",
        "in p, m; out y\nr[i, j] = rsqrt(sum[d]((p[i, d] - p[j, d]) ** 2) + 0.01)\n"
        "y[i, d] = sum[j](m[j] * r[i, j] ** 3 * (p[j, d] - p[i, d]))",
        {"p": (4096, 3), "m": (4096,)},
        f.gravity,
        low=0,
    ),
    Workload(
        "kernel_regression",
        "in p, q, v; out y\nk[i, j] = exp(-sum[d]((p[i, d] - q[j, d]) ** 2))\n"
        "y[i, c] = sum[j](k[i, j] * v[j, c]) / sum[j](k[i, j])",
        {"p": (4096, 3), "q": (4096, 3), "v": (4096, 4)},
        f.kernel_regression,
    ),
    Workload(
        "nearest_distance",
        "in p, q; out y\ny[i] = min[j](sum[d]((p[i, d] - q[j, d]) ** 2))",
        {"p": (50000, 16), "q": (100, 16)},
        lambda xp, p, q: xp.amin(f.squared_distances(p, q), axis=1),
    ),
    resized("kernel_sum", "few_points", p=(30, 8), q=(300000, 8), w=(300000,)),
    resized("min_plus", "odd", a=(301, 777), b=(777, 403)),
]

VARIANTS = PRODUCTS + STENCILS + REDUCTIONS + MAPS + PAIRS

SMALL_SOFTMAX = resized("softmax", "small", x=(64, 100))
