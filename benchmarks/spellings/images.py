"""Images and video."""

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view

from .program import Tensor, program


@program(
    "in x: u8[H, W, 3]; in w: f32[3]; out y: f32[H, W]",
    lambda draw: {"x": draw.pixels(1080, 1920, 3), "w": np.array([0.299, 0.587, 0.114], "float32")},
    summed="y[i, j] = sum[c](x[i, j, c] * w[c])",
    written_out="y[i, j] = 0.299 * x[i, j, 0] + 0.587 * x[i, j, 1] + 0.114 * x[i, j, 2]",
)
def grey(x: Tensor, w: Tensor) -> Tensor:
    return x @ w


@program(
    "in x: u8[H, W, 3]; in m, s: f32[3]; out y: f32[3, H, W]",
    lambda draw: {"x": draw.pixels(1080, 1920, 3)[100:900, 500:1300, ::-1], "m": draw.uniform(3), "s": draw.normal(3)},
    inline="y[c, i, j] = (x[i, j, c] / 255 - m[c]) / s[c]",
    named="t[i, j, c] = (x[i, j, c] / 255 - m[c]) / s[c]; y[c, i, j] = t[i, j, c]",
)
def crop_to_planes(x: Tensor, m: Tensor, s: Tensor) -> Tensor:
    return (x.transpose(2, 0, 1).astype("float32", order="C") / 255 - m[:, None, None]) / s[:, None, None]


