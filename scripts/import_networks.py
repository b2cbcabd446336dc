#!/usr/bin/env python3
"""Write configs/networks/ again: export ResNet-50 and MobileNetV2 to ONNX, and import them.

Only the shapes matter, so the weights are random, and batch norm is a bias, as it is once folded.
Needs the torch and onnx extras.
"""

import subprocess
import sys
import tempfile
from collections import OrderedDict
from pathlib import Path

import torch
from torch import nn

FOLDER = Path(__file__).resolve().parent.parent / "configs" / "networks"


class Residual(nn.Module):
    def __init__(self, body: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.add(self.body(x), self.shortcut(x))


def conv(channels: int, filters: int, window: int, stride: int = 1, groups: int = 1) -> nn.Module:
    return nn.Conv2d(channels, filters, window, stride, window // 2, groups=groups)


def head(features: int) -> dict[str, nn.Module]:
    return {"average": nn.AdaptiveAvgPool2d(1), "flatten": nn.Flatten(), "classes": nn.Linear(features, 1000)}


def chain(**layers: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict(layers))


def resnet50() -> nn.Module:
    """Version 1.5, which strides in the 3x3 conv."""
    layers = {"stem": conv(3, 64, 7, 2), "relu": nn.ReLU(), "pool": nn.MaxPool2d(3, 2, 1)}
    channels = 64
    for stage, (width, blocks) in enumerate([(64, 3), (128, 4), (256, 6), (512, 3)], start=1):
        for block in range(blocks):
            stride = 2 if stage > 1 and block == 0 else 1
            body = chain(
                reduce=conv(channels, width, 1),
                relu1=nn.ReLU(),
                spatial=conv(width, width, 3, stride),
                relu2=nn.ReLU(),
                expand=conv(width, 4 * width, 1),
            )
            shortcut = nn.Identity() if block else conv(channels, 4 * width, 1, stride)
            layers |= {f"stage{stage}_{block}": Residual(body, shortcut), f"relu{stage}_{block}": nn.ReLU()}
            channels = 4 * width
    return chain(**layers, **head(channels))


def mobilenetv2() -> nn.Module:
    layers = {"stem": conv(3, 32, 3, 2), "relu": nn.ReLU6()}
    channels = 32
    stages = [(16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1)]
    for stage, (filters, blocks, stride) in enumerate(stages, start=1):
        for block in range(blocks):
            wide = channels if stage == 1 else 6 * channels
            body = chain(
                **({} if stage == 1 else {"expand": conv(channels, wide, 1), "relu1": nn.ReLU6()}),
                depthwise=conv(wide, wide, 3, 1 if block else stride, groups=wide),
                relu2=nn.ReLU6(),
                project=conv(wide, filters, 1),
            )
            layers[f"stage{stage}_{block}"] = Residual(body, nn.Identity()) if block else body
            channels = filters
    return chain(**layers, widen=conv(channels, 1280, 1), relu_last=nn.ReLU6(), **head(1280))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for build in (resnet50, mobilenetv2):
            model = Path(scratch) / f"{build.__name__}.onnx"
            torch.onnx.export(build().eval(), (torch.zeros(1, 3, 224, 224),), model, dynamo=False)
            cases = FOLDER / f"{build.__name__}.yaml"
            subprocess.run([sys.executable, "-m", "vkrun", "import", model, "-o", cases], check=True)
