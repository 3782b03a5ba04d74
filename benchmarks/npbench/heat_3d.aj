inout A, B: f64[N, N, N]
in TSTEPS: i64

def heat(centre, a, b, c, d, e, f) = centre + (a + b + c + d + e + f - 6 * centre) / 8

for 1 <= t < TSTEPS {
  B[1 <= i < N - 1, 1 <= j < N - 1, 1 <= k < N - 1] = heat(
    A[i, j, k], A[i - 1, j, k], A[i + 1, j, k], A[i, j - 1, k], A[i, j + 1, k], A[i, j, k - 1], A[i, j, k + 1])
  A[1 <= i < N - 1, 1 <= j < N - 1, 1 <= k < N - 1] = heat(
    B[i, j, k], B[i - 1, j, k], B[i + 1, j, k], B[i, j - 1, k], B[i, j + 1, k], B[i, j, k - 1], B[i, j, k + 1])
}
