inout A: f64[N, N]
in TSTEPS: i64

for 1 <= t < TSTEPS {
  for 1 <= i < N - 1 {
    A[i, 1 <= j < N - 1] += A[i, j + 1] + sum[d < 3](A[i - 1, j + d - 1] + A[i + 1, j + d - 1])
    for 1 <= j < N - 1 { A[i, j] = (A[i, j] + A[i, j - 1]) / 9 }
  }
}
