in x: f32[9]
out y
y[i < 2 ** 30] = max[k < 2 ** 32](pad(x[i * 4294967296 - k], 0) * k)
