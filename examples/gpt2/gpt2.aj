# GPT-2, with a key-value cache. Run read to take T more tokens of the text through the model. To add a token to the
# text, go on to predict and choose.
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

index start < P - T + 1             # Given at each run, so one compilation serves every position.

inout text: i64[P]
inout keys, values: f32[L, H, P, D]
out x: f32[T, C]                    # The residual stream of the tokens from `start` on.
out logits: f32[T, V]

def gelu(v) = v / 2 * (1 + tanh(sqrt(2 / pi) * (v + 0.044715 * v ** 3)))

def norm(x, gain, bias, epsilon) -> y {
  centered[t, c] = x[t, c] - mean[k](x[t, k])
  scale[t]       = rsqrt(mean[c](centered[t, c] ** 2) + epsilon)
  y[t, c]        = centered[t, c] * scale[t] * gain[c] + bias[c]
}

def linear(x, weight, bias) -> y {
  y[t, j] = sum[c](x[t, c] * weight[j, c]) + bias[j]
}

# Each token attends to itself and to those before it.
def attend(qkv, keys, values, start) -> y {
  tmp y: f32[T, C]
  score[t, h, p]  = sum[d](qkv[t, h * D + d] * keys[h, p, d]) / sqrt(D)
  peak[t, h]      = max[p < start + t + 1](score[t, h, p])
  share[t, h, p]  = exp(score[t, h, p] - peak[t, h])
  total[t, h]     = sum[p < start + t + 1](share[t, h, p])
  heads[t, h, d]  = sum[p < start + t + 1](share[t, h, p] * values[h, p, d]) / total[t, h]
  y[t, h * D + d] = heads[t, h, d]
}

routine read {
  x[t, c] = word_embedding[text[start + t], c] + position_embedding[start + t, c]

  for layer < L {
    normed = norm(x, attend_gain[layer], attend_bias[layer], epsilon)
    qkv    = linear(normed, qkv_weight[layer], qkv_bias[layer])
    keys[layer, h, start + t, d]   = qkv[t, h * D + d + C]
    values[layer, h, start + t, d] = qkv[t, h * D + d + 2 * C]
    heads  = attend(qkv, keys[layer], values[layer], start)
    x     += linear(heads, merge_weight[layer], merge_bias[layer])

    normed   = norm(x, feed_gain[layer], feed_bias[layer], epsilon)
    up       = linear(normed, up_weight[layer], up_bias[layer])
    up[t, f] = gelu(up[t, f])
    x       += linear(up, down_weight[layer], down_bias[layer])
  }
}

routine predict {
  final        = norm(x, final_gain, final_bias, epsilon)
  logits[t, v] = sum[c](final[t, c] * word_embedding[v, c])
}

routine choose {
  text[start + T] = argmax[v](logits[T - 1, v])
}
