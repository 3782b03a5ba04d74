inout D
in A, B, C
in alpha, beta: f64

D[i, l] = alpha * sum[k, j](A[i, k] * B[k, j] * C[j, l]) + beta * D[i, l]
