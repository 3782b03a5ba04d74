in L: f64[N, N]
in b
inout x

for i < N { x[i] = (b[i] - sum[k < i](L[i, k] * x[k])) / L[i, i] }
