in a
out y

y[i, j] = a[i, j] + sum[k](tanh(a[k, k]))
