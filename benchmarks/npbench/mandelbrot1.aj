# Each point's last value, and the round in which it left the horizon.
size XN = 125
size YN = 125
in xmin, xmax, ymin, ymax, horizon: f64
in maxiter: i64
out z: c128[YN, XN]
out rounds: i64[YN, XN]

c[y < YN, x < XN] = complex(xmin + x * ((xmax - xmin) / (XN - 1)), ymin + y * ((ymax - ymin) / (YN - 1)))
for n < maxiter {
  inside[y, x] = abs(z[y, x]) < horizon
  rounds[y, x] = where(inside[y, x], n, rounds[y, x])
  z[y, x] = where(inside[y, x], z[y, x] ** 2 + c[y, x], z[y, x])
}
rounds[y, x] = where(rounds[y, x] == maxiter - 1, 0, rounds[y, x])
