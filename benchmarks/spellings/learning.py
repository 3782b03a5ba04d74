"""Layers, losses and optimizers."""

import numpy as np
import torch

from .program import Tensor, program


@program(
    "in s: f32[N, C]; in label: i64[N]; out y",
    lambda draw: {"s": draw.normal(4096, 1000), "label": draw.below(1000, 4096)},
    gather="y = mean[n](sum[c](s[n, c] > s[n, label[n]]) < 5)",
    one_hot="""own[n] = sum[c](where(c == label[n], s[n, c], 0))
        rank[n] = sum[c](where(s[n, c] > own[n], 1, 0)); y = sum[n](rank[n] < 5) / N""",
)
def top_five_accuracy(s: Tensor, label: Tensor) -> Tensor:
    return ((s > s[np.arange(len(s)), label, None]).sum(1) < 5).mean()


@program(
    "in z: f32[N, C]; in t: bool[N, C]; out y",
    lambda draw: {"z": draw.normal(10000, 80), "t": draw.flags(0.2, 10000, 80)},
    selected="""p[n, c] = sigmoid(z[n, c]); q[n, c] = where(t[n, c], p[n, c], 1 - p[n, c])
        y = -mean[n, c]((1 - q[n, c]) ** 2 * log(q[n, c]))""",
    branches="""p[n, c] = 1 / (1 + exp(-z[n, c]))
        y = -sum[n](sum[c](where(t[n, c], (1 - p[n, c]) ** 2 * log(p[n, c]),
                                 p[n, c] ** 2 * log(1 - p[n, c])))) / (N * C)""",
)
def focal_loss(z: Tensor, t: Tensor) -> Tensor:
    p = 1 / (1 + np.exp(-z))
    q = np.where(t, p, 1 - p)
    return -((1 - q) ** 2 * np.log(q)).mean()


@program(
    "in table: f32[V, D]; in ids: i32[B, T]; in length: i32[B]; out y",
    lambda draw: {
        "table": draw.normal(30000, 128),
        "ids": draw.below(30000, 512, 64, dtype="int32"),
        "length": 1 + draw.below(64, 512, dtype="int32"),
    },
    torch=lambda table, ids, length: torch.nn.functional.embedding_bag(
        ids[torch.arange(ids.shape[1]) < length[:, None]], table, (length.cumsum(0) - length).int()
    ),
    guarded="y[b, d] = sum[t](where(t < length[b], table[ids[b, t], d], 0)) / length[b]",
    multiplied="""e[b, t, d] = table[ids[b, t], d]; m[b, t < T] = f32(t < length[b])
        y[b, d] = sum[t](e[b, t, d] * m[b, t]) / sum[t](m[b, t])""",
)
def embedding_bag(table: Tensor, ids: Tensor, length: Tensor) -> Tensor:
    mask = (np.arange(ids.shape[1]) < length[:, None]).astype("float32")
    return (mask[:, None] @ table[ids])[:, 0] / length[:, None]


@program(
    "in x: f32[T, H, 2 * D]; in c, s: f32[T, D]; out y: f32[T, H, 2 * D]",
    lambda draw: {"x": draw.normal(1024, 16, 128), "c": draw.normal(1024, 64), "s": draw.normal(1024, 64)},
    pairs="""y[t, h, 2 * d] = x[t, h, 2 * d] * c[t, d] - x[t, h, 2 * d + 1] * s[t, d]
        y[t, h, 2 * d + 1] = x[t, h, 2 * d] * s[t, d] + x[t, h, 2 * d + 1] * c[t, d]""",
    parity="""y[t, h, d] = (x[t, h, d] * c[t, d // 2]
                            + where(d % 2 == 0, -x[t, h, d + 1], x[t, h, d - 1]) * s[t, d // 2])""",
)
def rotary_embedding(x: Tensor, c: Tensor, s: Tensor) -> Tensor:
    return (x.view("complex64") * (c + 1j * s)[:, None]).view("float32")


@program(
    "in x: f16[N, D]; in g: f16[D]; out y: f16[N, D]",
    lambda draw: {"x": draw.normal(512, 2048, dtype="float16"), "g": draw.normal(2048, dtype="float16")},
    torch=lambda x, g: torch.nn.functional.rms_norm(x, g.shape, g, 1e-6),
    tolerance=2e-3,
    inline="y[n, d] = x[n, d] / sqrt(mean[k](x[n, k] ** 2) + 1e-6) * g[d]",
    named="r[n] = rsqrt(sum[d](f32(x[n, d]) * f32(x[n, d])) / D + 1e-6); y[n, d] = x[n, d] * r[n] * g[d]",
)
def half_rms_norm(x: Tensor, g: Tensor) -> Tensor:
    x = x.astype("float32")
    return (x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-6) * g).astype("float16")


