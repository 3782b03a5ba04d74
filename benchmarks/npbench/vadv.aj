# Vertical advection, from a weather model: a tridiagonal solve in each column.
inout utens_stage: f64[I, J, K]
in u_stage, u_pos, utens: f64[I, J, K]
in wcon: f64[I + 1, J, K]
in dtr_stage: f64
tmp c, d: f64[I, J, K]

wind[i < I, j, k] = (wcon[i, j, k] + wcon[i + 1, j, k]) / 8
below[i, j, k] = where(k > 0, -wind[i, j, k], 0)
above[i, j, k < K] = pad(wind[i, j, k + 1], 0)
known[i, j, k] = (dtr_stage * u_pos[i, j, k] + utens[i, j, k] + utens_stage[i, j, k]
  - below[i, j, k] * (pad(u_stage[i, j, k - 1], 0) - u_stage[i, j, k])
  - above[i, j, k] * (pad(u_stage[i, j, k + 1], 0) - u_stage[i, j, k]))
for k < K {
  scale[i, j] = 1 / (dtr_stage - below[i, j, k] - above[i, j, k] - pad(c[i, j, k - 1], 0) * below[i, j, k])
  c[i, j, k] = above[i, j, k] * scale[i, j]
  d[i, j, k] = (known[i, j, k] - pad(d[i, j, k - 1], 0) * below[i, j, k]) * scale[i, j]
}
for k < K - 1 reversed { d[i, j, k] -= c[i, j, k] * d[i, j, k + 1] }
utens_stage[i, j, k] = dtr_stage * (d[i, j, k] - u_pos[i, j, k])
