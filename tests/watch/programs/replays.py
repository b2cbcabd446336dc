"""vkrun itself, submitting one recording again before its last run has been waited for."""

import numpy as np

import vkrun

with vkrun.Device() as device:
    step, x = vkrun.jit(lambda x: (x + x) - x * x), device.tensor(np.ones(8, np.float32))
    for _ in range(3):
        x = step(x)
    print("result", x.numpy().sum())
