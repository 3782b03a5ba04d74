in x: f32[N]; in w: f16[L, N, N]; out h, total
def leaky(v) = max(v, v / 4)
def layer(x, w: f32[A, B], by) -> y, s {
  tmp t: f32[A]
  t[o] += sum[i](w[o, i] * x[i])
  y[o] = leaky(t[o]) * by
  s = sum[o](y[o])
}
h[i] = x[i]
for k < L { h, total = layer(h, w[k], 1 / max[i](x[i])) }
