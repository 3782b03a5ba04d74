# A matrix plus its transpose.
size N = 4096
in x: f32[N, N]
out y

y[i, j] = x[i, j] + x[j, i]
