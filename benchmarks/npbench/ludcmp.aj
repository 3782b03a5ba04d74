# Solves A x = b through LU.
inout A: f64[N, N]
in b
out x, y: f64[N]

for k < N {
  A[k < i < N, k] /= A[k, k]
  A[k < i < N, k < j < N] -= A[i, k] * A[k, j]
}
for i < N { y[i] = b[i] - sum[k < i](A[i, k] * y[k]) }
for i < N reversed { x[i] = (y[i] - sum[i < k < N](A[i, k] * x[k])) / A[i, i] }
