"""Graphs and text."""

import numpy as np
import torch

from .program import Tensor, program


@program(
    "in source, target: i32[E]; in rank: f64[N]; out y: f64[N]; tmp degree: i32[N]",
    lambda draw: {
        "source": np.sort(draw.below(50000, 1000000, dtype="int32")),
        "target": draw.below(50000, 1000000, dtype="int32"),
        "rank": draw.uniform(50000, dtype="float64"),
    },
    per_edge="degree[source[e]] += 1; y[v] = 0.15 / N; y[target[e]] += 0.85 * rank[source[e]] / degree[source[e]]",
    per_node="""degree[source[e]] += 1; share[v] = rank[v] / degree[v]
        y[target[e]] += share[source[e]]; y[v] = 0.15 / N + 0.85 * y[v]""",
)
def page_rank(source: Tensor, target: Tensor, rank: Tensor) -> Tensor:
    share = rank / np.bincount(source, minlength=len(rank)).clip(1)
    return 0.15 / len(rank) + 0.85 * np.bincount(target, share.take(source), len(rank))


@program(
    "in edge: i64[2, E]; in h: f32[N, D]; in w: f32[D, D]; out y: f32[N, D]",
    lambda draw: {"edge": draw.below(5000, 2, 50000), "h": draw.normal(5000, 64), "w": draw.normal(64, 64)},
    torch=lambda edge, h, w: torch.zeros_like(h).index_add_(0, edge[1], (h @ w).index_select(0, edge[0])),
    per_node="m[v, o] = sum[d](h[v, d] * w[d, o]); y[edge[1, e], o] += m[edge[0, e], o]",
    per_edge="y[edge[1, e], o] += sum[d](h[edge[0, e], d] * w[d, o])",
)
def message_passing(edge: Tensor, h: Tensor, w: Tensor) -> Tensor:
    return np.stack([np.bincount(edge[1], column.take(edge[0]), len(h)) for column in w.T @ h.T], axis=1)


@program(
    "in a: bool[N, N]; out y",
    lambda draw: {"a": np.triu(draw.flags(0.1, 500, 500), 1)},
    product="y = sum[i, j, k](a[i, j] * a[j, k] * a[i, k])",
    logical="y = sum[i, j, k](a[i, j] and a[j, k] and a[i, k])",
    guarded="y = sum[i, k](where(a[i, k], sum[j](a[i, j] * a[j, k]), 0))",
)
def count_triangles(a: Tensor) -> Tensor:
    a = a.astype("float32")
    return int((a @ a * a).sum())


@program(
    "in a: bool[N, N]; out y: bool[N, N]",
    lambda draw: {"a": draw.flags(0.02, 600, 600)},
    logical="y[i, j] = any[k](a[i, k] and a[k, j])",
    counted="y[i, j] = sum[k](a[i, k] * a[k, j]) > 0",
    floats="y[i, j] = sum[k](f32(a[i, k]) * f32(a[k, j])) > 0",
)
def two_hops(a: Tensor) -> Tensor:
    a = a.astype("float32")
    return a @ a > 0


@program(
    "in text: u8[N]; in word: u8[L]; out y",
    lambda draw: {"text": draw.below(4, 2000000, dtype="uint8"), "word": draw.below(4, 8, dtype="uint8")},
    every="y = sum[i < N - L + 1](all[k](text[i + k] == word[k]))",
    counted="same[i < N - L + 1] = sum[k](text[i + k] == word[k]); y = sum[i](same[i] == L)",
    padded="y = sum[i < N](not any[k](pad(text[i + k], 255) != word[k]))",
)
def count_matches(text: Tensor, word: Tensor) -> Tensor:
    found = np.ones(len(text) - len(word) + 1, bool)
    for k, letter in enumerate(word):
        found &= text[k : k + len(found)] == letter
    return np.count_nonzero(found)


@program(
    "in text: u8[N]; out y",
    lambda draw: {"text": np.where(draw.flags(0.2, 8000000), 32, 97 + draw.below(26, 8000000, dtype="uint8"))},
    padded="y = sum[i](text[i] != 32 and pad(text[i - 1], 32) == 32)",
    named="blank[i] = text[i] == 32; y = (not blank[0]) + sum[i < N - 1](blank[i] and not blank[i + 1])",
    guarded="y = sum[i](where(text[i] != 32 and (i == 0 or text[i - 1] == 32), 1, 0))",
)
def count_words(text: Tensor) -> Tensor:
    blank = text == 32
    return np.count_nonzero(blank[:-1] & ~blank[1:]) + (not blank[0])


@program(
    "in base: u8[N]; out y: i64[4096]",
    lambda draw: {"base": draw.below(4, 1000000, dtype="uint8")},
    powers="code[i < N - 5] = sum[k < 6](base[i + k] * 4 ** k); y[code[i]] += 1",
    written_out="""code[i < N - 5] = (base[i] + 4 * base[i + 1] + 16 * base[i + 2] + 64 * base[i + 3]
                                      + 256 * base[i + 4] + 1024 * base[i + 5])
        y[code[i]] += 1""",
)
def count_kmers(base: Tensor) -> Tensor:
    wide = base.astype("uint16")
    return np.bincount(sum(wide[k : len(base) - 5 + k] * 4**k for k in range(6)), minlength=4096)


@program(
    "in token: i32[B, T]; out y",
    lambda draw: {
        "token": (1 + draw.below(30000, 4096, 512, dtype="int32")) * (np.arange(512) < draw.below(512, 4096, 1))
    },
    first="y[b] = argmax[t](token[b, t] == 0)",
    least="y[b] = min[t](where(token[b, t] == 0, t, T))",
    count="y[b] = sum[t](token[b, t] != 0)",
)
def sequence_lengths(token: Tensor) -> Tensor:
    return (token == 0).argmax(1)
