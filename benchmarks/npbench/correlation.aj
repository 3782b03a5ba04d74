in data: f64[N, M]
out corr

centre[j] = mean[n](data[n, j])
spread[j] = sqrt(mean[n]((data[n, j] - centre[j]) ** 2))
z[n, j] = (data[n, j] - centre[j]) / (sqrt(N) * where(spread[j] <= 0.1, 1, spread[j]))
corr[i, j] = sum[n](z[n, i] * z[n, j])
corr[i, i] = 1
