in row: i32[R + 1]; in column: i64[P]; in value: f32[P]; in x: f32[N]
index length < N + 1
out y: f32[R]; out z, s: f32[N]
y[r] = sum[row[r] <= p < row[r + 1]](value[p] * x[column[p]])
z[1 <= i < length] = argmax[i - 1 <= j < i + 2](pad(x[j], 0))
s[i] = sum[j < i + 1](x[j]) / max[i <= j < N](x[j])
