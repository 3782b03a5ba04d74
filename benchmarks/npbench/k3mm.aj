in A, B, C, D
out y

y[i, l] = sum[k, j, m](A[i, k] * B[k, j] * C[j, m] * D[m, l])
