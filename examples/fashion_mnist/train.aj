# A 784-256-10 network, trained by replicas that each take one part of every batch.
in train_images: u8[M, D]
in train_labels: u8[M]
in test_images:  u8[N, D]
in test_labels:  u8[N]
in order: i32[M]                # This epoch's shuffle.
in rate: f32 = 0.05
in momentum: f32 = 0.9

size H = 256
size C = 10
size P = 2                      # The parts of a batch: one for each replica.
size B = 100                    # The examples in a part.
index part < M // B

out w1, v1, g1: f32[D, H]       # Weights, velocity and gradient.
out b1, vb1, gb1: f32[H]
out w2, v2, g2: f32[H, C]
out b2, vb2, gb2: f32[C]
out loss: f32
out correct

routine initialize {
  w1[i, h] = (2 * uniform(1, i * H + h) - 1) / sqrt(D)
  b1[h]    = (2 * uniform(2, h) - 1) / sqrt(D)
  w2[h, c] = (2 * uniform(3, h * C + c) - 1) / sqrt(H)
  b2[c]    = (2 * uniform(4, c) - 1) / sqrt(H)
  v1[i, h] = 0; vb1[h] = 0; v2[h, c] = 0; vb2[c] = 0
}

routine gradient {
  x[n < B, i]    = train_images[order[part * B + n], i] / 255
  label[n < B]   = train_labels[order[part * B + n]]
  hidden[n, h]   = relu(sum[i](x[n, i] * w1[i, h]) + b1[h])
  score[n, c]    = sum[h](hidden[n, h] * w2[h, c]) + b2[c]
  loss           = mean[n](logsumexp[c](score[n, c]) - score[n, label[n]])

  g1[i, h] = grad(loss, w1[i, h]) / P;  gb1[h] = grad(loss, b1[h]) / P
  g2[h, c] = grad(loss, w2[h, c]) / P;  gb2[c] = grad(loss, b2[c]) / P
}

# Each adds the other replica's gradient to its own. The sum is the same either way round, so the replicas stay equal.
routine add_g1  { g1[i, h] += merged(g1[i, h]) }
routine add_gb1 { gb1[h]   += merged(gb1[h]) }
routine add_g2  { g2[h, c] += merged(g2[h, c]) }
routine add_gb2 { gb2[c]   += merged(gb2[c]) }

routine update {
  v1[i, h] = momentum * v1[i, h] + g1[i, h];  w1[i, h] -= rate * v1[i, h]
  vb1[h]   = momentum * vb1[h] + gb1[h];      b1[h]    -= rate * vb1[h]
  v2[h, c] = momentum * v2[h, c] + g2[h, c];  w2[h, c] -= rate * v2[h, c]
  vb2[c]   = momentum * vb2[c] + gb2[c];      b2[c]    -= rate * vb2[c]
}

routine evaluate {
  hidden[n, h] = relu(sum[i](test_images[n, i] / 255 * w1[i, h]) + b1[h])
  guess[n]     = argmax[c](sum[h](hidden[n, h] * w2[h, c]) + b2[c])
  correct      = sum[n](guess[n] == test_labels[n])
}
