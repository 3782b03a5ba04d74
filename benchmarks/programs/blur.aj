# A separable 3x3 box blur.
size H = 3000; size W = 4000
in x: f32[H, W]
out y: f32[H - 2, W - 2]

t[i, j < W - 2] = (x[i, j] + x[i, j + 1] + x[i, j + 2]) / 3
y[i, j] = (t[i, j] + t[i + 1, j] + t[i + 2, j]) / 3
