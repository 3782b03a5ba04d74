# A 3x3 convolution with its activation, channels last.
size N = 8; size H = 58; size W = 58; size C = 64; size O = 64
in x: f32[N, H, W, C]
in w: f32[3, 3, C, O]
out y: f32[N, H - 2, W - 2, O]

y[n, i, j, o] = relu(sum[r, s, c](x[n, i + r, j + s, c] * w[r, s, c, o]))
