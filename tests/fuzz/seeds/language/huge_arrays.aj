in x: u8[2147483647, 65536]
out y, z
y[j] = sum[i](x[i, j])
z[j, i] = x[i, j]
