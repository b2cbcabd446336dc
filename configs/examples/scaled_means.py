import numpy as np


def scaled_means(a, scale, stride):
    runs = a[: len(a) // stride * stride].astype(np.float64).reshape(-1, stride)
    return runs.mean(axis=1) * scale
