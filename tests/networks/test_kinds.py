"""A small network of each kind, from PyTorch's exporters, on the device."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import vkrun

pytestmark = pytest.mark.filterwarnings("ignore")
IMAGE = {"x": np.random.default_rng(0).standard_normal((1, 3, 8, 8), np.float32)}
TOKENS = {"ids": np.int64([[5, 0, 9, 2, 0]]), "mask": np.int64([[1, 1, 1, 1, 0]])}


class Classifier(nn.Module):
    """A residual block, an inverted one with squeeze-and-excite, and a ConvNeXt block."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU6(), nn.MaxPool2d(2)
        )
        self.depthwise, self.pointwise = nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.Conv2d(8, 8, 1)
        self.mlp = nn.Sequential(nn.LayerNorm(8), nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 8))

    def forward(self, x):
        x = self.stem(x)
        y = functional.silu(self.depthwise(x))
        x = torch.relu(x + self.pointwise(y * self.pointwise(y.mean((2, 3), keepdim=True)).sigmoid()))
        return (x + self.mlp(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)).mean((2, 3))


class Detector(nn.Module):
    """A U-Net with a YOLO head."""

    def __init__(self):
        super().__init__()
        self.first, self.down = nn.Conv2d(3, 4, 1), nn.Sequential(nn.Conv2d(4, 4, 2, 2), nn.GroupNorm(2, 4))
        self.up, self.head = nn.ConvTranspose2d(4, 4, 2, 2), nn.Conv2d(12, 6, 1)

    def forward(self, x):
        low = self.down(skip := self.first(x))
        joined = torch.cat([skip, self.up(low), functional.interpolate(low, scale_factor=2.0)], 1)
        boxes, classes = self.head(joined).flatten(2).split([4, 2], 1)
        return boxes.softmax(1) * torch.arange(64.0), classes.sigmoid()


class Encoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.norm, self.qkv = nn.Embedding(10, 16), nn.LayerNorm(16), nn.Linear(16, 48)

    def forward(self, ids, mask):
        x = self.embed(ids)
        q, k, v = self.qkv(self.norm(x)).reshape(1, -1, 3, 2, 8).permute(2, 0, 3, 1, 4).unbind()
        y = functional.scaled_dot_product_attention(q, k, v, (1.0 - mask[:, None, None].float()) * -1e30)
        return x + y.transpose(1, 2).flatten(2)


OLD, NEW = {"dynamo": False, "opset_version": 11}, {"dynamo": True, "verbose": False}


@pytest.mark.parametrize(
    ("kind", "inputs", "options", "dtype", "most_nodes"),
    [
        (Classifier, IMAGE, OLD, None, 12),
        (Detector, IMAGE, OLD | {"opset_version": 17}, None, 16),
        (Encoder, TOKENS, OLD | {"opset_version": 14}, None, 6),
        (Encoder, TOKENS, NEW, "float16", 7),
        (Classifier, IMAGE, NEW, "float16", 14),
    ],
)
def test_it_agrees_with_onnx_runtime(exported, kind, inputs, options, dtype, most_nodes):
    torch.manual_seed(0)
    model = exported(kind(), inputs, **options)
    outputs = vkrun.load(model.path, dtype=dtype)(**inputs)
    model.assert_agrees(outputs if kind is Detector else [outputs], inputs, 2e-2 if dtype else 1e-4)
    assert len(model.checked_ops(dtype, **inputs)) <= most_nodes
