# Horizontal diffusion with limited fluxes, from a weather model.
in in_field: f64[I + 4, J + 4, K]
in coeff: f64[I, J, K]
inout out_field: f64[I, J, K]

def limited(flux, slope) = where(flux * slope > 0, 0, flux)

lap[i < I + 2, j < J + 2, k] = 4 * in_field[i + 1, j + 1, k] - (
  in_field[i + 2, j + 1, k] + in_field[i, j + 1, k] + in_field[i + 1, j + 2, k] + in_field[i + 1, j, k])
flux_i[i < I + 1, j < J, k] = limited(
  lap[i + 1, j + 1, k] - lap[i, j + 1, k], in_field[i + 2, j + 2, k] - in_field[i + 1, j + 2, k])
flux_j[i < I, j < J + 1, k] = limited(
  lap[i + 1, j + 1, k] - lap[i + 1, j, k], in_field[i + 2, j + 2, k] - in_field[i + 2, j + 1, k])
out_field[i < I, j < J, k] = in_field[i + 2, j + 2, k] - coeff[i, j, k] * (
  flux_i[i + 1, j, k] - flux_i[i, j, k] + flux_j[i, j + 1, k] - flux_j[i, j, k])
