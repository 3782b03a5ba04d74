# A matrix product in the tropical semiring: one step of shortest paths.
size M = 512; size K = 512; size N = 512
in a: f32[M, K]
in b: f32[K, N]
out y

y[i, j] = min[k](a[i, k] + b[k, j])
