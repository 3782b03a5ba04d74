"""Programs that the tests of both frameworks' wrappers use. Each takes `p[4, 3]` and `q[5, 3]`."""

KERNEL = "in p, q; out y; y[i] = sum[j](exp(-sum[d]((p[i, d] - q[j, d]) ** 2)))"
NEAREST = """in p, q; out gap, at
    square[i, j] = sum[d]((p[i, d] - q[j, d]) ** 2)
    gap[i] = min[j](square[i, j])
    at[i] = argmin[j](square[i, j])"""

# One for each thing that a vmap must rewrite.
# At 0, `b` has an infinite slope, and `c` has none that can be found.
PARTLY_SMOOTH = "in x; out a, b, c; a[i] = x[i] ** 2; b[i] = x[i] * log(x[i]); c = x[0]; while c < 9 { c = exp(c) }"

SMOOTH = {
    "kernel": KERNEL,
    "shared part": "in p, q; out y; m[d] = mean[j](sin(q[j, d])); y[i] = sum[d](tanh(p[i, d] * m[d]))",
    "unused input": "in p, q; out y; y = sum[i, d](p[i, d] ** 3)",
    "scatter": """in p, q; out y: f64[2]
        y[i64(p[i, 0] > 0)] += sum[d](p[i, d] * q[argmax[j](q[j, d]), d] ** 2)""",
    "sort": "in p, q; out y; y[r < 2] = sort[j](sum[i, d](sin(p[i, d] * q[j, d])))[r]",
    "loop": """in p, q; out y
        y[i, d] = p[i, d]
        for t < 5 { y[i, d] = sin(y[i, d] + q[t, d]) }""",
    "branch": """in p, q; out y
        y[i, d] = p[i, d]
        for t < 3 {
          if p[t, 0] > q[t, 0] { for u < 2 { y[i, d] *= q[u, d] } } else { y[i, d] = sin(y[i, d]) }
        }""",
    "grad": """in p, q; out y
        energy = sum[i, j](exp(-sum[d]((p[i, d] - q[j, d]) ** 2)))
        y[j, d] = grad(energy, q[j, d])""",
    "routines": """in p, q; out h, y
        routine first { h[i] = sum[d](p[i, d] ** 2) }
        routine second { y[j] = sum[i](cos(h[i] * q[j, 0])) }""",
}
