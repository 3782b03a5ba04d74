in input, w1, b1, w2, b2, w3, b3
out y

def dense(x, w, b) -> y { y[n, o] = b[o] + sum[i](x[n, i] * w[i, o]) }

a = dense(input, w1, b1)
a[n, o] = relu(a[n, o])
b = dense(a, w2, b2)
b[n, o] = relu(b[n, o])
c = dense(b, w3, b3)
e[n, o] = exp(c[n, o] - max[k](c[n, k]))
y[n, o] = e[n, o] / sum[k](e[n, k])
