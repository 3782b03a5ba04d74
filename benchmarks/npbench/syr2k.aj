inout C
in A, B
in alpha, beta: f64

C[i, j < i + 1] = beta * C[i, j] + alpha * sum[k](A[j, k] * B[i, k] + B[j, k] * A[i, k])
