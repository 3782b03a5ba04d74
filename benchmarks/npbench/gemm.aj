inout C
in A, B
in alpha, beta: f64

C[i, j] = alpha * sum[k](A[i, k] * B[k, j]) + beta * C[i, j]
