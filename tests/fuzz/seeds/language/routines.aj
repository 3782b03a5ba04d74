inout w: f64[M]
in g: f64[M]
out loss
routine train {
  w[i] -= 0.5 * g[i]
  loss = mean[i](w[i] ** 2)
}
routine share { w[i] += merged(w[i]) }
