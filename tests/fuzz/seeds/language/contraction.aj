in a: f32[D, E]
in b: f32[E, A]
in c: f32[A]
out y
y[i] = relu(sum[j, k](a[i, j] * b[j, k] * c[k]))
