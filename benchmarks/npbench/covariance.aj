in data: f64[N, M]
out cov

z[n, j] = data[n, j] - mean[k](data[k, j])
cov[i, j] = sum[n](z[n, i] * z[n, j]) / (N - 1)
