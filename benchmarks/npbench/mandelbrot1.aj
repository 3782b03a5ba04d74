# Each point's last value, and the round in which it left the horizon.
size XN = 125
size YN = 125
in xmin, xmax, ymin, ymax, horizon: f64
in maxiter: i64
out z: f64[YN, XN, 2]
out rounds: i64[YN, XN]
tmp re, im: f64[YN, XN]

across[x < XN] = xmin + x * ((xmax - xmin) / (XN - 1))
down[y < YN] = ymin + y * ((ymax - ymin) / (YN - 1))
for n < maxiter {
  inside[y, x] = re[y, x] ** 2 + im[y, x] ** 2 < horizon ** 2
  rounds[y, x] = where(inside[y, x], n, rounds[y, x])
  next[y, x] = re[y, x] ** 2 - im[y, x] ** 2 + across[x]
  im[y, x] = where(inside[y, x], 2 * re[y, x] * im[y, x] + down[y], im[y, x])
  re[y, x] = where(inside[y, x], next[y, x], re[y, x])
}
rounds[y, x] = where(rounds[y, x] == maxiter - 1, 0, rounds[y, x])
z[y, x, part] = where(part == 0, re[y, x], im[y, x])
