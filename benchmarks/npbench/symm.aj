# A is symmetric, and only its lower triangle is read.
inout C
in A, B
in alpha, beta: f64

C[i, j] = beta * C[i, j] + alpha * sum[k](where(k <= i, A[i, k], A[k, i]) * B[k, j])
