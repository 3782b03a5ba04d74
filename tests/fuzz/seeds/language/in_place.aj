inout a: f32[C, C]
tmp t: f8e5m2[C]
a[i, j] = a[j, i]
a[i, i] = 1e-3
t[i] = uniform(7, i)
a[i, j] *= t[i]