@program(
    "in q: i8[O, 32 * G]; in scale: f32[O, G]; in x: f32[32 * G]; out y",
    lambda draw: {"q": draw.pixels(2048, 2048).view("int8"), "scale": draw.uniform(2048, 64), "x": draw.normal(2048)},
    flat="y[o] = sum[k](q[o, k] * scale[o, k // 32] * x[k])",
    grouped="y[o] = sum[g](scale[o, g] * sum[k < 32](q[o, 32 * g + k] * x[32 * g + k]))",
    named="w[o, k] = q[o, k] * scale[o, k // 32]; y[o] = sum[k](w[o, k] * x[k])",
)
def quantized_layer(q: Tensor, scale: Tensor, x: Tensor) -> Tensor:
    return (np.einsum("ogk,gk->og", q.reshape(len(q), -1, 32).astype("float32"), x.reshape(-1, 32)) * scale).sum(1)


@program(
    "in x: f32[N, D]; out y: i8[N, D]",
    lambda draw: {"x": draw.normal(2048, 1024)},
    named="peak[n] = max[d](abs(x[n, d])); y[n, d] = round(x[n, d] / peak[n] * 127)",
    clamped="y[n, d] = i8(clamp(round(x[n, d] / max(max[k](x[n, k]), -min[k](x[n, k])) * 127), -127, 127))",
)
def quantize_rows(x: Tensor) -> Tensor:
    return np.rint(x / np.abs(x).max(1, keepdims=True) * 127).astype("int8")


@program(
    "in x: f32[N, I]; in w: f32[E, I, O]; in expert: i64[N]; out y",
    lambda draw: {"x": draw.normal(1024, 256), "w": draw.normal(8, 256, 256), "expert": draw.below(8, 1024)},
    gather="y[n, o] = sum[i](x[n, i] * w[expert[n], i, o])",
    one_hot="y[n, o] = sum[e, i]((expert[n] == e) * x[n, i] * w[e, i, o])",
    select="every[n, e, o] = sum[i](x[n, i] * w[e, i, o]); y[n, o] = every[n, expert[n], o]",
)
def routed_experts(x: Tensor, w: Tensor, expert: Tensor) -> Tensor:
    y = np.empty((len(x), w.shape[2]), "float32")
    for e, weights in enumerate(w):
        y[expert == e] = x[expert == e] @ weights
    return y


@program(
    "in q: f32[M, D]; in e: f32[N, D]; out y",
    lambda draw: {"q": draw.normal(64, 384), "e": draw.normal(5000, 384)},
    inline="y[i, j] = sum[d](q[i, d] * e[j, d]) / sqrt(sum[d](q[i, d] ** 2) * sum[d](e[j, d] ** 2))",
    normalized="""a[i, d] = q[i, d] / sqrt(sum[k](q[i, k] ** 2)); b[j, d] = e[j, d] / sqrt(sum[k](e[j, k] ** 2))
        y[i, j] = sum[d](a[i, d] * b[j, d])""",
)
def cosine_similarity(q: Tensor, e: Tensor) -> Tensor:
    return q @ e.T / np.linalg.norm(q, axis=1)[:, None] / np.sqrt(np.einsum("jd,jd->j", e, e))


@program(
    "inout w: f32[N]; in g: f32[N]",
    lambda draw: {"w": draw.normal(2000000), "g": draw.normal(2000000)},
    named="scale = min(1, 5 / sqrt(sum[i](g[i] ** 2))); w[i] -= 0.1 * scale * g[i]",
    inline="w[i] = w[i] - 0.1 * g[i] * min(1, 5 / sqrt(sum[k](g[k] * g[k])))",
    torch=lambda w, g: w.sub_(g, alpha=0.1 * min(1, 5 / float(g @ g) ** 0.5)),
    tolerance=1e-6,
)
def clipped_step(w: Tensor, g: Tensor) -> Tensor:
    w -= 0.1 * min(1, 5 / np.linalg.norm(g).item()) * g
    return w


@program(
    "in a: f32[N, 4]; in b: f32[M, 4]; out y",
    lambda draw: {"a": draw.uniform(2000, 4) + np.array([0, 0, 1, 1], "float32"), "b": draw.uniform(500, 4).cumsum(1)},
    written_out="""w[i, j] = relu(min(a[i, 2], b[j, 2]) - max(a[i, 0], b[j, 0]))
        h[i, j] = relu(min(a[i, 3], b[j, 3]) - max(a[i, 1], b[j, 1]))
        y[i, j] = w[i, j] * h[i, j] / ((a[i, 2] - a[i, 0]) * (a[i, 3] - a[i, 1])
                                       + (b[j, 2] - b[j, 0]) * (b[j, 3] - b[j, 1]) - w[i, j] * h[i, j])""",
    products="""both[i, j] = prod[d < 2](relu(min(a[i, d + 2], b[j, d + 2]) - max(a[i, d], b[j, d])))
        p[i] = prod[d < 2](a[i, d + 2] - a[i, d]); q[j] = prod[d < 2](b[j, d + 2] - b[j, d])
        y[i, j] = both[i, j] / (p[i] + q[j] - both[i, j])""",
)
def box_overlap(a: Tensor, b: Tensor) -> Tensor:
    w, h = (np.minimum.outer(a[:, d + 2], b[:, d + 2]) - np.maximum.outer(a[:, d], b[:, d]) for d in range(2))
    both = w.clip(0) * h.clip(0)
    return both / ((a[:, 2:] - a[:, :2]).prod(1)[:, None] + (b[:, 2:] - b[:, :2]).prod(1) - both)
