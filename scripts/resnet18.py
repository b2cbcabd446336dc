#!/usr/bin/env python3
"""Classify a picture with ResNet-18, through vkrun's Python API alone. Needs the extra [resnet]."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image, ImageOps
from safetensors.numpy import load_file

import vkrun

Weights = Mapping[str, NDArray[Any]]


class ResNet18:
    def __init__(self, device: vkrun.Device, weights: Weights) -> None:
        self.device = device
        self.layers = {
            name.removesuffix(".weight"): [device.tensor(array) for array in fold_batch_norm(weights, name)]
            for name, array in weights.items()
            if array.ndim == 4
        }
        classifier = weights["fc.weight"][:, :, None, None], weights["fc.bias"]  # as a 1x1 conv
        self.layers["fc"] = [device.tensor(array) for array in classifier]
        self.replayed = vkrun.jit(self.logits)

    def __call__(self, images: NDArray[np.float32]) -> NDArray[np.float32]:
        """From [N, 224, 224, 3] to logits. All between the two stays on the device."""
        return self.replayed(self.device.tensor(images)).numpy()

    def logits(self, images: vkrun.Tensor) -> vkrun.Tensor:
        x = self.conv("conv1", images, stride=2, activation="relu")
        x = vkrun.max_pool(x, window=3, stride=2, padding=1)
        for block in (f"layer{stage}.{number}" for stage in range(1, 5) for number in range(2)):
            halves = f"{block}.downsample.0" in self.layers
            shortcut = self.conv(f"{block}.downsample.0", x, stride=2) if halves else x
            x = self.conv(f"{block}.conv1", x, stride=2 if halves else 1, activation="relu")
            x = vkrun.maximum(vkrun.add(self.conv(f"{block}.conv2", x), shortcut), 0)
        x = vkrun.avg_pool(x, window=x.shape[1:3])
        return self.conv("fc", x).reshape(len(images), -1)

    def conv(self, name: str, x: vkrun.Tensor, stride: int = 1, activation: str = "linear") -> vkrun.Tensor:
        w, bias = self.layers[name]
        y: vkrun.Tensor = vkrun.conv(
            x, w, bias, stride=stride, padding=w.shape[-1] // 2, activation=activation, weight_layout="oihw"
        )
        return y


def fold_batch_norm(weights: Weights, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """A conv's weights and bias, with the batch norm that follows it."""
    norm = name.removesuffix("weight").replace("conv", "bn").replace("downsample.0", "downsample.1")
    scale = weights[norm + "weight"] / np.sqrt(weights[norm + "running_var"] + 1e-5)
    return weights[name] * scale[:, None, None, None], weights[norm + "bias"] - weights[
        norm + "running_mean"
    ] * scale


def load_weights(file: Path | None = None) -> Weights:
    return load_file(file or hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))


def load_image(file: Path) -> NDArray[np.float32]:
    picture = ImageOps.exif_transpose(Image.open(file)).convert("RGB")
    centre = ImageOps.fit(picture, (236, 236), Image.Resampling.BICUBIC).crop((6, 6, 230, 230))
    pixels = (np.asarray(centre) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.asarray(pixels[None], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("image", type=Path)
    parser.add_argument("--device", help="an index or part of a name; by default, the best")
    arguments = parser.parse_args()
    try:
        image = load_image(arguments.image)
        with vkrun.Device(arguments.device) as device:
            logits = ResNet18(device, load_weights())(image)[0]
        # The timm model has no class names; this one has the same 1,000 classes.
        names = json.loads(Path(hf_hub_download("microsoft/resnet-50", "config.json")).read_bytes())[
            "id2label"
        ]
    except (OSError, vkrun.Error) as error:
        parser.exit(2, f"{error}\n")
    odds = np.exp(logits - logits.max())
    for number in np.argsort(-logits)[:5]:
        print(f"{odds[number] / odds.sum():6.1%}  {names[str(number)]}")


if __name__ == "__main__":
    main()
