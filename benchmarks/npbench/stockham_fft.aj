# Stockham's transform of R ** K points, in K passes that need no reordering.
size R = 2
in x: c128[R ** K]
inout y: c128[R ** K]
size N = R ** K

root[n < N] = exp(-2j * pi * n / N)
y[n] = x[n]
stride = N // R
for pass < K {
  first[m < N // R] = m // stride * stride
  next[q < R, m] = sum[r < R](root[r * (q * (N // R) + first[m]) % N] * y[m + first[m] * (R - 1) + r * stride])
  y[q * (N // R) + m] = next[q, m]
  stride = stride // R
}
