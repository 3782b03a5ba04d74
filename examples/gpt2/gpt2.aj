# GPT-2, with a key-value cache. To read T more tokens of the text, run embed, and then attend and feed_forward for each
# layer. To add a token to the text, go on to predict and choose.
#
# The sizes are V words in the vocabulary, P positions in the context, L layers, C channels, H heads and F hidden units.

size T = 1
size H = 12
size D = C // H
in epsilon: f32 = 1e-5

# The weights, with the layers stacked, and a row of each matrix for each of its results.
in word_embedding:     f32[V, C]
in position_embedding: f32[P, C]

in attend_gain:  f32[L, C];         in attend_bias: f32[L, C]
in qkv_weight:   f32[L, 3 * C, C];  in qkv_bias:    f32[L, 3 * C]
in merge_weight: f32[L, C, C];      in merge_bias:  f32[L, C]

in feed_gain:    f32[L, C];         in feed_bias:   f32[L, C]
in up_weight:    f32[L, F, C];      in up_bias:     f32[L, F]
in down_weight:  f32[L, C, F];      in down_bias:   f32[L, C]

in final_gain:   f32[C];            in final_bias:  f32[C]

# These two are given at each run, so one compilation serves every position and every layer.
index start < P - T + 1
index layer < L

inout text: i64[P]
inout keys, values: f32[L, H, P, D]
out x: f32[T, C]                    # The residual stream of the tokens from `start` on.
out logits: f32[T, V]

routine embed {
  x[t, c] = word_embedding[text[start + t], c] + position_embedding[start + t, c]
}

routine attend {
  centered[t, c] = x[t, c] - mean[k](x[t, k])
  scale[t]       = rsqrt(mean[c](centered[t, c] ** 2) + epsilon)
  normed[t, c]   = centered[t, c] * scale[t] * attend_gain[layer, c] + attend_bias[layer, c]

  qkv[t, j]                      = sum[c](normed[t, c] * qkv_weight[layer, j, c]) + qkv_bias[layer, j]
  query[t, h < H, d < D]         = qkv[t, h * D + d]
  keys[layer, h, start + t, d]   = qkv[t, h * D + d + C]
  values[layer, h, start + t, d] = qkv[t, h * D + d + 2 * C]

  # Each token attends to itself and to those before it.
  score[t, h, p] = sum[d](query[t, h, d] * keys[layer, h, p, d]) / sqrt(D)
  peak[t, h]     = max[p < start + t + 1](score[t, h, p])
  share[t, h, p] = exp(score[t, h, p] - peak[t, h])
  total[t, h]    = sum[p < start + t + 1](share[t, h, p])
  heads[t, h, d] = sum[p < start + t + 1](share[t, h, p] * values[layer, h, p, d]) / total[t, h]

  x[t, c] += sum[h, d](heads[t, h, d] * merge_weight[layer, c, h * D + d]) + merge_bias[layer, c]
}

routine feed_forward {
  centered[t, c] = x[t, c] - mean[k](x[t, k])
  scale[t]       = rsqrt(mean[c](centered[t, c] ** 2) + epsilon)
  normed[t, c]   = centered[t, c] * scale[t] * feed_gain[layer, c] + feed_bias[layer, c]

  up[t, f]   = sum[c](normed[t, c] * up_weight[layer, f, c]) + up_bias[layer, f]
  gelu[t, f] = up[t, f] / 2 * (1 + tanh(sqrt(2 / pi) * (up[t, f] + 0.044715 * up[t, f] ** 3)))
  x[t, c]   += sum[f](gelu[t, f] * down_weight[layer, c, f]) + down_bias[layer, c]
}

routine predict {
  centered[t, c] = x[t, c] - mean[k](x[t, k])
  scale[t]       = rsqrt(mean[c](centered[t, c] ** 2) + epsilon)
  normed[t, c]   = centered[t, c] * scale[t] * final_gain[c] + final_bias[c]

  logits[t, v] = sum[c](normed[t, c] * word_embedding[v, c])
}

routine choose {
  text[start + T] = argmax[v](logits[T - 1, v])
}
