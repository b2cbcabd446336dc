"""Channels in blocks of four, with zeros filling the last block."""

import numpy as np


def pack(tensor):
    """[N, H, W, C] to [N, C/4, H, W, 4]."""
    n, h, w, c = tensor.shape
    padded = np.pad(tensor, [(0, 0), (0, 0), (0, 0), (0, -c % 4)])
    return padded.reshape(n, h, w, -1, 4).transpose(0, 3, 1, 2, 4)


def unpack(blocked, shape):
    n, h, w, c = shape
    return blocked.transpose(0, 2, 3, 1, 4).reshape(n, h, w, -1)[..., :c]


def pack_weights(w):
    """[C, KH, KW, 1] to [1, C/4, KH, KW, 4]."""
    return pack(w.transpose(3, 1, 2, 0))
