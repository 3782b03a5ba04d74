in A_row: u32[M + 1]
in A_col, A_val, x
out y: f64[M]

y[i] = sum[A_row[i] <= p < A_row[i + 1]](A_val[p] * x[A_col[p]])
