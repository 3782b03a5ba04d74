in x: f32[A, D]
out y
y[i, j] = sum[r < 3, s < 3](pad(x[i + r - 1, j + s - 1], 0)) + x[i, j]
