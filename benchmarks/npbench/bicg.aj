in A, p, r
out s, q

s[j] = sum[i](r[i] * A[i, j])
q[i] = sum[j](A[i, j] * p[j])
