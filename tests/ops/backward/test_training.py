"""A small network, trained through vkrun's functions alone, beside the same one in PyTorch."""

import numpy as np
import torch
from torch.nn import functional

import vkrun

RATE, STEPS = 0.1, 6
LAYOUTS = {"layout": "nchw", "weight_layout": "oihw"}
FIRST, SECOND = {"padding": 1, **LAYOUTS}, {"stride": 2, "padding": 1, **LAYOUTS}
MAXIMUM, AVERAGE = {"window": 3, "stride": 2, "padding": 1, "layout": "nchw"}, {"window": 3, "layout": "nchw"}


def step(x, target, first, second):
    """The loss, and the next weights."""
    hidden = vkrun.conv(x, first, activation="relu", **FIRST)
    pooled, indices = vkrun.max_pool_with_argmax(hidden, **MAXIMUM)
    scores = vkrun.conv(pooled, second, **SECOND)
    error = vkrun.avg_pool(scores, **AVERAGE) - target
    loss = float(np.mean(np.square(error.numpy())))

    by_scores = vkrun.avg_pool_grad(
        error * (2 / np.prod(error.shape).item()), input_shape=scores.shape, **AVERAGE
    )
    by_pooled = vkrun.conv_input_grad(by_scores, second, pooled.shape, **SECOND)
    by_hidden = vkrun.max_pool_grad(by_pooled, indices, input_shape=hidden.shape, **MAXIMUM)
    by_sums = by_hidden * vkrun.minimum(hidden * 1e30, 1)  # the slope of relu
    by_first = vkrun.conv_weight_grad(x, by_sums, 3, **FIRST)
    by_second = vkrun.conv_weight_grad(pooled, by_scores, 3, **SECOND)
    return loss, first - by_first * RATE, second - by_second * RATE


def pytorch_losses(x, target, *weights):
    first, second = (torch.tensor(w, dtype=torch.float64, requires_grad=True) for w in weights)
    optimizer = torch.optim.SGD([first, second], RATE)
    for _ in range(STEPS):
        hidden = functional.conv2d(torch.tensor(x).double(), first, padding=1).relu()
        scores = functional.conv2d(functional.max_pool2d(hidden, 3, 2, 1), second, stride=2, padding=1)
        loss = functional.mse_loss(functional.avg_pool2d(scores, 3), torch.tensor(target).double())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield loss.item()


def test_the_losses_follow_pytorch_s():
    rng = np.random.default_rng(0)
    shapes = (4, 4, 12, 12), (4, 4, 1, 1), (8, 4, 3, 3), (4, 8, 3, 3)
    arrays = [
        rng.standard_normal(shape, np.float32) * scale
        for shape, scale in zip(shapes, (1, 1, 0.1, 0.1), strict=True)
    ]
    losses = []
    with vkrun.Device() as device:
        x, target, *weights = map(device.tensor, arrays)
        for _ in range(STEPS):
            loss, *weights = step(x, target, *weights)
            losses.append(loss)
    np.testing.assert_allclose(losses, list(pytorch_losses(*arrays)), rtol=1e-5)
    assert losses[-1] < 0.8 * losses[0]
