"""What scenes are made of.

Each scene names the kinds of finding that it should get, and its pipeline has its name. A right one checks
its own results, which the layer must leave as they were.
"""

import numpy as np
from engine import GROUP, vk

SCENES = {}
RAMP, ROW = np.arange(GROUP), 4 * GROUP
COPY_READ, COPY_WRITE = vk.VK_ACCESS_TRANSFER_READ_BIT, vk.VK_ACCESS_TRANSFER_WRITE_BIT


def scenes(**variants):
    """Each variant is (the argument, the kinds of finding)."""

    def register(function):
        for variant, (argument, kinds) in variants.items():
            SCENES[f"{function.__name__}-{variant}"] = function, argument, set(kinds.split())

    return register


def chain(gpu):
    """A pipeline, and buffers for two steps of it."""
    return gpu.pipeline(), gpu.ramp(), gpu.buffer(name="middle"), gpu.buffer(values=0)


def check(buffer, added, start=0):
    assert buffer.host[start : start + GROUP].tolist() == (RAMP + added).tolist()
