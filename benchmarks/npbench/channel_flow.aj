# The Navier-Stokes equations in a channel whose ends are joined, until the flow is steady.
inout u, v, p: f64[ny, nx]
in nit: i64
in dt, dx, dy, rho, nu, F: f64
out steps: i64
tmp b: f64[ny, nx]

def east(x) = (x + 1) % nx
def west(x) = (x - 1) % nx
def source(ux, uy, vx, vy, dt) = (ux + vy) / dt - ux ** 2 - 2 * uy * vx - vy ** 2
def advance(w, u, v, dt, dx, dy, nu) -> next {
  next[y < ny - 2, x] = (w[y + 1, x]
    - u[y + 1, x] * (dt / dx) * (w[y + 1, x] - w[y + 1, west(x)])
    - v[y + 1, x] * (dt / dy) * (w[y + 1, x] - w[y, x])
    + nu * dt / dx ** 2 * (w[y + 1, east(x)] - 2 * w[y + 1, x] + w[y + 1, west(x)])
    + nu * dt / dy ** 2 * (w[y + 2, x] - 2 * w[y + 1, x] + w[y, x]))
}

change = 1.0
while change > 0.001 {
  before = sum[y, x](u[y, x])
  b[1 <= y < ny - 1, x] = rho * source(
    (u[y, east(x)] - u[y, west(x)]) / (2 * dx), (u[y + 1, x] - u[y - 1, x]) / (2 * dy),
    (v[y, east(x)] - v[y, west(x)]) / (2 * dx), (v[y + 1, x] - v[y - 1, x]) / (2 * dy), dt)
  for sweep < nit {
    p[1 <= y < ny - 1, x] = ((p[y, east(x)] + p[y, west(x)]) * dy ** 2 + (p[y + 1, x] + p[y - 1, x]) * dx ** 2
      - (dx * dy) ** 2 * b[y, x]) / (2 * (dx ** 2 + dy ** 2))
    p[ny - 1, x] = p[ny - 2, x]
    p[0, x] = p[1, x]
  }
  moved_u = advance(u, u, v, dt, dx, dy, nu)
  moved_v = advance(v, u, v, dt, dx, dy, nu)
  u[1 <= y < ny - 1, x] = moved_u[y - 1, x] - dt / (2 * rho * dx) * (p[y, east(x)] - p[y, west(x)]) + F * dt
  v[1 <= y < ny - 1, x] = moved_v[y - 1, x] - dt / (2 * rho * dy) * (p[y + 1, x] - p[y - 1, x])
  u[0, x] = 0; u[ny - 1, x] = 0
  v[0, x] = 0; v[ny - 1, x] = 0
  after = sum[y, x](u[y, x])
  change = (after - before) / after
  steps += 1
}
