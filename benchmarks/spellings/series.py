"""Signals and prices."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from .program import Tensor, program


@program(
    "in x: f64[N]; size L = 200; out y: f64[L]",
    lambda draw: {"x": draw.normal(100000, dtype="float64")},
    ranged="y[k] = sum[t < N - k](x[t] * x[t + k])",
    padded="y[k] = sum[t](x[t] * pad(x[t + k], 0))",
    masked="y[k] = sum[t](where(t >= k, x[t] * x[t - k], 0))",
)
def autocorrelation(x: Tensor) -> Tensor:
    return np.array([x[: len(x) - k] @ x[k:] for k in range(200)])


@program(
    "in x: i16[N, 2]; out y: f32[N // 512 - 1]",
    lambda draw: {"x": draw.below(65536, 2097152, 2, dtype="int16")},
    inline="y[f] = sqrt(mean[k < 1024](((x[512 * f + k, 0] + x[512 * f + k, 1]) / 65536) ** 2))",
    named="mono[t] = mean[c](x[t, c]) / 32768; y[f] = sqrt(sum[k < 1024](mono[512 * f + k] ** 2) / 1024)",
)
def loudness(x: Tensor) -> Tensor:
    frames = sliding_window_view((x[:, 0].astype("float32") + x[:, 1]) / 65536, 1024)[::512]
    return np.sqrt(np.einsum("fk,fk->f", frames, frames) / 1024)


@program(
    "in x: f32[N]; in window: f32[L]; out y: f32[(N - L) // 64 + 1, L // 2 + 1]",
    lambda draw: {"x": draw.normal(160000), "window": np.hanning(128).astype("float32")},
    tolerance=1e-3,
    inline="""y[f, k] = (sum[t](x[64 * f + t] * window[t] * cos(2 * pi * k * t / L)) ** 2
                         + sum[t](x[64 * f + t] * window[t] * sin(2 * pi * k * t / L)) ** 2)""",
    tables="""angle[k < L // 2 + 1, t < L] = 2 * pi * (k * t % L) / L
        c[k, t] = window[t] * cos(angle[k, t]); s[k, t] = window[t] * sin(angle[k, t])
        y[f, k] = sum[t](x[64 * f + t] * c[k, t]) ** 2 + sum[t](x[64 * f + t] * s[k, t]) ** 2""",
)
def spectrogram(x: Tensor, window: Tensor) -> Tensor:
    return np.abs(np.fft.rfft(sliding_window_view(x, len(window))[::64] * window)) ** 2


@program(
    "in frame: f32[F, 1024]; out y: f32[256 * F + 768]",
    lambda draw: {"frame": draw.normal(2000, 1024)},
    scatter="y[256 * f + k] += frame[f, k]",
    gather="y[t] = sum[r < 4](pad(frame[t // 256 - r, t % 256 + 256 * r], 0))",
)
def overlap_add(frame: Tensor) -> Tensor:
    y = np.zeros((len(frame) + 3, 256), "float32")
    for r in range(4):
        y[r : r + len(frame)] += frame[:, 256 * r : 256 * (r + 1)]
    return y.ravel()


@program(
    "in x: f32[N]; out y: bool[N - 20]",
    lambda draw: {"x": draw.normal(1000000)},
    highest="y[t] = x[t + 10] == max[k < 21](x[t + k])",
    every="y[t] = all[k < 21](x[t + 10] >= x[t + k])",
    position="y[t] = argmax[k < 21](x[t + k]) == 10",
)
def local_peaks(x: Tensor) -> Tensor:
    y = np.ones(len(x) - 20, bool)
    for k in range(21):
        y &= x[10:-10] >= x[k : k + len(y)]
    return y


@program(
    "in p: f64[T, S]; size L = 20; out y: f64[T - L, S]",
    lambda draw: {"p": 100 + draw.normal(2500, 100, dtype="float64")},
    centred="""r[t < T - 1, s] = log(p[t + 1, s] / p[t, s]); m[t < T - L, s] = mean[k < L](r[t + k, s])
        y[t, s] = sqrt(mean[k < L]((r[t + k, s] - m[t, s]) ** 2))""",
    inline="""y[t, s] = sqrt(mean[k < L](log(p[t + k + 1, s] / p[t + k, s]) ** 2)
                             - mean[k < L](log(p[t + k + 1, s] / p[t + k, s])) ** 2)""",
)
def rolling_volatility(p: Tensor) -> Tensor:
    windows = sliding_window_view(np.diff(np.log(p), axis=0), 20, axis=0)
    return np.sqrt(np.einsum("tsk,tsk->ts", windows, windows) / 20 - windows.mean(2) ** 2)


@program(
    "in cash: f64[B, T]; in rate: f64[B]; out y",
    lambda draw: {"cash": draw.uniform(10000, 60, dtype="float64"), "rate": draw.uniform(10000, dtype="float64") / 10},
    divided="y[b] = sum[t](cash[b, t] / (1 + rate[b]) ** t)",
    exponential="y[b] = sum[t](cash[b, t] * exp(-t * log1p(rate[b])))",
)
def present_value(cash: Tensor, rate: Tensor) -> Tensor:
    return (cash / (1 + rate[:, None]) ** np.arange(cash.shape[1])).sum(1)


@program(
    "in strike: f64[K]; in years, vol: f64[T]; out y",
    lambda draw: {
        "strike": 50 + 100 * draw.uniform(1000, dtype="float64"),
        "years": 0.1 + draw.uniform(200, dtype="float64"),
        "vol": 0.1 + draw.uniform(200, dtype="float64"),
    },
    named="""w[t] = vol[t] * sqrt(years[t]); d[t, k] = log(100 / strike[k]) / w[t] + w[t] / 2
        y[t, k] = 50 * (1 + erf(d[t, k] / sqrt(2))) - strike[k] / 2 * (1 + erf((d[t, k] - w[t]) / sqrt(2)))""",
    legs="""d[t, k, leg < 2] = ((log(100 / strike[k]) + (0.5 - leg) * vol[t] ** 2 * years[t])
                                / (vol[t] * years[t] ** 0.5))
        n[t, k, leg] = 0.5 + 0.5 * erf(d[t, k, leg] / sqrt(2)); y[t, k] = 100 * n[t, k, 0] - strike[k] * n[t, k, 1]""",
)
def black_scholes(strike: Tensor, years: Tensor, vol: Tensor) -> Tensor:
    return call_prices(*map(torch.from_numpy, (strike, years, vol))).numpy()  # NumPy has no erf.


def call_prices(strike: Tensor, years: Tensor, vol: Tensor) -> Tensor:
    width = (vol * years.sqrt())[:, None]
    d = (100 / strike).log() / width + width / 2
    return 100 * torch.special.ndtr(d) - strike * torch.special.ndtr(d - width)
