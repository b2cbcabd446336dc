import numpy as np


def gated_gelu(a, b):
    a = a.astype(float)
    return a * (1 + np.tanh(0.8 * a)) / 2 * np.tanh(b.astype(float))


def elu(a, b):
    return np.where(a < 0, np.expm1(a.astype(float)), a) + 0 * b


def softmax(x):
    powers = np.exp(x.astype(float) - x.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)


def layer_norm(x, epsilon):
    x = x.astype(float)
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + epsilon)


def doubled(x):
    return 2 * x.astype(float)
