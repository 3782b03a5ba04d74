# For each point z of a contour, solves T(z) X = Y by elimination, and adds up X and z X.
in Ham: c128[Slabs, NR, NR]
in int_pts: c128[Points]
in Y: c128[NR, NM]
out P0, P1: c128[NR, NM]
tmp t: c128[NR, NR + NM]  # T, and Y beside it

for point < Points {
  z = int_pts[point]
  t[i, j < NR] = sum[n](z ** ((Slabs - 1) / 2 - n) * Ham[n, i, j])
  t[i, NR + m] = Y[i, m]

  for k < NR {
    best = argmax[k <= i < NR](abs(t[i, k]))
    row[j] = t[best, j] / t[best, k]
    t[best, j] = t[k, j]
    t[k, j] = row[j]
    t[k < i < NR, k < j < NR + NM] -= t[i, k] * row[j]
  }
  for k < NR reversed { t[k, NR <= j < NR + NM] -= sum[k < i < NR](t[k, i] * t[i, j]) }

  side = where(abs(z) < 1, -1.0, 1.0)
  P0[i, m] += side * t[i, NR + m]
  P1[i, m] += side * z * t[i, NR + m]
}
