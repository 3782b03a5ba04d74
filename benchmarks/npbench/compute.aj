in array_1, array_2
in a, b, c: i64
out y

y[i, j] = clamp(array_1[i, j], 2, 10) * a + array_2[i, j] * b + c
