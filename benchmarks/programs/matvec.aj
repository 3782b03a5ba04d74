# A matrix times a vector.
size M = 4096; size K = 4096
in a: f32[M, K]
in x: f32[K]
out y

y[i] = sum[k](a[i, k] * x[k])
