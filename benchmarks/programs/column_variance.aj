# The variance of each column of a tall table.
size N = 100000; size D = 100
in x: f32[N, D]
out y

m[d] = sum[n](x[n, d]) / N
y[d] = sum[n]((x[n, d] - m[d]) ** 2) / N