@program(
    "in top: u8[H, W, 4]; in back: u8[H, W, 3]; out y: u8[H, W, 3]",
    lambda draw: {"top": draw.pixels(720, 1280, 4), "back": draw.pixels(720, 1280, 3)},
    inline="y[i, j, c < 3] = (top[i, j, c] * top[i, j, 3] + back[i, j, c] * (255 - top[i, j, 3])) // 255",
    named="""a[i, j] = top[i, j, 3]; colour[i, j, c < 3] = top[i, j, c]
        y[i, j, c] = (colour[i, j, c] * a[i, j] + back[i, j, c] * (255 - a[i, j])) // 255""",
)
def alpha_blend(top: Tensor, back: Tensor) -> Tensor:
    alpha = top[..., 3:].astype("uint16")
    return ((top[..., :3] * alpha + back * (255 - alpha)) // 255).astype("uint8")


@program(
    "in x: u8[H, W]; out y: i64[256]",
    lambda draw: {"x": draw.pixels(1080, 1920)},
    torch=lambda x: torch.bincount(x.ravel(), minlength=256),
    scatter="y[x[i, j]] += 1",
    compare="y[v] = sum[i, j](x[i, j] == v)",
)
def histogram(x: Tensor) -> Tensor:
    return np.bincount(x.ravel(), minlength=256)


@program(
    "in x: u8[H, W, 3]; out y: u8[H, W, 3]",
    lambda draw: {"x": draw.pixels(720, 1280, 3)},
    table="curve[v < 256] = u8(round(255 * (v / 255) ** 0.45)); y[i, j, c] = curve[x[i, j, c]]",
    direct="y[i, j, c] = round(255 * (x[i, j, c] / 255) ** 0.45)",
)
def gamma_curve(x: Tensor) -> Tensor:
    return np.rint(255 * (np.arange(256) / 255) ** 0.45).astype("uint8").take(x)


@program(
    "in x: u8[H, W]; out y: f32[H - 2, W - 2]",
    lambda draw: {"x": draw.pixels(1080, 1920)},
    written_out="""gx[i < H - 2, j < W - 2] = (x[i, j + 2] - x[i, j] + 2 * (x[i + 1, j + 2] - x[i + 1, j])
                                                + x[i + 2, j + 2] - x[i + 2, j])
        gy[i < H - 2, j < W - 2] = (x[i + 2, j] - x[i, j] + 2 * (x[i + 2, j + 1] - x[i, j + 1])
                                    + x[i + 2, j + 2] - x[i, j + 2])
        y[i, j] = sqrt(gx[i, j] ** 2 + gy[i, j] ** 2)""",
    filters="""k[r < 3, s < 3] = f32((s - 1) * (2 - abs(r - 1)))
        y[i, j] = sqrt(sum[r, s](x[i + r, j + s] * k[r, s]) ** 2 + sum[r, s](x[i + r, j + s] * k[s, r]) ** 2)""",
)
def sobel(x: Tensor) -> Tensor:
    x = x.astype("float32")
    across, down = x[:, 2:] - x[:, :-2], x[2:] - x[:-2]
    gx, gy = across[:-2] + 2 * across[1:-1] + across[2:], down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    return np.sqrt(gx * gx + gy * gy)


@program(
    "in x: bool[H, W]; out y: bool[H, W]",
    lambda draw: {"x": draw.flags(0.03, 1080, 1920)},
    padded="y[i, j] = any[r < 5, s < 5](pad(x[i + r - 2, j + s - 2], false))",
    clamped="y[i, j] = max[r < 5, s < 5](x[clamp(i + r - 2, 0, H - 1), clamp(j + s - 2, 0, W - 1)])",
    separable="""t[i, j < W] = any[s < 5](pad(x[i, j + s - 2], false))
        y[i, j] = any[r < 5](pad(t[i + r - 2, j], false))""",
)
def dilate(x: Tensor) -> Tensor:
    padded, y = np.pad(x, 2), np.zeros_like(x)
    for r, s in np.ndindex(5, 5):
        y |= padded[r : r + x.shape[0], s : s + x.shape[1]]
    return y


@program(
    "in x: f32[C, H, W]; out y: f32[C, 2 * H, 2 * W]",
    lambda draw: {"x": draw.normal(32, 128, 128)},
    torch=lambda x: torch.nn.functional.interpolate(x[None], scale_factor=2)[0],
    gather="y[c, i, j] = x[c, i // 2, j // 2]",
    scatter="""tmp t: f32[C, H, 2 * W]; t[c, i, 2 * j] = x[c, i, j]; t[c, i, 2 * j + 1] = x[c, i, j]
        y[c, 2 * i, j] = t[c, i, j]; y[c, 2 * i + 1, j] = t[c, i, j]""",
)
def upsample(x: Tensor) -> Tensor:
    return x.repeat(2, axis=2).repeat(2, axis=1)


@program(
    "in x: f32[H, W]; in u, v: f32[P, Q]; out y",
    lambda draw: {
        "x": draw.normal(600, 800),
        "u": draw.uniform(590, 790) * 4 + np.arange(590, dtype="float32")[:, None],
        "v": draw.uniform(590, 790) * 4 + np.arange(790, dtype="float32"),
    },
    torch=lambda x, u, v: torch.nn.functional.grid_sample(
        x[None, None], torch.stack([v / 399.5 - 1, u / 299.5 - 1], -1)[None], align_corners=True
    )[0, 0],
    tolerance=1e-3,
    corners="""a[i, j] = i32(u[i, j]); b[i, j] = i32(v[i, j])
        f[i, j] = u[i, j] - a[i, j]; g[i, j] = v[i, j] - b[i, j]
        y[i, j] = ((1 - f[i, j]) * ((1 - g[i, j]) * x[a[i, j], b[i, j]] + g[i, j] * x[a[i, j], b[i, j] + 1])
                   + f[i, j] * ((1 - g[i, j]) * x[a[i, j] + 1, b[i, j]] + g[i, j] * x[a[i, j] + 1, b[i, j] + 1]))""",
    summed="""a[i, j] = floor(u[i, j]); b[i, j] = floor(v[i, j])
        y[i, j] = sum[r < 2, s < 2](pad(x[i32(a[i, j]) + r, i32(b[i, j]) + s], 0)
                                    * (1 - abs(u[i, j] - a[i, j] - r)) * (1 - abs(v[i, j] - b[i, j] - s)))""",
)
def bilinear_warp(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    a, b, f, g = u.astype(int), v.astype(int), u - np.floor(u), v - np.floor(v)
    return (1 - f) * ((1 - g) * x[a, b] + g * x[a, b + 1]) + f * ((1 - g) * x[a + 1, b] + g * x[a + 1, b + 1])


@program(
    "in left: u8[H, W]; in right: u8[H, W + 31]; out y",
    lambda draw: {"left": draw.pixels(240, 320), "right": draw.pixels(240, 351)},
    inline="""y[i < H - 4, j < W - 4] = argmin[d < 32](
        sum[r < 5, s < 5](abs(left[i + r, j + s] - right[i + r, j + s + d])))""",
    named="""gap[d < 32, i, j] = abs(left[i, j] - right[i, j + d])
        rows[d, i < H - 4, j] = sum[r < 5](gap[d, i + r, j])
        y[i, j < W - 4] = argmin[d](sum[s < 5](rows[d, i, j + s]))""",
)
def stereo_matching(left: Tensor, right: Tensor) -> Tensor:
    height, width = left.shape
    gap = np.abs(left[:, None].astype("int16") - sliding_window_view(right, width, axis=1))
    rows: Tensor = sum(gap[r : r + height - 4] for r in range(5))
    cost: Tensor = sum(rows[..., s : s + width - 4] for s in range(5))
    return cost.argmin(1)


@program(
    "in x: u8[8 * P, 8 * Q]; in c: f32[8, 8]; out y: f32[P, Q, 8, 8]",
    lambda draw: {"x": draw.pixels(1080, 1920), "c": draw.normal(8, 8)},
    one_sum="y[p, q, u, v] = sum[r, s](c[u, r] * c[v, s] * x[8 * p + r, 8 * q + s])",
    two_passes="""t[i, q < Q, v] = sum[s](c[v, s] * x[i, 8 * q + s])
        y[p, q, u, v] = sum[r](c[u, r] * t[8 * p + r, q, v])""",
)
def block_transform(x: Tensor, c: Tensor) -> Tensor:
    return c @ x.reshape(len(x) // 8, 8, -1, 8).swapaxes(1, 2).astype("float32") @ c.T


@program(
    "in x: u8[H, W]; out y: u8[H, W]",
    lambda draw: {"x": draw.below(2, 1000, 1000, dtype="uint8")},
    wrapped="""n[i, j] = sum[r < 3, s < 3](x[(i + r - 1) % H, (j + s - 1) % W]) - x[i, j]
        y[i, j] = n[i, j] == 3 or (n[i, j] == 2 and x[i, j])""",
    separable="""t[i, j] = x[i, (j - 1) % W] + x[i, j] + x[i, (j + 1) % W]
        n[i, j] = t[(i - 1) % H, j] + t[i, j] + t[(i + 1) % H, j] - x[i, j]
        y[i, j] = where(x[i, j] == 1, n[i, j] == 2 or n[i, j] == 3, n[i, j] == 3)""",
)
def game_of_life(x: Tensor) -> Tensor:
    across = np.roll(x, 1, 1) + x + np.roll(x, -1, 1)
    around = np.roll(across, 1, 0) + across + np.roll(across, -1, 0) - x
    return ((around == 3) | (around == 2) & (x == 1)).view("uint8")
