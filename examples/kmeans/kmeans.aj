# k-means, until no point changes its cluster.
#
#     scripts/run examples/kmeans/kmeans.aj points=examples/kmeans/points.csv K=3

size K = 8
in points: f32[N, D]
out centers: f32[K, D]
out cluster: i64[N]
out rounds: i32
tmp total: f32[K, D]
tmp count: i32[K]

# Each center starts at the point that is farthest from those before it.
gap[n < N] = inf
for k < K {
  centers[k, d] = points[argmax[n](gap[n]), d]
  gap[n] min= sum[d]((points[n, d] - centers[k, d]) ** 2)
}

cluster[n] = -1
changed = true
while changed and rounds < 1000 {
  nearest[n] = argmin[k](sum[d]((points[n, d] - centers[k, d]) ** 2))
  changed    = any[n](nearest[n] != cluster[n])
  cluster[n] = nearest[n]

  total[k, d] = 0
  count[k]    = 0
  total[nearest[n], d] += points[n, d]
  count[nearest[n]]    += 1
  centers[k, d] = where(count[k] > 0, total[k, d] / f32(count[k]), centers[k, d])
  rounds += 1
}
