inout A, w, x
in u1, v1, u2, v2, y, z
in alpha, beta: f64

A[i, j] += u1[i] * v1[j] + u2[i] * v2[j]
x[j] += beta * sum[i](y[i] * A[i, j]) + z[j]
w[i] += alpha * sum[j](A[i, j] * x[j])
