"""Physics and geometry."""

import numpy as np

from .program import Tensor, program


@program(
    "in p: f64[V, 3]; in face: i32[F, 3]; out y: f64[F, 3]",
    lambda draw: {"p": draw.normal(50000, 3, dtype="float64"), "face": draw.below(50000, 100000, 3, dtype="int32")},
    cyclic="""a[f, d] = p[face[f, 1], d] - p[face[f, 0], d]; b[f, d] = p[face[f, 2], d] - p[face[f, 0], d]
        y[f, d] = a[f, (d + 1) % 3] * b[f, (d + 2) % 3] - a[f, (d + 2) % 3] * b[f, (d + 1) % 3]""",
    levi_civita="""e[i < 3, j < 3, k < 3] = (i - j) * (j - k) * (k - i) / 2; c[f, v, d] = p[face[f, v], d]
        y[f, i] = sum[j, k](e[i, j, k] * (c[f, 1, j] - c[f, 0, j]) * (c[f, 2, k] - c[f, 0, k]))""",
)
def face_normals(p: Tensor, face: Tensor) -> Tensor:
    corner = p.take(face, axis=0)
    return np.cross(corner[:, 1] - corner[:, 0], corner[:, 2] - corner[:, 0])


@program(
    "in x, z: f64[N]; in u, v: f64[E]; out y: bool[N]",
    lambda draw: {
        name: draw.normal(size, dtype="float64") for name, size in {"x": 50000, "z": 50000, "u": 40, "v": 40}.items()
    },
    inline="""y[n] = sum[e]((v[e] > z[n]) != (v[(e + 1) % E] > z[n])
        and x[n] < (u[(e + 1) % E] - u[e]) / (v[(e + 1) % E] - v[e]) * (z[n] - v[e]) + u[e]) % 2 == 1""",
    named="""next[e < E] = (e + 1) % E; slope[e] = (u[next[e]] - u[e]) / (v[next[e]] - v[e])
        spans[n, e] = (v[e] > z[n]) != (v[next[e]] > z[n])
        y[n] = sum[e](where(spans[n, e], x[n] < slope[e] * (z[n] - v[e]) + u[e], false)) % 2""",
)
def inside_polygon(x: Tensor, z: Tensor, u: Tensor, v: Tensor) -> Tensor:
    inside = np.zeros(len(x), bool)
    for u0, v0, u1, v1 in zip(u, v, np.roll(u, -1), np.roll(v, -1), strict=True):
        inside ^= ((v0 > z) != (v1 > z)) & (x < (u1 - u0) / (v1 - v0) * (z - v0) + u0)
    return inside


@program(
    "in a: f64[N, 2]; in b: f64[M, 2]; out y",
    lambda draw: {"a": draw.uniform(1000, 2, dtype="float64"), "b": draw.uniform(300, 2, dtype="float64")},
    inline="""h[i, j] = (sin((a[i, 0] - b[j, 0]) / 2) ** 2
                         + cos(a[i, 0]) * cos(b[j, 0]) * sin((a[i, 1] - b[j, 1]) / 2) ** 2)
        y[i, j] = 12742 * atan2(sqrt(h[i, j]), sqrt(1 - h[i, j]))""",
    named="""s[i, j, d] = sin((a[i, d] - b[j, d]) / 2) ** 2; p[i] = cos(a[i, 0]); q[j] = cos(b[j, 0])
        h[i, j] = s[i, j, 0] + p[i] * q[j] * s[i, j, 1]
        y[i, j] = 12742 * atan2(h[i, j] ** 0.5, (1 - h[i, j]) ** 0.5)""",
)
def haversine(a: Tensor, b: Tensor) -> Tensor:
    north, east = (np.sin((a[:, d, None] - b[:, d]) / 2) ** 2 for d in range(2))
    return 12742 * np.arcsin(np.sqrt(north + np.outer(np.cos(a[:, 0]), np.cos(b[:, 0])) * east))


