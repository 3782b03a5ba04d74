# A contraction of two tensors whose axes are interleaved.
size A = 32; size E = 24; size B = 32; size F = 24; size D = 32; size C = 32
in p: f32[A, E, B, F]
in q: f32[D, F, C, E]
out y

y[a, b, c, d] = sum[e, f](p[a, e, b, f] * q[d, f, c, e])
