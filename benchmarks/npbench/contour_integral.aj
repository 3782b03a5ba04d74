# For each point z of a contour, solves T(z) X = Y by elimination, and adds up X and z X.
in Ham: f64[Slabs, NR, NR, 2]
in int_pts: f64[Points, 2]
in Y: f64[NR, NM, 2]
out P0, P1: f64[NR, NM, 2]
tmp re, im: f64[NR, NR + NM]  # T, and Y beside it

for point < Points {
  zr = int_pts[point, 0]
  zi = int_pts[point, 1]
  power[n < Slabs] = (Slabs - 1) / 2 - n
  wr[n] = (zr ** 2 + zi ** 2) ** (power[n] / 2) * cos(power[n] * atan2(zi, zr))
  wi[n] = (zr ** 2 + zi ** 2) ** (power[n] / 2) * sin(power[n] * atan2(zi, zr))
  re[i, j < NR] = sum[n](wr[n] * Ham[n, i, j, 0] - wi[n] * Ham[n, i, j, 1])
  im[i, j < NR] = sum[n](wr[n] * Ham[n, i, j, 1] + wi[n] * Ham[n, i, j, 0])
  re[i, NR + m] = Y[i, m, 0]
  im[i, NR + m] = Y[i, m, 1]

  for k < NR {
    best = argmax[k <= i < NR](abs(re[i, k]) + abs(im[i, k]))
    norm = re[best, k] ** 2 + im[best, k] ** 2
    row_re[j] = (re[best, j] * re[best, k] + im[best, j] * im[best, k]) / norm
    row_im[j] = (im[best, j] * re[best, k] - re[best, j] * im[best, k]) / norm
    re[best, j] = re[k, j]; re[k, j] = row_re[j]
    im[best, j] = im[k, j]; im[k, j] = row_im[j]
    re[k < i < NR, k < j < NR + NM] -= re[i, k] * row_re[j] - im[i, k] * row_im[j]
    im[k < i < NR, k < j < NR + NM] -= re[i, k] * row_im[j] + im[i, k] * row_re[j]
  }
  for k < NR reversed {
    re[k, NR <= j < NR + NM] -= sum[k < i < NR](re[k, i] * re[i, j] - im[k, i] * im[i, j])
    im[k, NR <= j < NR + NM] -= sum[k < i < NR](re[k, i] * im[i, j] + im[k, i] * re[i, j])
  }

  side = where(zr ** 2 + zi ** 2 < 1, -1.0, 1.0)
  P0[i, m, 0] += side * re[i, NR + m]
  P0[i, m, 1] += side * im[i, NR + m]
  P1[i, m, 0] += side * (zr * re[i, NR + m] - zi * im[i, NR + m])
  P1[i, m, 1] += side * (zr * im[i, NR + m] + zi * re[i, NR + m])
}
