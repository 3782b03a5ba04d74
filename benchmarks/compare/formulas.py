"""Computations that take a peer more than a line. `xp` is numpy, jax.numpy or torch."""

import math

from workload import Library, Tensor


def softmax(xp: Library, x: Tensor, axis: int = -1) -> Tensor:
    raised = xp.exp(x - xp.amax(x, axis=axis, keepdims=True))
    return raised / xp.sum(raised, axis=axis, keepdims=True)


def standardize(xp: Library, x: Tensor, axis: int | tuple[int, ...]) -> Tensor:
    centred = x - xp.mean(x, axis=axis, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred * centred, axis=axis, keepdims=True) + 1e-5)


def gelu(xp: Library, h: Tensor) -> Tensor:
    return 0.5 * h * (1 + xp.tanh(0.7978845608 * (h + 0.044715 * h * h * h)))


def attention(xp: Library, q: Tensor, k: Tensor, v: Tensor, causal: bool = True) -> Tensor:
    scores = q @ xp.swapaxes(k, 1, 2) / math.sqrt(q.shape[2])
    if causal:
        position = xp.arange(q.shape[1])
        scores = xp.where(position[:, None] >= position, scores, -math.inf)
    return softmax(xp, scores) @ v


def torch_attention(torch: Library, q: Tensor, k: Tensor, v: Tensor, causal: bool = True) -> Tensor:
    return torch.nn.functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=causal)[0]


def einsum(xp: Library, notation: str, *operands: Tensor) -> Tensor:
    return xp.einsum(notation, *operands, **({"optimize": True} if xp.__name__ == "numpy" else {}))


def windows(x: Tensor, w: Tensor, stride: int = 1) -> list[tuple[Tensor, Tensor]]:
    """Each tap of a filter, with the pixels that it meets. Axes 1 and 2 of `x` are the image's."""
    height, width = x.shape[1] - w.shape[0] + 1, x.shape[2] - w.shape[1] + 1
    taps = [(r, s) for r in range(w.shape[0]) for s in range(w.shape[1])]
    return [(x[:, r : r + height : stride, s : s + width : stride], w[r, s]) for r, s in taps]


def convolve(x: Tensor, w: Tensor, stride: int = 1) -> Tensor:
    return sum(pixels @ tap for pixels, tap in windows(x, w, stride))


def torch_convolve(torch: Library, x: Tensor, w: Tensor, **options: int) -> Tensor:
    y = torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1), **options)
    return y.permute(0, 2, 3, 1)


def with_border(xp: Library, x: Tensor) -> Tensor:
    taller = xp.concatenate([0 * x[:, :1], x, 0 * x[:, :1]], axis=1)
    return xp.concatenate([0 * taller[:, :, :1], taller, 0 * taller[:, :, :1]], axis=2)


def convolve_planes(xp: Library, x: Tensor, w: Tensor) -> Tensor:
    return xp.moveaxis(convolve(xp.moveaxis(x, 1, 3), xp.einsum("ocrs->rsco", w)), 3, 1)


def depthwise_planes(x: Tensor, w: Tensor) -> Tensor:
    side = x.shape[2] - 2
    return sum(x[:, :, r : r + side, s : s + side] * w[:, r, s, None, None] for r in range(3) for s in range(3))


def blur(x: Tensor) -> Tensor:
    across = (x[:, :-2] + x[:, 1:-1] + x[:, 2:]) / 3
    return (across[:-2] + across[1:-1] + across[2:]) / 3


def laplacian(x: Tensor) -> Tensor:
    m = slice(1, -1)
    around = x[:-2, m, m] + x[2:, m, m] + x[m, :-2, m] + x[m, 2:, m] + x[m, m, :-2] + x[m, m, 2:]
    return around - 6 * x[m, m, m]


def box_filter(x: Tensor) -> Tensor:
    n = x.shape[0] - 2
    return sum(x[a : a + n, b : b + n, c : c + n] for a in range(3) for b in range(3) for c in range(3)) / 27


def squared_distances(p: Tensor, q: Tensor) -> Tensor:
    return sum((p[:, d, None] - q[:, d]) ** 2 for d in range(p.shape[1]))


def gravity(xp: Library, p: Tensor, mass: Tensor) -> Tensor:
    inverse = 1 / xp.sqrt(squared_distances(p, p) + 0.01)
    pull = mass * inverse * inverse * inverse
    return xp.stack([xp.sum(pull * (p[:, d] - p[:, d, None]), axis=1) for d in range(3)], axis=1)


def kernel_regression(xp: Library, p: Tensor, q: Tensor, v: Tensor) -> Tensor:
    weights = xp.exp(-squared_distances(p, q))
    return weights @ v / xp.sum(weights, axis=1, keepdims=True)


def log_sum_exp(xp: Library, x: Tensor) -> Tensor:
    peak = xp.amax(x, axis=1)
    return peak + xp.log(xp.sum(xp.exp(x - peak[:, None]), axis=1))