@program(
    "in p: f64[N, 3]; out y",
    lambda draw: {"p": 10 * draw.uniform(700, 3, dtype="float64")},
    triangle="""g[i, j, d] = p[i, d] - p[j, d]; r[i, j] = sum[d]((g[i, j, d] - 10 * round(g[i, j, d] / 10)) ** 2)
        y = sum[i](sum[j < i](4 * (r[i, j] ** -6 - r[i, j] ** -3)))""",
    mask="""r[i, j] = sqrt(sum[d](((p[i, d] - p[j, d] + 5) % 10 - 5) ** 2))
        y = sum[i, j](where(i != j, 2 * ((1 / r[i, j]) ** 12 - (1 / r[i, j]) ** 6), 0))""",
)
def lennard_jones(p: Tensor) -> Tensor:
    gaps = (column[:, None] - column for column in p.T)
    squared: Tensor = sum((gap - 10 * np.rint(gap / 10)) ** 2 for gap in gaps)
    np.fill_diagonal(squared, np.inf)
    sixth = 1 / (squared * squared * squared)
    return 2 * (sixth * sixth - sixth).sum()


@program(
    "in x, q: f64[N]; size G = 4096; out y: f64[G + 1]",
    lambda draw: {"x": 4096 * draw.uniform(500000, dtype="float64"), "q": draw.normal(500000, dtype="float64")},
    two_updates="""cell[n] = i64(x[n]); f[n] = x[n] - cell[n]
        y[cell[n]] += q[n] * (1 - f[n]); y[cell[n] + 1] += q[n] * f[n]""",
    one_update="w[n, s < 2] = 1 - abs(x[n] - floor(x[n]) - s); y[i64(floor(x[n])) + s] += q[n] * w[n, s]",
)
def deposit_charge(x: Tensor, q: Tensor) -> Tensor:
    cell = x.astype(int)
    upper = q * (x - cell)
    return np.bincount(cell, q - upper, 4097) + np.bincount(cell + 1, upper, 4097)


@program(
    "in f: f32[H, W, 9]; out y: f32[H, W, 9]",
    lambda draw: {"f": draw.uniform(400, 400, 9)},
    computed="y[i, j, q] = f[(i - q // 3 + 1) % H, (j - q % 3 + 1) % W, q]",
    table="u[q < 9] = q // 3 - 1; v[q < 9] = q % 3 - 1; y[i, j, q] = f[(i - u[q]) % H, (j - v[q]) % W, q]",
    scatter="y[(i + q // 3 - 1) % H, (j + q % 3 - 1) % W, q] += f[i, j, q]",
)
def lattice_streaming(f: Tensor) -> Tensor:
    return np.stack([np.roll(f[..., q], (q // 3 - 1, q % 3 - 1), (0, 1)) for q in range(9)], axis=2)


@program(
    "in x: f64[N]; in c: f64[K]; out y",
    lambda draw: {"x": draw.uniform(200000, dtype="float64"), "c": draw.normal(8, dtype="float64")},
    powers="y[n] = sum[k](c[k] * x[n] ** k)",
    horner="""y[n] = (c[0] + x[n] * (c[1] + x[n] * (c[2] + x[n] * (c[3]
                      + x[n] * (c[4] + x[n] * (c[5] + x[n] * (c[6] + x[n] * c[7])))))))""",
    products="y[n] = sum[k](c[k] * prod[j < k](x[n]))",
)
def polynomial(x: Tensor, c: Tensor) -> Tensor:
    return np.polyval(c[::-1], x)


@program(
    "in p: f32[N, 3]; out y: f32[3]",
    lambda draw: {"p": draw.normal(1000000, 4)[:, :3]},
    extremes="y[d] = max[n](p[n, d]) - min[n](p[n, d])",
    by_column="""y[0] = max[n](p[n, 0]) - min[n](p[n, 0]); y[1] = max[n](p[n, 1]) - min[n](p[n, 1])
        y[2] = max[n](p[n, 2]) - min[n](p[n, 2])""",
)
def bounding_box(p: Tensor) -> Tensor:
    return np.array([np.ptp(column) for column in p.T])
