# Softmax along rows.
size N = 4096; size D = 1024
in x: f32[N, D]
out y

m[n] = max[d](x[n, d])
e[n, d] = exp(x[n, d] - m[n])
y[n, d] = e[n, d] / sum[k](e[n, k])
