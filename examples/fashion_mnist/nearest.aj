# Gives each test image the label of the training image nearest to it.
in  train_images: u8[M, D]
in  train_labels: u8[M]
in  test_images:  u8[N, D]
in  test_labels:  u8[N]
out predicted, correct

# All N x M distances would take 2.4 GB. Only a tile of them ever exists.
distance[i, j] = sum[d]((f32(test_images[i, d]) - f32(train_images[j, d])) ** 2)
nearest[i]     = argmin[j](distance[i, j])
predicted[i]   = train_labels[nearest[i]]
correct        = sum[i](predicted[i] == test_labels[i])
