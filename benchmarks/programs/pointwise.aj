# A formula of several math functions.
size N = 4000000
in a, b, c: f32[N]
out y

y[i] = exp(-a[i] * b[i]) * log(1 + c[i]) + sqrt(a[i]) * tanh(b[i] - c[i])
