inout C
in A
in alpha, beta: f64

C[i, j < i + 1] = beta * C[i, j] + alpha * sum[k](A[i, k] * A[j, k])
