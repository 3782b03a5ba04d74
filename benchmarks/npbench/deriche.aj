# Deriche's edge filter: a recursive filter each way along the rows, and then along the columns.
in imgIn: f64[W, H]
in alpha: f64
out imgOut

def smooth(x: f64[T, C], alpha) -> y {
  tmp forth, back: f64[T, C]
  e = exp(-alpha)
  k = (1 - e) ** 2 / (1 + alpha * e - exp(2 * alpha))
  b = 2 ** -alpha
  for t < T {
    forth[t, c] = (k * x[t, c] + k * e * (alpha - 1) * pad(x[t - 1, c], 0)
      + b * pad(forth[t - 1, c], 0) - e ** 2 * pad(forth[t - 2, c], 0))
  }
  for t < T reversed {
    back[t, c] = (k * e * (alpha + 1) * pad(x[t + 1, c], 0) - k * e ** 2 * pad(x[t + 2, c], 0)
      + b * pad(back[t + 1, c], 0) - e ** 2 * pad(back[t + 2, c], 0))
  }
  y[c, t] = forth[t, c] + back[t, c]
}

turned[j, i] = imgIn[i, j]
half = smooth(turned, alpha)
whole = smooth(half, alpha)
imgOut[i, j] = whole[j, i]
