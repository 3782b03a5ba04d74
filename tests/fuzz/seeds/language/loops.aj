inout a: f64[N, N]; inout x: f64[N]; out steps: i32
for k < N {
  a[k < i < N, k] /= a[k, k]
  a[k < i < N, k < j < N] -= a[i, k] * a[k, j]
}
for i < N reversed { x[i] = (x[i] - sum[i < k < N](a[i, k] * x[k])) / a[i, i] }
while any[i](x[i] > 1) and steps < 9 {
  if steps % 2 == 0 { x[1 <= i < N - 1] = x[i - 1] - x[i + 1] } else if x[steps] { x[i] /= 2 }
  steps += 1
}
