"""The references against autograd in float64. In float32, PyTorch is a right kernel and must pass."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from vkrun.check.verdict.samples import samples
from vkrun.frontends.cases.load import case_from_document
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.numerics.chooser import Chooser
from vkrun.numerics.intervals import Rules
from vkrun.ops.reference import compute, expect
from vkrun.ops.registry import family_of, make_problem

NONLINEAR = ("activation", "input_activation", "weight_activation")


def drawn(op, count=30):
    """Seeded random problems with no activation, and each one's random reals."""
    pick, family = random.Random(0).randrange, family_of(op)
    while count:
        inputs, attrs = family.fuzzing.draw(op, "float32", Chooser(pick, family.fuzzing.budgets[1:3]))
        attrs = {name: value for name, value in attrs.items() if name not in (*NONLINEAR, "acc_dtype")}
        inputs.pop("alpha", None)
        try:
            case = case_from_document({"name": "case", "op": op, "inputs": inputs, "attrs": attrs})
        except ProblemError:
            continue
        if all(spec.size for spec in (*case.problem.inputs.values(), *case.problem.outputs.values())):
            count -= 1
            yield case.problem, list(samples(case, 0))[-1]


def to_torch(array, layout, dtype):
    """With the channels first, or as oihw."""
    axes = [layout.index(letter) for letter in ("nc" if "n" in layout else "oi")]
    return torch.from_numpy(np.moveaxis(array, axes, (0, 1)).copy()).to(dtype)


def from_torch(tensor, layout):
    axes = [layout.index(letter) for letter in ("nc" if "n" in layout else "oi")]
    return np.moveaxis(tensor.detach().numpy(), (0, 1), axes)


def each(window, field):
    return [getattr(axis, field) for axis in window.axes]


def padded(x, window, value=0.0):
    """Far enough for a window that hangs over the end."""
    pads = [pad for axis in window.axes[::-1] for pad in (axis.before, axis.after + axis.stride)]
    return functional.pad(x, pads, value=value)


def kept(y, window):
    return y[(..., *map(slice, each(window, "outputs")))]


def conv_gradients(conv, dtype, x=None, w=None, dy=None):
    window = conv.window
    x = np.zeros(conv.inputs["x"].shape) if x is None else x
    w = np.zeros(conv.inputs["w"].shape) if w is None else w
    x, w = (
        to_torch(x, window.layout, dtype).requires_grad_(),
        to_torch(w, conv.weight_layout, dtype).requires_grad_(),
    )
    keywords = {"stride": each(window, "stride"), "dilation": each(window, "dilation"), "groups": conv.groups}
    y = kept(getattr(functional, f"conv{len(window.axes)}d")(padded(x, window), w, **keywords), window)
    y.backward(to_torch(dy, window.layout, dtype))
    return {"dx": from_torch(x.grad, window.layout), "dw": from_torch(w.grad, conv.weight_layout)}


def check(problem, sample, theirs):
    ((name, expected),) = expect(problem, sample.inputs, Rules(zero_mean=sample.zero_mean)).items()
    np.testing.assert_allclose(expected.want, theirs(torch.float64)[name], rtol=1e-9, atol=1e-9)
    assert expected.admits(theirs(torch.float32)[name]).all(), problem


@pytest.fixture(autouse=True)
def plain_sums():
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        torch.backends.nnpack.flags(enabled=False),
    ):
        yield


@pytest.mark.parametrize("op", ["conv_input_grad", "conv_weight_grad"])
def test_conv_gradients(op):
    for problem, sample in drawn(op):
        check(problem, sample, lambda dtype: conv_gradients(problem.forward, dtype, **sample.inputs))  # noqa: B023


def test_conv_transpose():
    def theirs(dtype):
        window, inputs = problem.window, sample.inputs
        whole = getattr(functional, f"conv_transpose{len(window.axes)}d")(
            to_torch(inputs["x"], window.layout, dtype),
            to_torch(inputs["w"], problem.weight_layout, dtype),
            stride=each(window, "stride"),
            dilation=each(window, "dilation"),
            groups=problem.groups,
        )
        y = kept(
            functional.pad(whole, [pad for a in window.axes[::-1] for pad in (-a.before, a.outputs)]), window
        )
        if "bias" in inputs:
            y = y + torch.from_numpy(inputs["bias"]).reshape(-1, *[1] * len(window.axes))
        return {"y": from_torch(y, window.layout)}

    for problem, sample in drawn("conv_transpose"):
        check(problem, sample, theirs)


def test_max_pool_grad():
    for problem, sample in drawn("max_pool_grad"):
        window = problem.window
        x = np.random.default_rng(0).permutation(np.prod(window.input_shape)).reshape(window.input_shape)
        indices = compute(problem.forward, {"x": x.astype("float32")})["indices"]

        def theirs(dtype, x=x, window=window, dy=sample.inputs["dy"]):
            x = to_torch(x, window.layout, dtype).requires_grad_()
            sizes = each(window, "taps"), each(window, "stride")
            pool = getattr(functional, f"max_pool{len(window.axes)}d")
            y = kept(pool(padded(x, window, -1.0), *sizes, dilation=each(window, "dilation")), window)
            y.backward(to_torch(dy, window.layout, dtype))
            return {"dx": from_torch(x.grad, window.layout)}

        check(problem, replace(sample, inputs=sample.inputs | {"indices": indices}), theirs)


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize(("taps", "stride", "padding"), [(2, 2, 0), (3, 2, 1), (4, 1, 2), (2, 3, 1)])
@pytest.mark.parametrize("ceil", [False, True])
def test_with_pytorch_s_own_padding_and_rounding(rank, taps, stride, padding, ceil):
    x = torch.randn((2, 3, *(5, 6, 7)[:rank]), generator=torch.manual_seed(0), dtype=torch.float64)
    attrs = {"window": taps, "stride": stride, "padding": padding, "rounding": "ceil" if ceil else "floor"}
    attrs |= {"layout": f"nc{'dhw'[-rank:]}", "input_shape": x.shape}

    def ours(op, more, **inputs):
        arrays = {
            name: t.detach().numpy().astype("int32" if name == "indices" else "float32")
            for name, t in inputs.items()
        }
        problem = make_problem(op, {name: Spec.of(array) for name, array in arrays.items()}, attrs | more)
        return next(iter(compute(problem, arrays).values()))

    for count in (False, True):
        average = getattr(functional, f"avg_pool{rank}d")
        y = average(x.requires_grad_(), taps, stride, padding, ceil_mode=ceil, count_include_pad=count)
        (dx,) = torch.autograd.grad(y, x, y)
        np.testing.assert_allclose(ours("avg_pool_grad", {"count_padding": count}, dy=y), dx, atol=1e-6)

    maximum = getattr(functional, f"max_pool{rank}d")
    y, indices = maximum(x.detach(), taps, stride, padding, ceil_mode=ceil, return_indices=True)
    unpooled = torch.zeros_like(x).flatten(2).scatter(2, indices.flatten(2), y.flatten(2)).view_as(x)
    if not ceil:  # it checks the size as if for floor
        assert unpooled.equal(
            getattr(functional, f"max_unpool{rank}d")(y, indices, taps, stride, padding, x.shape)
        )
    np.testing.assert_array_equal(
        ours("max_unpool", {"index": "pytorch"}, x=y, indices=indices), unpooled.float()
    )
