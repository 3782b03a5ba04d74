# Causal attention.
size H = 12; size T = 1024; size D = 64
in q, k, v: f32[H, T, D]
out y

s[h, i, j] = where(j <= i, sum[d](q[h, i, d] * k[h, j, d]) / sqrt(D), -inf)
m[h, i] = max[j](s[h, i, j])
e[h, i, j] = exp(s[h, i, j] - m[h, i])
y[h, i, d] = sum[j](e[h, i, j] * v[h, j, d]) / sum[j](e[h, i, j])
