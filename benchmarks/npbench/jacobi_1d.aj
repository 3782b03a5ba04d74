inout A, B: f64[N]
in TSTEPS: i64

for 1 <= t < TSTEPS {
  B[1 <= i < N - 1] = 0.33333 * (A[i - 1] + A[i] + A[i + 1])
  A[1 <= i < N - 1] = 0.33333 * (B[i - 1] + B[i] + B[i + 1])
}
