# Layer normalization.
size N = 8192; size D = 768
in x: f32[N, D]
in g, b: f32[D]
out y

c[n, d] = x[n, d] - sum[k](x[n, k]) / D
y[n, d] = c[n, d] * rsqrt(sum[k](c[n, k] ** 2) / D + 1e-5) * g[d] + b[d]
