# A is triangular, with ones on its diagonal.
inout B
in A: f64[M, M]
in alpha: f64

B[i, j] = alpha * (B[i, j] + sum[i < k < M](A[k, i] * B[k, j]))
