"""Statistics of tables."""

import numpy as np
import torch

from .program import Tensor, program


@program(
    "in x: f64[N, D]; in group: i32[N]; size K = 50; out y: f64[K, D]",
    lambda draw: {"x": draw.normal(100000, 16, dtype="float64"), "group": draw.below(50, 100000, dtype="int32")},
    torch=lambda x, group: x.new_zeros(50, x.shape[1]).index_add_(0, group.long(), x) / group.bincount()[:, None],
    scatter="""tmp total: f64[K, D]; tmp count: i64[K]
        total[group[n], d] += x[n, d]; count[group[n]] += 1; y[k, d] = total[k, d] / count[k]""",
    mask="y[k, d] = sum[n](where(group[n] == k, x[n, d], 0)) / sum[n](group[n] == k)",
    one_hot="hot[n, k < K] = f64(group[n] == k); y[k, d] = sum[n](hot[n, k] * x[n, d]) / sum[n](hot[n, k])",
)
def group_means(x: Tensor, group: Tensor) -> Tensor:
    return np.stack([np.bincount(group, column) for column in x.T], 1) / np.bincount(group)[:, None]


@program(
    "in x: f64[N, D]; out y",
    lambda draw: {"x": np.asfortranarray(np.where(draw.flags(0.1, 50000, 30), np.nan, draw.uniform(50000, 30)), float)},
    inline="y[d] = sum[n](where(isnan(x[n, d]), 0, x[n, d])) / sum[n](not isnan(x[n, d]))",
    named="""ok[n, d] = x[n, d] == x[n, d]; clean[n, d] = where(ok[n, d], x[n, d], 0)
        y[d] = mean[n](clean[n, d]) / mean[n](ok[n, d])""",
    torch=lambda x: x.nanmean(0),
)
def mean_with_gaps(x: Tensor) -> Tensor:
    return np.nanmean(x, axis=0)


@program(
    "in x: f64[N, D]; out y",
    lambda draw: {"x": draw.normal(20000, 40, dtype="float64")},
    standardized="""c[n, d] = x[n, d] - mean[k](x[k, d]); z[n, d] = c[n, d] / sqrt(mean[k](c[k, d] ** 2))
        y[a, b] = mean[n](z[n, a] * z[n, b])""",
    covariance="""m[d] = sum[n](x[n, d]) / N; c[a, b] = sum[n]((x[n, a] - m[a]) * (x[n, b] - m[b]))
        y[a, b] = c[a, b] / sqrt(c[a, a] * c[b, b])""",
    moments="""c[a, b] = mean[n](x[n, a] * x[n, b]) - mean[n](x[n, a]) * mean[n](x[n, b])
        y[a, b] = c[a, b] * rsqrt(c[a, a]) * rsqrt(c[b, b])""",
)
def correlation(x: Tensor) -> Tensor:
    return np.corrcoef(x.T)


@program(
    "in truth, guess: u8[N]; size K = 10; out y: i64[K, K]",
    lambda draw: {"truth": draw.below(10, 1000000, dtype="uint8"), "guess": draw.below(10, 1000000, dtype="uint8")},
    scatter="y[truth[n], guess[n]] += 1",
    flat="tmp count: i64[K * K]; count[truth[n] * K + guess[n]] += 1; y[a, b] = count[a * K + b]",
    compare="y[a, b] = sum[n](truth[n] == a and guess[n] == b)",
)
def confusion_matrix(truth: Tensor, guess: Tensor) -> Tensor:
    return np.bincount(truth * 10 + guess, minlength=100).reshape(10, 10)


@program(
    "in x: f64[N]; in edge: f64[E]; out y",
    lambda draw: {"x": draw.normal(300000, dtype="float64"), "edge": np.r_[np.linspace(-3, 3, 63), np.inf]},
    count="y[n] = sum[e](edge[e] <= x[n])",
    first="y[n] = argmax[e](edge[e] > x[n])",
    least="y[n] = min[e](where(edge[e] > x[n], e, E))",
)
def bucketize(x: Tensor, edge: Tensor) -> Tensor:
    return np.searchsorted(edge, x, side="right")


