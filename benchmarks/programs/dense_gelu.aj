# A dense layer with its bias and activation.
size N = 512; size I = 768; size O = 3072
in x: f32[N, I]
in w: f32[I, O]
in b: f32[O]
out y

h[n, o] = sum[i](x[n, i] * w[i, o]) + b[o]
y[n, o] = 0.5 * h[n, o] * (1 + tanh(0.7978845608 * (h[n, o] + 0.044715 * h[n, o] ** 3)))
