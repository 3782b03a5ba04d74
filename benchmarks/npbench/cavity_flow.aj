# The Navier-Stokes equations in a box with a moving lid.
inout u, v, p: f64[ny, nx]
in nt, nit: i64
in dt, dx, dy, rho, nu: f64
tmp b: f64[ny, nx]

def advance(w, u, v, dt, dx, dy, nu) -> next {
  next[y < ny - 2, x < nx - 2] = (w[y + 1, x + 1]
    - u[y + 1, x + 1] * (dt / dx) * (w[y + 1, x + 1] - w[y + 1, x])
    - v[y + 1, x + 1] * (dt / dy) * (w[y + 1, x + 1] - w[y, x + 1])
    + nu * dt / dx ** 2 * (w[y + 1, x + 2] - 2 * w[y + 1, x + 1] + w[y + 1, x])
    + nu * dt / dy ** 2 * (w[y + 2, x + 1] - 2 * w[y + 1, x + 1] + w[y, x + 1]))
}
def source(ux, uy, vx, vy, dt) = (ux + vy) / dt - ux ** 2 - 2 * uy * vx - vy ** 2

for step < nt {
  b[1 <= y < ny - 1, 1 <= x < nx - 1] = rho * source(
    (u[y, x + 1] - u[y, x - 1]) / (2 * dx), (u[y + 1, x] - u[y - 1, x]) / (2 * dy),
    (v[y, x + 1] - v[y, x - 1]) / (2 * dx), (v[y + 1, x] - v[y - 1, x]) / (2 * dy), dt)
  for sweep < nit {
    p[1 <= y < ny - 1, 1 <= x < nx - 1] = ((p[y, x + 1] + p[y, x - 1]) * dy ** 2 + (p[y + 1, x] + p[y - 1, x]) * dx ** 2
      - (dx * dy) ** 2 * b[y, x]) / (2 * (dx ** 2 + dy ** 2))
    p[y, nx - 1] = p[y, nx - 2]
    p[0, x] = p[1, x]
    p[y, 0] = p[y, 1]
    p[ny - 1, x] = 0
  }
  moved_u = advance(u, u, v, dt, dx, dy, nu)
  moved_v = advance(v, u, v, dt, dx, dy, nu)
  u[1 <= y < ny - 1, 1 <= x < nx - 1] = moved_u[y - 1, x - 1] - dt / (2 * rho * dx) * (p[y, x + 1] - p[y, x - 1])
  v[1 <= y < ny - 1, 1 <= x < nx - 1] = moved_v[y - 1, x - 1] - dt / (2 * rho * dy) * (p[y + 1, x] - p[y - 1, x])
  u[0, x] = 0; u[y, 0] = 0; u[y, nx - 1] = 0; u[ny - 1, x] = 1
  v[0, x] = 0; v[y, 0] = 0; v[y, nx - 1] = 0; v[ny - 1, x] = 0
}
