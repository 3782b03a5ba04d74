# LU in place, with no pivoting.
inout A: f64[N, N]

for k < N {
  A[k < i < N, k] /= A[k, k]
  A[k < i < N, k < j < N] -= A[i, k] * A[k, j]
}
