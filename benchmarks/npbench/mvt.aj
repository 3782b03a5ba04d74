inout x1, x2
in y_1, y_2, A

x1[i] += sum[j](A[i, j] * y_1[j])
x2[j] += sum[i](y_2[i] * A[i, j])
