in a, b: f32[D, H]
out same
same = max[i, h](abs(a[i, h] - b[i, h])) < 1e-3
