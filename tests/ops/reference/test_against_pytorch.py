"""PyTorch is the independent implementation.

In float64 it must agree with the references. In float32 it is a right kernel, which the bounds must admit.
"""

import itertools
import math

import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, Phase, assume, given, reject, seed, settings
from hypothesis import strategies as st
from torch.nn import functional

from vkrun.check.fuzz.problems import problems
from vkrun.check.verdict.samples import samples
from vkrun.frontends.cases.load import case_from_document
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.numerics.activations import ACTIVATIONS
from vkrun.numerics.intervals import Rules, as_parts, is_narrow
from vkrun.ops.binary import problem as binary
from vkrun.ops.reference import compute, expect
from vkrun.ops.registry import make_problem, signatures

TORCH_ACTIVATIONS = {
    **{name: getattr(functional, name) for name in ACTIVATIONS if hasattr(functional, name)},
    "linear": lambda x: x,
    "hardsigmoid": lambda x, slope, offset: (slope * x + offset).clamp(0, 1),
    "clip": torch.clamp,
    "scale": torch.mul,
    # Its own vector code gives NaN at infinity, and overflows just below.
    "gelu": lambda x: torch.where(x > 1e30, x, functional.gelu(x)),
}


def drawn(examples):
    quick = settings(
        max_examples=examples,
        phases=[Phase.generate],
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    return lambda test: seed(0)(quick(given(data=st.data())(test)))


def draw_case(data, op):
    try:
        case = case_from_document(data.draw(problems(op)))
    except ProblemError:
        reject()
    assume(all(spec.size for spec in (*case.problem.inputs.values(), *case.problem.outputs.values())))
    return case


def as_tensor(array):
    """PyTorch does not know NumPy's bfloat16."""
    if array.dtype == "bfloat16":
        return torch.from_numpy(array.astype("float32")).bfloat16()
    return torch.from_numpy(array)


def channels_first(array, window):
    return as_tensor(array if window.channels_first else np.moveaxis(array, -1, 1).copy())


def as_laid_out(tensor, window):
    return tensor.numpy() if window.channels_first else np.moveaxis(tensor.numpy(), 1, -1)


def per_axis(window, field):
    return [getattr(axis, field) for axis in window.axes]


def torch_conv(conv, inputs, dtype):
    def activated(tensor, activation):
        return (
            TORCH_ACTIVATIONS[activation.name](tensor.to(dtype), *activation.parameters)
            .to(tensor.dtype)
            .to(dtype)
        )

    window, layout = conv.window, conv.weight_layout
    x = activated(channels_first(inputs["x"], window), conv.input_activation)
    w = as_tensor(inputs["w"]).movedim((layout.index("o"), layout.index("i")), (0, 1))
    y = getattr(functional, f"conv{len(window.axes)}d")(
        functional.pad(x, [pad for axis in window.axes[::-1] for pad in (axis.before, axis.after)]),
        activated(w, conv.weight_activation).contiguous(),
        as_tensor(inputs["bias"]).to(dtype) if "bias" in inputs else None,
        stride=per_axis(window, "stride"),
        dilation=per_axis(window, "dilation"),
        groups=conv.groups,
    )
    if "residual" in inputs:
        y = y + channels_first(inputs["residual"], window).to(dtype)
    if conv.activation.name == "prelu":
        slopes = as_tensor(inputs["alpha"]).to(dtype).reshape(-1, *[1] * len(window.axes))
        return as_laid_out(torch.where(y < 0, y * slopes, y), window)
    return as_laid_out(activated(y, conv.activation), window)


@drawn(120)
def test_conv(data):
    case = draw_case(data, "conv")
    conv = case.problem
    output = conv.outputs["y"].dtype
    for sample in samples(case, 0):
        expected = expect(conv, sample.inputs, Rules(zero_mean=sample.zero_mean))["y"]
        with np.errstate(all="ignore"):
            wide = torch_conv(conv, sample.inputs, torch.float64)
            if output == "int32":
                addends = (sample.inputs.get(name, 0) for name in ("bias", "residual"))
                assume(sum(np.abs(each, dtype=float).max() for each in addends) < 2**30)  # it does not wrap
                np.testing.assert_array_equal(expected.want, wide)
                continue
            if all(source.generated for source in case.inputs.values()):
                rounds_twice = is_narrow(conv.inputs["x"].dtype)  # PyTorch goes by way of float32
                np.testing.assert_allclose(
                    expected.want, wide, rtol=1e-9, atol=1e-2 if rounds_twice else 1e-9
                )
            narrow = wide if conv.acc_dtype == "float64" else torch_conv(conv, sample.inputs, torch.float32)
            assert expected.admits(narrow.astype("float32").astype(output)).all()


def torch_pool(pool, x):
    """Values and PyTorch's indices. It has no uneven padding, so that is done here."""
    window = pool.window
    sizes = {"kernel_size": per_axis(window, "taps"), "stride": per_axis(window, "stride")}
    pads = [pad for axis in window.axes[::-1] for pad in (axis.before, axis.after + axis.stride)]
    padded = functional.pad(channels_first(x, window).double(), pads, value=-math.inf)
    maximum = getattr(functional, f"max_pool{len(window.axes)}d")
    y, flat = maximum(padded, dilation=per_axis(window, "dilation"), return_indices=True, **sizes)
    kept = (..., *(slice(axis.outputs) for axis in window.axes))
    cells = np.unravel_index(flat[kept].numpy(), padded.shape[2:])
    return y[kept], [cell - axis.before for cell, axis in zip(cells, window.axes, strict=True)]


@drawn(100)
def test_max_pool(data):
    case = draw_case(data, "max_pool_with_argmax")
    assume(case.inputs["x"].generated)
    pool, window = case.problem, case.problem.window
    for sample in samples(case, 0):
        got = compute(pool, sample.inputs)
        x = sample.inputs["x"]
        np.testing.assert_array_equal(got["y"].astype(float), as_laid_out(torch_pool(pool, x)[0], window))
        if pool.ties == "last":  # PyTorch takes the first: rank equal values by their place
            x = np.argsort(np.argsort(x, axis=None, kind="stable")).reshape(x.shape)
        cells = torch_pool(pool, x)[1]
        n, c, *outputs = np.indices(cells[0].shape)
        p, pixels = np.ravel_multi_index(cells, per_axis(window, "size")), window.input_pixels
        taps = [
            (cell + axis.before - output * axis.stride) // axis.dilation
            for cell, axis, output in zip(cells, window.axes, outputs, strict=True)
        ]
        indices = {
            "tensorflow": (p + n * pixels * pool.include_batch_in_index) * window.channels + c,
            "pytorch": p,
            "onnx": (n * window.channels + c) * pixels + p,
            "window": np.ravel_multi_index(taps, per_axis(window, "taps")),
        }[pool.index]
        np.testing.assert_array_equal(got["indices"], as_laid_out(torch.from_numpy(indices), window))


@pytest.mark.parametrize("rank", [1, 2, 3])
def test_pools_with_pytorch_s_own_padding_and_rounding(rank):
    x = np.random.default_rng(0).standard_normal((2, 3, *(5, 6, 7)[:rank]), np.float32)
    x.flat[::29] = np.nan
    for taps, stride, padding, ceil, count in itertools.product(
        (2, 3, 4), (1, 2, 3), (0, 1), *[(False, True)] * 2
    ):
        attrs = {"window": taps, "stride": stride, "padding": padding, "layout": f"nc{'dhw'[-rank:]}"}
        attrs["rounding"] = "ceil" if ceil else "floor"
        arguments = (torch.from_numpy(x), taps, stride, padding)
        average = make_problem("avg_pool", {"x": Spec.of(x)}, attrs | {"count_padding": count})
        got = getattr(functional, f"avg_pool{rank}d")(*arguments, ceil_mode=ceil, count_include_pad=count)
        expected = expect(average, {"x": x}, Rules())["y"]
        np.testing.assert_allclose(expected.want, got, atol=1e-6)
        assert expected.admits(got.numpy()).all()

        # Among NaNs, PyTorch takes the last.
        argmax = make_problem(
            "max_pool_with_argmax", {"x": Spec.of(x)}, attrs | {"index": "pytorch", "ties": "last"}
        )
        got = getattr(functional, f"max_pool{rank}d")(*arguments, ceil_mode=ceil, return_indices=True)
        for want, theirs in zip(compute(argmax, {"x": x}).values(), got, strict=True):
            np.testing.assert_array_equal(want, theirs)


@pytest.mark.parametrize("taps", [1, 2, 3, 4])
@pytest.mark.filterwarnings("ignore:Using padding='same'")
def test_same_padding(taps):
    rng = np.random.default_rng(0)
    inputs = {
        "x": rng.standard_normal((1, 2, 7), np.float32),
        "w": rng.standard_normal((3, 2, taps), np.float32),
    }
    attrs = {"padding": "same", "dilation": 3, "layout": "ncw", "weight_layout": "oiw"}
    conv = make_problem("conv", {name: Spec.of(array) for name, array in inputs.items()}, attrs)
    theirs = functional.conv1d(
        *(torch.from_numpy(a).double() for a in inputs.values()), padding="same", dilation=3
    )
    np.testing.assert_allclose(compute(conv, inputs)["y"], theirs, atol=1e-12)


TORCH_BINARY = {
    **{op: getattr(torch, op) for op in binary.OPERATIONS if hasattr(torch, op)},
    "div": lambda a, b: torch.div(a, b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "floor_div": torch.floor_divide,
    "mod": torch.remainder,
    "equal": torch.eq,
    "squared_difference": lambda a, b: torch.square(a - b),
    "prelu": lambda a, b: torch.where(a >= 0, a, a * b),
    "elu_grad": lambda a, b: torch.where(b >= 0, a, a * (b + 1)),
}


@pytest.mark.parametrize(
    ("op", "dtype"), [(op, dtype) for op in binary.OPERATIONS for dtype in signatures()[op].types]
)
@pytest.mark.parametrize("fill", [{}, {"fill": "special"}], ids=["generated", "special"])
def test_binary(op, dtype, fill):
    tensors = {"a": {"shape": [3, 40, 1], **fill}, "b": {"shape": [40], **fill}}
    case = case_from_document({"name": op, "op": op, "dtype": dtype, "inputs": tensors})
    for sample in samples(case, 0):
        a, b = np.broadcast_arrays(sample.inputs["a"], sample.inputs["b"])
        shared = np.ones(a.shape, bool)  # where PyTorch has an answer, and means the same
        if dtype == "int32" and op in ("div", "floor_div", "mod"):
            shared = (b != 0) & ((a != -(2**31)) | (b != -1))
        elif op == "mod":  # its vector code overflows, and keeps the dividend's sign of zero
            with np.errstate(all="ignore"):
                shared = (np.abs(a / b) != np.inf) & (np.fmod(a, b) != 0)
        elif dtype == "complex64" and op != "mul":  # it multiplies b by 1+0j
            shared = np.isfinite(b)
        wide = torch.float32 if is_narrow(dtype) else None
        theirs = TORCH_BINARY[op](*(as_tensor(x[shared]).to(wide) for x in (a, b))).numpy()
        expected = expect(case.problem, sample.inputs, Rules())["y"].map(lambda array: array[shared])  # noqa: B023
        with np.errstate(over="ignore"):
            theirs = as_parts(theirs.astype(case.problem.outputs["y"].dtype))
        if dtype == "complex64":
            theirs = np.where(theirs == expected.want, expected.want, theirs)  # and so loses the sign of zero
        assert expected.admits(theirs).all()
