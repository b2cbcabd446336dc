"""The right answers of the pairs, written as a user would: in plain NumPy, with no thought of the shader."""

import numpy as np


def wide(x):
    return np.asarray(x, dtype=np.float64)


def row_sum(a):
    return wide(a).sum(1)


def running_mean(a):
    return wide(a).mean(1)


def row_min(a):
    return a.min(1)


def column_max(a):
    return a.max(0)


def log_sum_exp(a):
    top = wide(a).max(1, keepdims=True)
    return top + np.log(np.exp(a - top).sum(1, keepdims=True))


def variance(a):
    return wide(a).var(1)


def cosine(a, b):
    a, b = wide(a), wide(b)
    return (a * b).sum(1) / np.maximum(np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1), 1e-8)


def first_argmin(a):
    return a.argmin(1)


def matrix_product(a, b):
    return wide(a) @ wide(b).T


def softmax(a):
    e = np.exp(wide(a) - a.max(-1, keepdims=True))
    return e / e.sum(-1, keepdims=True)


def log_softmax(a):
    shifted = wide(a) - a.max(1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(1, keepdims=True))


def layer_norm(a, b, c):
    centred = wide(a) - wide(a).mean(1, keepdims=True)
    return centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5) * b + c


def rms_norm(a, b):
    return a / np.sqrt(np.mean(wide(a) ** 2, axis=1, keepdims=True) + 1e-6) * b


def unit_length(a):
    return a / np.maximum(np.linalg.norm(wide(a), axis=1, keepdims=True), 1e-12)


def min_max_scale(a):
    span = np.ptp(wide(a), axis=1, keepdims=True)
    return np.where(span > 0, (wide(a) - a.min(1, keepdims=True)) / span, 0)


def gelu(a):
    a = wide(a)
    return 0.5 * a * (1 + np.tanh(np.sqrt(2 / np.pi) * (a + 0.044715 * a**3)))


def gated_silu(a, b):
    return a / (1 + np.exp(-wide(a))) * b


def softplus(a):
    return np.logaddexp(0, wide(a))


def attention(a, b, c):
    return softmax(wide(a) @ wide(b).T / np.sqrt(a.shape[1])) @ wide(c)


def causal_attention(a, b, c):
    scores = np.einsum("qd,kd->qk", wide(a), wide(b)) * a.shape[1] ** -0.5
    scores[np.triu(np.ones(scores.shape, bool), len(b) - len(a) + 1)] = -np.inf
    return np.einsum("qk,kd->qd", softmax(scores), wide(c))


def rotary(a):
    rows, width = a.shape
    angles = np.outer(np.arange(rows) * 700, 1 / 10000 ** (np.arange(0, width, 2) / width))
    first, second = np.split(wide(a), 2, axis=1)
    cos, sin = np.cos(angles), np.sin(angles)
    return np.concatenate([first * cos - second * sin, first * sin + second * cos], axis=1)


def exclusive_sum(a):
    return np.pad(wide(a).cumsum(1), [(0, 0), (1, 0)])[:, :-1]


def running_max(a):
    return np.maximum.accumulate(a, axis=1)


def gated_scan(a, b):
    gate, y, state = 1 / (1 + np.exp(-wide(b))), np.empty(a.shape), 0
    for step in range(a.shape[1]):
        y[:, step] = state = gate[:, step] * state + (1 - gate[:, step]) * a[:, step]
    return y


def count_positive(a):
    return np.cumsum(a > 0, axis=1)


def bitonic_sort(a):
    return np.sort(a)


def stable_argsort(a):
    return np.argsort(a, kind="stable")


def any_argsort(a):
    return np.argsort(-a)


def top_values(a):
    return np.take_along_axis(a, np.argsort(-a)[:, :4], 1)


def histogram(a):
    return np.stack([np.histogram(row, 10, (-3, 3))[0] for row in a])


def linear_resize(a):
    count = a.shape[1]
    places = np.clip((np.arange(75) + 0.5) * count / 75 - 0.5, 0, count - 1)
    left = np.floor(places).astype(int)
    return a[:, left] * (1 - (places - left)) + a[:, np.minimum(left + 1, count - 1)] * (places - left)


def nearest_resize(a):
    return a[:, (np.arange(75) * a.shape[1] / 75).astype(int)]


def blur(a):
    weights = np.exp(-(np.arange(-3, 4) ** 2) / 4.5)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(wide(a), [(0, 0), (3, 3)], "reflect"), 7, 1)
    return windows @ (weights / weights.sum())


def warp(a, b):
    count = a.shape[1]
    padded, places = np.pad(wide(a), [(0, 0), (2, 3)]), np.clip(np.arange(count) + wide(b), -2, count + 1)
    left = np.floor(places)
    first, second = (np.take_along_axis(padded, left.astype(int) + shift, 1) for shift in (2, 3))
    return first * (left + 1 - places) + second * (places - left)


def symmetric_int8(a):
    return np.round(a / (np.maximum(np.abs(wide(a)).max(1, keepdims=True), 1e-12) / 127)).astype(np.int8)


def fixed_int8(a):
    return np.clip(np.rint(wide(a) / 0.5), -128, 127).astype(np.int8)


def affine_uint8(a):
    least, top = np.minimum(wide(a).min(1, keepdims=True), 0), np.maximum(wide(a).max(1, keepdims=True), 0)
    scale = np.maximum((top - least) / 255, 1e-8)
    return np.clip(np.round(a / scale) + np.round(-least / scale), 0, 255).astype(np.uint8)


def block_round_trip(a):
    blocks = wide(a).reshape(-1, 32)
    scale = np.abs(blocks).max(1, keepdims=True) / 7
    return (np.round(blocks / np.where(scale == 0, 1, scale)) * scale).reshape(a.shape)


def packed_nibbles(a):
    steps = np.clip(np.floor(wide(a) / 0.3 + 8.5), 0, 15).astype(np.uint8)
    return steps[:, ::2] | steps[:, 1::2] << 4
