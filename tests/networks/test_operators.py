"""The operators that are spelled with several ops, against ONNX Runtime."""

import numpy as np
import pytest

import vkrun

X = np.random.default_rng(2).standard_normal((2, 4, 6, 2), np.float32)
CONSTANTS = {
    **{"one": 1, "two": 2, "three": 3, "second": [1], "inner": [1, 2], "big": 2**40, "off_on": [0.5, 2.0]},
    **{
        "rows": [[1, -1], [0, 2]],
        "columns": [[[[-1, 0]]], [[[2, 2]]]],
        "updates": (2, 6, 2),
        "few": (2, 1, 1, 2),
    },
    **{"scales": [1.0, 1.0, 1.5, 2.0], "sizes": [2, 4, 4, 1], "m": (2, 3), "angles": (2, 6, 1), "zero": 0.0},
    **{"bytes": np.arange(12, dtype=np.int8).reshape(6, 2), "tenth": 0.1},
    **{"flat": [2, 8, 6], "block": [2, 2], "image": [3, 4], "tiled": [4, 6], "wide": [3, 7]},
}
INDICES = "c = Clip(x, low, high) k = Cast<to = 7>(c) "  # -1, 0 and 1
LARGE = INDICES + "n = Add(k, big) "  # which float32 cannot tell apart
POOL = "<kernel_shape = [2, 2], strides = [2, 2]>"
MODELS = [
    "y = GatherND(x, rows)",
    INDICES + "y = GatherND<batch_dims = 1>(x, k)",
    INDICES + "y = GatherElements<axis = 2>(x, k)",
    "y = ScatterND(x, rows, updates)",
    "y = ScatterElements<axis = 1>(x, columns, few)",
    INDICES + "y = OneHot<axis = 1>(k, three, off_on)",
    "y = CumSum(x, two)",
    LARGE + "y = CumSum<exclusive = 1, reverse = 1>(n, two)",
    LARGE + "y = ReduceSum<keepdims = 0>(n, inner)",
    LARGE + "y = ReduceMin(n, second)",
    LARGE + "y = ArgMax<axis = 2>(n)",
    "g = Greater(x, zero) y = ReduceMax(g, second)",
    'y = Einsum<equation = "bhid,bhjd->bijh">(x, x)',
    'y = Einsum<equation = "...d,de">(x, m)',
    'y = Einsum<equation = "abcd,de,aghd->cea">(x, m, x)',
    'y = Einsum<equation = "abcd,de->dbe">(x, m)',
    "y = RotaryEmbedding(x, angles, angles)",
    "y = LRN<size = 3, alpha = 0.5>(x)",
    'y = Resize<mode = "cubic">(x, , scales)',
    'y = Resize<mode = "cubic", exclude_outside = 1, '
    'coordinate_transformation_mode = "asymmetric">(x, , scales)',
    'y = Resize<mode = "linear", antialias = 1, exclude_outside = 1>(x, , , sizes)',
    "v = Reshape(x, flat) y = Col2Im(v, image, block)",
    "v = Reshape(x, flat) y = Col2Im<strides = [2, 2]>(v, tiled, block)",
    "v = Reshape(x, flat) "
    "y = Col2Im<dilations = [2, 1], pads = [1, 0, 0, 1], strides = [1, 3]>(v, wide, block)",
    "y = GridSample(x, x)",
    'y = GridSample<padding_mode = "border", align_corners = 1>(x, x)',
    'y = GridSample<mode = "nearest">(x, x)',
    f"p, i = MaxPool{POOL}(x) y = MaxUnpool{POOL}(p, i)",
    "s = SplitToSequence<axis = 1, keepdims = 0>(x) a = SequenceAt(s, two) t = SequenceInsert(s, a, one) "
    "y = ConcatFromSequence<axis = -1, new_axis = 1>(t)",
]


@pytest.mark.parametrize("nodes", MODELS)
def test_it_means_what_onnx_runtime_computes(written, nodes):
    model = written(nodes, "float[2, 4, 6, 2] x", opset=23, low=-1.0, high=1.0, **CONSTANTS)
    model.checked_ops(x=X)


@pytest.mark.parametrize("size", [1, 2, 7, 16, 37])
@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_gives_the_first_of_equal_values(written, size, largest):
    x = np.random.default_rng(size).integers(-4, 4, (2, size, 3)).astype(np.float32)
    nodes = f"y, i = TopK<axis = 1, largest = {largest}>(x, count)"
    written(nodes, f"float[2, {size}, 3] x", "y, i", count=[-(-size // 2)]).checked_ops(x=x)


def test_top_k_takes_nan_for_the_largest_and_loses_no_element(written):
    model = written("y, i = TopK(x, count)", "float[5] x", "y, i", count=[5])
    values, indices = vkrun.load(model.path)(np.float32([1, np.nan, 3, -np.inf, 2]))
    np.testing.assert_array_equal(values, [np.nan, 3, 2, 1, -np.inf])
    assert indices.tolist() == [1, 2, 4, 0, 3]


def test_quantized_weights_of_an_old_opset_are_folded(written):
    model = written(
        "w = DequantizeLinear(bytes, tenth) y = Mul(x, w)", "float[2, 4, 6, 2] x", opset=13, **CONSTANTS
    )
    assert model.checked_ops(x=X) == ["elementwise"]


def test_a_gather_that_keeps_the_order_is_no_work(written):
    everything = np.indices((2, 4)).transpose(1, 2, 0)
    assert written("y = GatherND(x, all)", "float[2, 4, 6, 2] x", all=everything).checked_ops(x=X) == []
