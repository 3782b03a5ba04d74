out y
t[i < 2 ** 20, j < 2 ** 20] = sum[k < 9](sin(i * k + j))
t[i, i] = 0
y[i] = min[j](t[i, j]) + max[j](t[j, i])
