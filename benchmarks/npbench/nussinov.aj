# The most base pairs that each stretch of RNA can form.
in seq: i32[N]
out table: i32[N, N]

for i < N - 1 reversed {
  for i < j < N {
    paired = table[i + 1, j - 1] + (i < j - 1 and seq[i] + seq[j] == 3)
    table[i, j] = max(paired, max[i <= k < j](table[i, k] + table[k + 1, j]))
  }
}
