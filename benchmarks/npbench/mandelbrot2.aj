# Likewise, but a point that never leaves gives zeros.
size XN = 200
size YN = 200
in xmin, xmax, ymin, ymax, horizon: f64
in maxiter: i64
out z: c128[YN, XN]
out rounds: i64[YN, XN]

c[y < YN, x < XN] = complex(xmin + x * ((xmax - xmin) / (XN - 1)), ymin + y * ((ymax - ymin) / (YN - 1)))
for n < maxiter {
  z[y, x] = where(rounds[y, x] == 0, z[y, x] ** 2 + c[y, x], z[y, x])
  rounds[y, x] = where(rounds[y, x] == 0 and abs(z[y, x]) > horizon, n + 1, rounds[y, x])
}
z[y, x] = where(rounds[y, x] == 0, 0, z[y, x])
