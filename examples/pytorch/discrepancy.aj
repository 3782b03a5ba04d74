# The squared maximum mean discrepancy between two sets of points, which is zero only if they are spread alike.
in made: f32[N, D]
in real: f32[M, D]
out loss

def kernel(square) = exp(-square / 2) + exp(-8 * square)

def likeness(p, q) -> total {
  total = mean[i, j](kernel(sum[d]((p[i, d] - q[j, d]) ** 2)))
}

among_made = likeness(made, made)
among_real = likeness(real, real)
between = likeness(made, real)
loss = among_made + among_real - 2 * between
