in x: f32[99]
out y
y[i < 99] = sum[r < 9](exp(pad(x[i + r * -9223372036854775808], 0)))
