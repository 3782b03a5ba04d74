in x: f32[M, N]; in k: i64
out all, top, median, smooth
all[i, r] = sort[j](x[i, j])[r]
top[i, r < 3] = argsort[j](-x[i, j])[r]
median[j] = sort[i](x[i, j])[k]
smooth[i, j < N] = sort[-1 <= w < 2](pad(x[i, j + w], 0))[1]