@program(
    "in x: f64[N]; in pick: i32[B, N]; out y",
    lambda draw: {"x": draw.normal(5000, dtype="float64"), "pick": draw.below(5000, 400, 5000, dtype="int32")},
    inline="y[b] = sqrt(mean[n](x[pick[b, n]] ** 2) - mean[n](x[pick[b, n]]) ** 2)",
    named="s[b, n] = x[pick[b, n]]; m[b] = sum[n](s[b, n]) / N; y[b] = sqrt(sum[n]((s[b, n] - m[b]) ** 2) / N)",
)
def bootstrap(x: Tensor, pick: Tensor) -> Tensor:
    return x.take(pick).std(1)


@program(
    "in x: f64[N, D]; in w: f64[N]; out y",
    lambda draw: {"x": draw.normal(100000, 12, dtype="float64"), "w": draw.normal(100000, dtype="float64")},
    inline="y[a, b] = sum[n](x[n, a] * sigmoid(w[n]) * (1 - sigmoid(w[n])) * x[n, b])",
    named="p[n] = sigmoid(w[n]); v[n, a] = p[n] * (1 - p[n]) * x[n, a]; y[a, b] = sum[n](v[n, a] * x[n, b])",
)
def logistic_hessian(x: Tensor, w: Tensor) -> Tensor:
    p = 1 / (1 + np.exp(-w))
    return (x.T * (p * (1 - p))) @ x


@program(
    "in x: f64[N, D]; in p: f64[D, D]; in m: f64[D]; out y",
    lambda draw: {
        "x": draw.normal(50000, 24, dtype="float64"),
        "p": draw.normal(24, 24, dtype="float64"),
        "m": draw.normal(24, dtype="float64"),
    },
    one_sum="y[n] = sum[a, b]((x[n, a] - m[a]) * p[a, b] * (x[n, b] - m[b]))",
    nested="c[n, a] = x[n, a] - m[a]; y[n] = sum[a](c[n, a] * sum[b](p[a, b] * c[n, b]))",
)
def mahalanobis(x: Tensor, p: Tensor, m: Tensor) -> Tensor:
    centred = x - m
    return np.einsum("na,na->n", centred @ p, centred)


@program(
    "in a, b: f64[N]; out y",
    lambda draw: {"a": draw.normal(1500, dtype="float64"), "b": draw.normal(1500, dtype="float64")},
    triangle="y = sum[i](sum[j < i](sign(a[i] - a[j]) * sign(b[i] - b[j]))) / (N * (N - 1) / 2)",
    mask="y = sum[i, j](where(j < i, sign((a[i] - a[j]) * (b[i] - b[j])), 0)) / (N * (N - 1) / 2)",
    count="y = 4 * sum[i, j](a[i] < a[j] and b[i] < b[j]) / (N * (N - 1)) - 1",
)
def kendall_tau(a: Tensor, b: Tensor) -> Tensor:
    return 4 * np.count_nonzero((a[:, None] < a) & (b[:, None] < b)) / (len(a) * (len(a) - 1)) - 1


@program(
    "in day, quantity: i32[N]; in price: f64[N]; out y",
    lambda draw: {
        "day": draw.below(2000, 1000000, dtype="int32"),
        "quantity": draw.below(50, 1000000, 4, dtype="int32")[:, 1],
        "price": draw.uniform(1000000, dtype="float64"),
    },
    guarded="y = sum[n](where(day[n] >= 365 and day[n] < 730 and quantity[n] < 24, price[n] * quantity[n], 0))",
    multiplied="y = sum[n]((day[n] >= 365) * (day[n] < 730) * (quantity[n] < 24) * price[n] * quantity[n])",
)
def filtered_revenue(day: Tensor, quantity: Tensor, price: Tensor) -> Tensor:
    kept = (day >= 365) & (day < 730) & (quantity < 24)
    return price[kept] @ quantity[kept]


@program(
    "in t: i64[N]; in x: f32[N]; out y: f32[24]",
    lambda draw: {"t": 1700000000 + np.arange(1000000) * 7, "x": draw.uniform(1000000)},
    torch=lambda t, x: torch.zeros(24).scatter_reduce_(0, t // 3600 % 24, x, "amax"),
    tolerance=0,
    scatter="y[h] = -inf; y[t[n] // 3600 % 24] max= x[n]",
    mask="y[h] = max[n](where(t[n] // 3600 % 24 == h, x[n], -inf))",
)
def hourly_peak(t: Tensor, x: Tensor) -> Tensor:
    y = np.full(24, -np.inf, "float32")
    np.maximum.at(y, t // 3600 % 24, x)
    return y
