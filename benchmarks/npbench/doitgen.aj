inout A
in C4

A[r, q, p] = sum[s](A[r, q, s] * C4[s, p])
