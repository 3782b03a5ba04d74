inout A, B: f64[N, N]
in TSTEPS: i64

for 1 <= t < TSTEPS {
  B[1 <= i < N - 1, 1 <= j < N - 1] = 0.2 * (A[i, j] + A[i, j - 1] + A[i, j + 1] + A[i + 1, j] + A[i - 1, j])
  A[1 <= i < N - 1, 1 <= j < N - 1] = 0.2 * (B[i, j] + B[i, j - 1] + B[i, j + 1] + B[i + 1, j] + B[i - 1, j])
}
