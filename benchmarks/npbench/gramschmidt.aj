# QR by the modified Gram-Schmidt process.
inout A: f64[M, N]
out Q: f64[M, N]
out R: f64[N, N]

for k < N {
  R[k, k] = sqrt(sum[i](A[i, k] ** 2))
  Q[i, k] = A[i, k] / R[k, k]
  R[k, k < j < N] = sum[i](Q[i, k] * A[i, j])
  A[i, k < j < N] -= Q[i, k] * R[k, j]
}
