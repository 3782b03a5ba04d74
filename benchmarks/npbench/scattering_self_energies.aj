# The self-energy of electrons from their scattering on phonons: products of small complex matrices.
in neigh_idx
in dH, G, D
inout Sigma

def product_re(ar, ai, br, bi) = ar * br - ai * bi
def product_im(ar, ai, br, bi) = ar * bi + ai * br
def product(part, ar, ai, br, bi) = where(part == 0, product_re(ar, ai, br, bi), product_im(ar, ai, br, bi))

left[k, e, a, b, i, x, y, part < 2] = sum[z](product(
  part, G[k, e, neigh_idx[a, b], x, z, 0], G[k, e, neigh_idx[a, b], x, z, 1], dH[a, b, i, z, y, 0], dH[a, b, i, z, y, 1]))
right[w, a, b, i, x, y, part < 2] = sum[q, j](product(
  part, dH[a, b, j, x, y, 0], dH[a, b, j, x, y, 1], D[q, w, a, b, i, j, 0], D[q, w, a, b, i, j, 1]))
Sigma[k, e, a, x, y, part] += sum[w, b, i, z](where(w <= e, product(
  part, left[k, e - w, a, b, i, x, z, 0], left[k, e - w, a, b, i, x, z, 1],
  right[w, a, b, i, z, y, 0], right[w, a, b, i, z, y, 1]), 0))
