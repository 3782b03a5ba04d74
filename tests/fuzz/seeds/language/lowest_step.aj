in x: f32[9]
out y
y[i < 9] = sum[j < 9](pad(x[i - -2 ** 63 * j], 0))
