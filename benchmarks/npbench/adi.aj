# Heat flow by alternating directions: a tridiagonal solve along the columns, and then one along the rows.
inout u: f64[N, N]
in TSTEPS: i64
tmp v, p, q: f64[N, N]

along = 2.0 * N * N / TSTEPS
across = 1.0 * N * N / TSTEPS
a = -along / 2
d = -across / 2
diagonal = 1 + across

for t < TSTEPS {
  v[0, 1 <= i < N - 1] = 1
  v[N - 1, 1 <= i < N - 1] = 1
  q[0, i] = 1
  for 1 <= j < N - 1 {
    p[j, 1 <= i < N - 1] = -a / (a * p[j - 1, i] + diagonal)
    q[j, 1 <= i < N - 1] = ((1 + 2 * d) * u[j, i] - d * (u[j, i - 1] + u[j, i + 1]) - a * q[j - 1, i]) / (
      a * p[j - 1, i] + diagonal)
  }
  for 1 <= j < N - 1 reversed { v[j, 1 <= i < N - 1] = p[j, i] * v[j + 1, i] + q[j, i] }

  u[1 <= i < N - 1, 0] = 1
  u[1 <= i < N - 1, N - 1] = 1
  for 1 <= j < N - 1 {
    p[j, 1 <= i < N - 1] = -d / (d * p[j - 1, i] + diagonal)
    q[j, 1 <= i < N - 1] = ((1 + 2 * a) * v[i, j] - a * (v[i - 1, j] + v[i + 1, j]) - d * q[j - 1, i]) / (
      d * p[j - 1, i] + diagonal)
  }
  for 1 <= j < N - 1 reversed { u[1 <= i < N - 1, j] = p[j, i] * u[i, j + 1] + q[j, i] }
}
