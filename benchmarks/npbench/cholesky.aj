# The lower triangle becomes the Cholesky factor, an element at a time.
inout A: f64[N, N]

for i < N {
  for j < i { A[i, j] = (A[i, j] - sum[k < j](A[i, k] * A[j, k])) / A[j, j] }
  A[i, i] = sqrt(A[i, i] - sum[k < i](A[i, k] ** 2))
}
