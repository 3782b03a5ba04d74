# The same from radius zero, with every point tested against every ring, as the original does.
size npt = 1000
in data, radius: f64[N]
out means

high = max[n](radius[n])
inside[r < npt, n] = high * r / npt <= radius[n] and radius[n] < high * (r + 1) / npt
means[r] = sum[n](where(inside[r, n], data[n], 0)) / sum[n](inside[r, n])
