# The mean of the data in each of `npt` equal rings, from the least radius to the greatest.
size npt = 1000
in data, radius: f64[N]
out means
tmp total, count: f64[npt]

low = min[n](radius[n])
high = max[n](radius[n])
ring[n] = clamp(i64((radius[n] - low) * (npt / (high - low))), 0, npt - 1)
total[ring[n]] += data[n]
count[ring[n]] += 1
means[r] = total[r] / count[r]
