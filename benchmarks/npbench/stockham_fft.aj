# Stockham's transform of R ** K points, in K passes that need no reordering.
size R = 2
in K: i64
in x: f64[N, 2]
inout y: f64[N, 2]

root_re[n < N] = cos(-2 * pi * n / N)
root_im[n < N] = sin(-2 * pi * n / N)
re[n] = x[n, 0]
im[n] = x[n, 1]
stride = N // R
for pass < K {
  first[m < N // R] = m // stride * stride
  turn[q < R, r < R, m] = r * (q * (N // R) + first[m]) % N
  from[r < R, m] = m + first[m] * (R - 1) + r * stride
  next_re[q, m] = sum[r](root_re[turn[q, r, m]] * re[from[r, m]] - root_im[turn[q, r, m]] * im[from[r, m]])
  next_im[q, m] = sum[r](root_re[turn[q, r, m]] * im[from[r, m]] + root_im[turn[q, r, m]] * re[from[r, m]])
  re[q * (N // R) + m] = next_re[q, m]
  im[q * (N // R) + m] = next_im[q, m]
  stride = stride // R
}
y[n, part] = where(part == 0, re[n], im[n])
