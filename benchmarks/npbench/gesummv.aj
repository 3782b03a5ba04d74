in A, B, x
in alpha, beta: f64
out y

y[i] = alpha * sum[j](A[i, j] * x[j]) + beta * sum[j](B[i, j] * x[j])
