in q, k, v: f32[D, A]
out o
s[i, j] = where(j <= i, sum[d](q[i, d] * k[j, d]), -inf)
m[i] = max[j](s[i, j])
e[i, j] = exp(s[i, j] - m[i])
o[i, d] = sum[j](e[i, j] * v[j, d]) / sum[j](e[i, j])
