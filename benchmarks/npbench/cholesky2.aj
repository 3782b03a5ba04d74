# The same factor in blocks of columns, as LAPACK finds it.
inout A: f64[N, N]
size B = 32

for block < (N + B - 1) // B {
  A[block * B <= i < N, block * B <= j < min(block * B + B, i + 1)] -= sum[k < block * B](A[i, k] * A[j, k])
  for block * B <= j < min(block * B + B, N) {
    A[j <= i < N, j] -= sum[block * B <= k < j](A[i, k] * A[j, k])
    A[j <= i < N, j] /= sqrt(A[j, j])
  }
}
