# A bottleneck block of ResNet-50.
in input: f32[N, H, W, C1]
in conv1: f32[1, 1, C1, C2]
in conv2, conv3
out y
tmp padded: f32[N, H + 2, W + 2, C2]

def convolve(x: f32[Images, Rows, Columns, In], w: f32[K, K, In, Out]) -> y {
  y[n, i < Rows - K + 1, j < Columns - K + 1, o] = sum[r, s, c](x[n, i + r, j + s, c] * w[r, s, c, o])
}
def normalize(x) -> y {
  centred[n, i, j, c] = x[n, i, j, c] - mean[k](x[k, i, j, c])
  y[n, i, j, c] = centred[n, i, j, c] * rsqrt(sqrt(mean[k](centred[k, i, j, c] ** 2)) + 1e-5)
}
def activate(x) -> y {
  z = normalize(x)
  y[n, i, j, c] = relu(z[n, i, j, c])
}

a = convolve(input, conv1)
padded[n, i + 1, j + 1, c] = a[n, i, j, c]
b = activate(padded)
c = convolve(b, conv2)
d = activate(c)
e = convolve(d, conv3)
f = normalize(e)
y[n, i, j, c] = relu(f[n, i, j, c] + input[n, i, j, c])
