# A sum of Gaussians between two sets of points.
size N = 8192; size D = 3; size M = 8192
in p: f32[N, D]
in q: f32[M, D]
in w: f32[M]
out y

y[i] = sum[j](exp(-sum[d]((p[i, d] - q[j, d]) ** 2)) * w[j])
