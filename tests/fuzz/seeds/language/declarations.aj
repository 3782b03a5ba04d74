in a, b: f32[N, 3]
in rate: f32 = 0.1
in x
size K = 16; size Q = N // 2
index step < K
out y: f16[N - 2]
y[i] = a[i + 1, step % 3] * rate - b[i + 2, 0] + sum[k](x[k]) / Q
