#!/usr/bin/env python3
"""Time the Python API: a call's host time, and ResNet-18 end to end beside eager PyTorch with TF32 off.

Needs the extras [resnet] and [torch].
"""

import argparse
import statistics
from collections.abc import Callable
from functools import partial, reduce
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from resnet18 import ResNet18, Weights, fold_batch_norm, load_weights
from torch.nn import functional

import vkrun


class TorchResNet18:
    """Straight from the weights' file, or with batch norm folded as for vkrun, which is faster."""

    def __init__(
        self, weights: Weights, device: str, folded: bool = False, channels_last: bool = False
    ) -> None:
        self.device, self.folded = device, folded
        self.format = torch.channels_last if channels_last else torch.contiguous_format
        arrays = dict(weights)
        for name in [name for name, array in weights.items() if array.ndim == 4 and folded]:
            arrays[name], arrays[name.replace("weight", "bias")] = fold_batch_norm(weights, name)
        self.weights = {name: self.place(array) for name, array in arrays.items()}

    def place(self, array: NDArray[Any]) -> torch.Tensor:
        tensor = torch.as_tensor(array).to(self.device)
        return tensor.contiguous(memory_format=self.format) if array.ndim == 4 else tensor

    def conv(self, name: str, norm: str, x: torch.Tensor, stride: int = 1) -> torch.Tensor:
        w = self.weights[f"{name}.weight"]
        x = functional.conv2d(x, w, self.weights.get(f"{name}.bias"), stride, w.shape[-1] // 2)
        if self.folded:
            return x
        mean, variance, scale, shift = (
            self.weights[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias")
        )
        return functional.batch_norm(x, mean, variance, scale, shift)

    @torch.inference_mode()
    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        x = self.conv("conv1", "bn1", self.place(images.transpose(0, 3, 1, 2)), 2).relu_()
        x = functional.max_pool2d(x, 3, 2, 1)
        for stage in range(1, 5):
            for number in range(2):
                block, stride = f"layer{stage}.{number}", 2 if stage > 1 and number == 0 else 1
                y = self.conv(f"{block}.conv1", f"{block}.bn1", x, stride).relu_()
                if stride == 2:
                    x = self.conv(f"{block}.downsample.0", f"{block}.downsample.1", x, stride)
                x = self.conv(f"{block}.conv2", f"{block}.bn2", y).add_(x).relu_()
        return (
            functional.linear(x.mean((2, 3)), self.weights["fc.weight"], self.weights["fc.bias"])
            .cpu()
            .numpy()
        )


def seconds(work: Callable[[], object]) -> float:
    started = perf_counter()
    work()
    return perf_counter() - started


def steady_ms(work: Callable[[], object], warm_seconds: float) -> float:
    until = perf_counter() + warm_seconds
    while perf_counter() < until:
        work()
    return statistics.median(seconds(work) for _ in range(101)) * 1e3


def host_microseconds(device: vkrun.Device, call: Callable[[], object], calls: int = 48) -> float:
    """In bursts that fit the queue, so that the host never waits for the device. Submissions count."""

    def burst() -> None:
        for _ in range(calls):
            call()

    steady_ms(lambda: (burst(), device.synchronize()), warm_seconds=1)  # the shape's own pipeline compiles
    times = []
    for _ in range(301):
        device.synchronize()
        times.append(seconds(burst))
    return statistics.median(times) / calls * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", help="an index or part of a name; by default, the best")
    parser.add_argument("--weights", type=Path, help="model.safetensors, instead of downloading it")
    arguments = parser.parse_args()
    weights = load_weights(arguments.weights)
    image = np.random.default_rng(0).standard_normal((1, 224, 224, 3), np.float32)
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True

    with vkrun.Device(arguments.device) as device:
        place = "cuda" if torch.cuda.is_available() and "NVIDIA" in device.name else "cpu"
        print(f"{device.name}; PyTorch {torch.__version__} on {place}")
        x, w = (device.tensor(np.ones(shape, np.float32)) for shape in ((1, 28, 28, 32), (32, 3, 3, 32)))
        calls: dict[str, Callable[[], object]] = {
            "add": partial(vkrun.add, x, x),
            "maximum with a scalar": partial(vkrun.maximum, x, 0),
            "max_pool": partial(vkrun.max_pool, x, window=2),
            "conv": partial(vkrun.conv, x, w, padding="same", activation="relu"),
        }
        for name, call in calls.items():
            print(f"host time of {name}: {host_microseconds(device, call):.1f} us")

        small = device.tensor(np.ones((1, 4, 4, 32), np.float32))
        for layers in (1, 32, 256):
            chain = vkrun.jit(partial(reduce, lambda t, _: vkrun.maximum(t, small), range(layers)))
            cost = host_microseconds(device, partial(chain, small), 4)
            print(f"host time of {layers} layers under jit: {cost:.1f} us")

        resnet = ResNet18(device, weights)
        replay = partial(resnet.replayed, device.tensor(image))
        print(f"host time of ResNet-18 under jit: {host_microseconds(device, replay, 4):.1f} us")
        one_by_one = steady_ms(lambda: resnet.logits(device.tensor(image)).numpy(), warm_seconds=4)
        print(f"ResNet-18, vkrun op by op: {one_by_one:.3f} ms")
        network = partial(resnet, image)
        error = np.abs(network() - TorchResNet18(weights, place)(image)).max()
        print(f"ResNet-18, largest difference from PyTorch's logits: {error:.1e}")
        print(f"ResNet-18, vkrun under jit: {steady_ms(network, warm_seconds=1):.3f} ms")
    for folded, channels_last in ((False, False), (True, False), (True, True)):
        peer = partial(TorchResNet18(weights, place, folded, channels_last), image)
        print(f"ResNet-18, PyTorch, {folded=}, {channels_last=}: {steady_ms(peer, warm_seconds=1):.3f} ms")


if __name__ == "__main__":
    main()
