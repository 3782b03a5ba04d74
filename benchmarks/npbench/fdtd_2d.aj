# Maxwell's equations on a staggered grid.
inout ex, ey, hz: f64[NX, NY]
in _fict_: f64[TMAX]

for t < TMAX {
  ey[0, j] = _fict_[t]
  ey[1 <= i < NX, j] -= 0.5 * (hz[i, j] - hz[i - 1, j])
  ex[i, 1 <= j < NY] -= 0.5 * (hz[i, j] - hz[i, j - 1])
  hz[i < NX - 1, j < NY - 1] -= 0.7 * (ex[i, j + 1] - ex[i, j] + ey[i + 1, j] - ey[i, j])
}
