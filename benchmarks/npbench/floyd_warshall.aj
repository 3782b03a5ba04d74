inout path: i32[N, N]

for k < N { path[i, j] min= path[i, k] + path[k, j] }
