in μ: i32[G]
out größe, best
größe[i] = u64(clamp(μ[i] // 3 % -7, -2, 2 ** 5)) + u64(sum[j < i + 1](μ[j]))
best = argmax[i](μ[i] > 0 and not any[j](μ[j] == i))
