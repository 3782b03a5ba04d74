in x
out y

e[n, h, i, j] = exp(x[n, h, i, j] - max[k](x[n, h, i, k]))
y[n, h, i, j] = e[n, h, i, j] / sum[k](e[n, h, i, k])
