# The Yule-Walker equations, by Durbin's recursion.
in r: f64[N]
out y: f64[N]

alpha = -r[0]
beta = 1.0
y[0] = alpha
for 1 <= k < N {
  beta *= 1 - alpha ** 2
  alpha = -(r[k] + sum[i < k](r[k - 1 - i] * y[i])) / beta
  y[i < k] += alpha * y[k - 1 - i]
  y[k] = alpha
}
