# Leapfrog steps of gravitating bodies, and their energies after each.
size Nt = 40
in mass: f64[N, 1]
inout pos, vel: f64[N, 3]
in dt, G, softening: f64
out kinetic, potential: f64[Nt + 1]

def pull(pos, mass, G, softening) -> a {
  squared[i, j] = softening ** 2 + sum[d]((pos[j, d] - pos[i, d]) ** 2)
  weight[i, j] = G * mass[j, 0] / (squared[i, j] * sqrt(squared[i, j]))
  a[i, d] = sum[j](weight[i, j] * (pos[j, d] - pos[i, d]))
}
def energies(pos, vel, mass, G) -> moving, bound {
  moving = sum[i, d](mass[i, 0] * vel[i, d] ** 2) / 2
  bound = -G * sum[i, j < i](mass[i, 0] * mass[j, 0] / sqrt(sum[d]((pos[j, d] - pos[i, d]) ** 2)))
}

vel[i, d] -= sum[j](mass[j, 0] * vel[j, d]) / sum[j](mass[j, 0])
acc = pull(pos, mass, G, softening)
kinetic[0], potential[0] = energies(pos, vel, mass, G)
for step < Nt {
  vel[i, d] += acc[i, d] * dt / 2
  pos[i, d] += vel[i, d] * dt
  acc = pull(pos, mass, G, softening)
  vel[i, d] += acc[i, d] * dt / 2
  kinetic[step + 1], potential[step + 1] = energies(pos, vel, mass, G)
}
