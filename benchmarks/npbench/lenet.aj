# LeNet-5: two convolutions with pooling, and three dense layers.
in input, conv1, conv1bias, conv2, conv2bias, fc1w, fc1b, fc2w, fc2b, fc3w, fc3b
out scores

def convolve_and_pool(x: f32[Images, Rows, Columns, In], w: f32[K, K, In, Out], bias) -> y {
  z[n, i < Rows - K + 1, j < Columns - K + 1, o] = relu(bias[o] + sum[r, s, c](x[n, i + r, j + s, c] * w[r, s, c, o]))
  y[n, i < (Rows - K + 1) // 2, j < (Columns - K + 1) // 2, o] = max[r < 2, s < 2](z[n, 2 * i + r, 2 * j + s, o])
}
def flatten(x: f32[Images, Rows, Columns, In]) -> y {
  tmp y: f32[Images, Rows * Columns * In]
  y[n, (i * Columns + j) * In + c] = x[n, i, j, c]
}

a = convolve_and_pool(input, conv1, conv1bias)
b = convolve_and_pool(a, conv2, conv2bias)
flat = flatten(b)
c[n, o] = relu(fc1b[o] + sum[i](flat[n, i] * fc1w[i, o]))
d[n, o] = relu(fc2b[o] + sum[i](c[n, i] * fc2w[i, o]))
scores[n, o] = fc3b[o] + sum[i](d[n, i] * fc3w[i, o])
