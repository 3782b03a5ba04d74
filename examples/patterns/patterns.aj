# The Gray-Scott equations: two chemicals spread and react on a grid whose edges are joined, and grow a pattern.
#
#     python examples/patterns/draw.py patterns.ppm

size N = 256
in steps: i64 = 10000
in feed: f32 = 0.0545
in kill: f32 = 0.062
out picture: u8[N, N, 3]

def laplacian(x) -> y {
  y[i, j] = x[(i - 1) % N, j] + x[(i + 1) % N, j] + x[i, (j - 1) % N] + x[i, (j + 1) % N] - 4 * x[i, j]
}

# One square in forty starts with some of the second chemical.
seeded[i < N, j < N] = uniform(1, i // 8 * N + j // 8) < 1 / 40
u[i, j] = where(seeded[i, j], 0.5, 1.0)
v[i, j] = where(seeded[i, j], 0.25, 0.0)

for step < steps {
  u_spread = laplacian(u)
  v_spread = laplacian(v)
  reaction[i, j] = u[i, j] * v[i, j] ** 2
  u[i, j] += 0.2 * u_spread[i, j] - reaction[i, j] + feed * (1 - u[i, j])
  v[i, j] += 0.1 * v_spread[i, j] + reaction[i, j] - (feed + kill) * v[i, j]
}

# From dark blue, where there is none of it, to pale yellow.
shade[i, j] = min(v[i, j] / 0.4, 1)
picture[i, j, 0] = 20 + 235 * shade[i, j]
picture[i, j, 1] = 30 + 210 * shade[i, j]
picture[i, j, 2] = 80 + 90 * shade[i, j]
