# The self-energy of electrons from their scattering on phonons: products of small complex matrices.
in neigh_idx
in dH, G, D
inout Sigma

left[k, e, a, b, i, x, y] = sum[z](G[k, e, neigh_idx[a, b], x, z] * dH[a, b, i, z, y])
right[w, a, b, i, x, y] = sum[q, j](dH[a, b, j, x, y] * D[q, w, a, b, i, j])
Sigma[k, e, a, x, y] += sum[w, b, i, z](where(w <= e, left[k, e - w, a, b, i, x, z] * right[w, a, b, i, z, y], 0))
