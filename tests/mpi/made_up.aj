# Ten classes of noisy images, in each of which one pixel is bright.
out train_images: u8[4000, 16]
out train_labels: u8[4000]
out test_images:  u8[200, 16]
out test_labels:  u8[200]

train_labels[n]    = n % 10
train_images[n, i] = u8(100 * uniform(1, n * 16 + i)) + 150 * (i == n % 10)
test_labels[n]     = n % 10
test_images[n, i]  = u8(100 * uniform(2, n * 16 + i)) + 150 * (i == n % 10)
