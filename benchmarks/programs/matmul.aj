# A matrix product.
size M = 1024; size K = 1024; size N = 1024
in a: f32[M, K]
in b: f32[K, N]
out y

y[i, j] = sum[k](a[i, k] * b[k, j])
