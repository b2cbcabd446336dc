"""A network as PyTorch's exporters write it, against the shapes that ONNX Runtime finds."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn
from torch.nn import functional

from vkrun.frontends.cases.load import load_cases

OPS = {"Conv": "conv", "ConvTranspose": "conv_transpose", "MaxPool": "max_pool"}


class Blocks(nn.Module):
    """The steps of ShuffleNetV2, a U-Net and YOLO whose sizes are computed."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 8, 3, padding=1, padding_mode="reflect")
        self.branch = nn.Conv2d(4, 4, 3, padding=1, groups=4)
        self.down = nn.Conv2d(8, 6, 1)
        self.up = nn.ConvTranspose2d(6, 2, 2, stride=2)
        self.merge = nn.Conv2d(10, 5, 3)
        self.head = nn.Conv2d(5, 7, 1)

    def forward(self, x):
        kept, worked = functional.silu(self.stem(x)).chunk(2, dim=1)
        x = torch.cat([kept, functional.hardswish(self.branch(worked))], dim=1)
        batch, channels, height, width = x.shape
        skip = (
            x.view(batch, 2, channels // 2, height, width).transpose(1, 2).reshape(batch, -1, height, width)
        )
        x = self.up(functional.relu6(self.down(functional.max_pool2d(skip, 2))))
        x = functional.pad(x, [0, width - x.shape[3], 0, height - x.shape[2]])
        x = functional.interpolate(functional.gelu(self.merge(torch.cat([skip, x], dim=1))), scale_factor=2.0)
        return self.head(functional.max_pool2d(x, 3, 2, 1, ceil_mode=True))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({"dynamo": True, "verbose": False}, []),
        ({"dynamo": False, "opset_version": 11}, []),
        ({"dynamo": False, "dynamic_axes": {"x": {0: "n", 2: "h"}}}, ["--batch", 2, "--dim", "h=11"]),
    ],
    ids=["dynamo", "traced", "traced-symbolic"],
)
def test_no_conv_or_pool_is_lost(command, tmp_path, options, flags):
    x = np.zeros((2, 3, 11, 9), np.float32)
    torch.onnx.export(
        Blocks().eval(), (torch.tensor(x),), tmp_path / "net.onnx", input_names=["x"], **options
    )
    command("import", tmp_path / "net.onnx", "-o", tmp_path / "net.yaml", *flags)
    cases = [case for case in load_cases([tmp_path / "net.yaml"]) if case.op in OPS.values()]

    model = onnx.load(tmp_path / "net.onnx")
    nodes = [node for node in model.graph.node if node.op_type in OPS]
    names = list({name for node in nodes for name in (node.input[0], node.output[0])})
    model.graph.ClearField("output")
    model.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    arrays = dict(
        zip(names, onnxruntime.InferenceSession(model.SerializeToString()).run(names, {"x": x}), strict=True)
    )
    assert len(nodes) == 8
    assert [(case.op, case.inputs["x"].spec.shape, case.problem.outputs["y"].shape) for case in cases] == [
        (OPS[node.op_type], arrays[node.input[0]].shape, arrays[node.output[0]].shape) for node in nodes
    ]
    assert list(filter(None, (case.attrs.get("activation") for case in cases))) == [
        "silu",
        "hardswish",
        "relu6",
        "gelu",
    ]
