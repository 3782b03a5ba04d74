in A, x
out y

t[i] = sum[j](A[i, j] * x[j])
y[j] = sum[i](A[i, j] * t[i])
