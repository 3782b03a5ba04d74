# Likewise, but a point that never leaves gives zeros.
size XN = 200
size YN = 200
in xmin, xmax, ymin, ymax, horizon: f64
in maxiter: i64
out z: f64[YN, XN, 2]
out rounds: i64[YN, XN]
tmp re, im: f64[YN, XN]

across[x < XN] = xmin + x * ((xmax - xmin) / (XN - 1))
down[y < YN] = ymin + y * ((ymax - ymin) / (YN - 1))
for n < maxiter {
  next[y, x] = re[y, x] ** 2 - im[y, x] ** 2 + across[x]
  im[y, x] = where(rounds[y, x] == 0, 2 * re[y, x] * im[y, x] + down[y], im[y, x])
  re[y, x] = where(rounds[y, x] == 0, next[y, x], re[y, x])
  rounds[y, x] = where(rounds[y, x] == 0 and re[y, x] ** 2 + im[y, x] ** 2 > horizon ** 2, n + 1, rounds[y, x])
}
z[y, x, part] = where(rounds[y, x] == 0, 0, where(part == 0, re[y, x], im[y, x]))
