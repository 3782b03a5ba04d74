# The same mathematics as covariance, which NPBench times against another NumPy spelling.
in data: f64[N, M]
out cov

z[n, j] = data[n, j] - mean[k](data[k, j])
cov[i, j] = sum[n](z[n, i] * z[n, j]) / (N - 1)
