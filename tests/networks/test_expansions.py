"""A 1x1 conv and the depthwise conv after it become one op, on a device that gains by it."""

import numpy as np
import pytest

import vkrun
from vkrun.backends.executors import open_executor
from vkrun.ops.passes.expansions import with_expansions

X = np.random.default_rng(0).standard_normal((2, 8, 6, 5), np.float32)
CONSTANTS = {"wide": (16, 8, 1, 1), "dense": (16, 8, 3, 3), "taps": (16, 1, 3, 3), "bias": (16,)}
CONSTANTS |= {"halved": (16, 4, 1, 1), "slopes": (16, 1, 1), "narrow": (8, 16, 1, 1)}
BLOCK = """c = Conv(x, wide, bias) h = Relu(c)
    d = Conv<group = 16, pads = [1, 0, 1, 2], strides = [1, 2]>(h, taps) y = Conv(d, narrow)"""


@pytest.fixture
def ops_of(written):
    def ops(nodes, outputs="y", dtype="float16", device="sim:nvidia"):
        graph = written(nodes, "float[2, 8, 6, 5] x", outputs, **CONSTANTS).graph(dtype, x=X)
        fused = with_expansions(graph, open_executor(device).limits)
        return [node.work.problem.op for node in fused.nodes if node.work]

    return ops


def test_the_two_become_one(ops_of):
    assert ops_of(BLOCK).count("expand_depthwise") == ops_of(BLOCK).count("conv") == 1


@pytest.mark.parametrize("changes", [{"device": "sim:amd"}, {"dtype": None}, {"outputs": "y, h"}], ids=str)
def test_they_stay_two_without_the_kernel_or_with_another_user(ops_of, changes):
    assert ops_of(BLOCK, **changes).count("conv") == 3


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Conv(x, wide", "Conv(x, dense"),
        ("Conv(x, wide", "Conv<strides = [2, 1]>(x, wide"),
        ("Conv(x, wide", "Conv<pads = [1, 1, 1, 1]>(x, wide"),
        ("Conv(x, wide", "Conv<group = 2>(x, halved"),
        ("Relu(c)", "PRelu(c, slopes)"),
        ("group = 16", "group = 16, dilations = [2, 1]"),
    ],
)
def test_other_convs_stay_two(ops_of, old, new):
    assert ops_of(BLOCK.replace(old, new)).count("conv") == 3


def test_the_verdict_judges_the_fused_layer(written):
    model = written(BLOCK, "float[2, 8, 6, 5] x", **CONSTANTS)
    report = vkrun.run({"name": "block", "model": str(model.path), "dtype": "float16"}, device="sim:nvidia")
    assert report.ok


def test_an_export_for_that_device_has_the_fused_kernel(written, tmp_path):
    net = vkrun.load(written(BLOCK, "float[2, 8, 6, 5] x", **CONSTANTS).path, dtype="float16")
    vkrun.export(net, (X,), tmp_path / "out", device="sim:nvidia")
    assert "conv_expansion" in (tmp_path / "out" / "plan.json").read_text()


def test_the_fused_graph_means_what_the_file_means(written):
    model = written(BLOCK, "float[2, 8, 6, 5] x", **CONSTANTS)
    graph = with_expansions(model.graph("float16", x=X), open_executor("sim:nvidia").limits)
    model.assert_agrees(model.evaluate(graph, x=X), {"x": X}, 2e-3)
