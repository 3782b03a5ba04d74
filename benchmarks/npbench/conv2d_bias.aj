in input: f32[N, H, W, C_in]
in weights: f32[K, K, C_in, C_out]
in bias
out y

y[n, i < H - K + 1, j < W - K + 1, o] = bias[o] + sum[r, s, c](input[n, i + r, j + s, c] * weights[r, s, c, o])
