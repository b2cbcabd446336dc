"""What someone who comes from PyTorch would write."""

import ctypes
import operator

import numpy as np
import pytest
import torch

import vkrun
from vkrun.frontends.python import dlpack


@pytest.mark.parametrize("name", ["iadd", "isub", "imul", "itruediv", "ifloordiv", "imod", "ipow"])
def test_an_operator_in_place_changes_the_callers_tensor(device, name):
    p, wanted = torch.tensor([5.0, 9.0]), torch.tensor([5.0, 9.0])
    assert getattr(operator, name)(p, device.tensor([2.0, 3.0])) is p
    assert torch.equal(p, getattr(operator, name)(wanted, torch.tensor([2.0, 3.0])))


def test_a_step_of_an_optimizer(device):
    p, grad = torch.nn.Parameter(torch.ones(2)), device.tensor([1.0, 4.0])
    with torch.no_grad():
        p -= 0.5 * grad
        assert p.tolist() == [0.5, -1] and isinstance(p + grad, vkrun.Tensor)
    mask = torch.tensor([True, True])
    operator.iand(mask, grad > 2)
    assert mask.tolist() == [False, True]


def test_a_gradient_is_never_dropped_in_silence(device):
    w = torch.nn.Parameter(torch.full([2], 3.0))
    t = device.tensor([1.0, 2.0])
    for call in (lambda: vkrun.mul(w, w), lambda: t * w, lambda: w * t, lambda: vkrun.jit(lambda x: -x)(w)):
        with pytest.raises(vkrun.Error, match="requires a gradient"):
            call()
    with torch.no_grad():
        assert vkrun.mul(w, w).tolist() == [9, 9]
    assert vkrun.mul(w.detach(), 2).tolist() == [6, 6]


def test_weights_that_fit_both_orders_need_their_layout():
    x, w = torch.randn(1, 3, 8, 8), torch.randn(4, 3, 3, 3)
    dy = torch.nn.functional.conv2d(x, w)
    for call in (
        lambda: vkrun.conv(x, w, layout="nchw"),
        lambda: vkrun.conv_transpose(dy, w, layout="nchw"),
        lambda: vkrun.conv_input_grad(dy, w, x.shape, layout="nchw"),
        lambda: vkrun.conv_weight_grad(x, dy, 3, layout="nchw"),
    ):
        with pytest.raises(vkrun.Error, match='fit both orders: pass weight_layout="oihw"'):
            call()
    np.testing.assert_allclose(vkrun.conv(x, w, layout="nchw", weight_layout="oihw"), dy, atol=1e-4)
    assert vkrun.conv(x, torch.ones(4, 2, 2, 3), layout="nchw").shape == (1, 4, 7, 7)


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_an_export_says_that_it_is_a_copy(device, dtype):
    class Header(ctypes.Structure):  # of DLManagedTensorVersioned
        _fields_ = (
            *(("version", ctypes.c_uint32 * 2), ("context", ctypes.c_void_p)),
            *(("deleter", ctypes.c_void_p), ("flags", ctypes.c_uint64)),
        )

    capsule = device.tensor([1.0]).astype(dtype).__dlpack__(max_version=(1, 0))
    assert Header.from_address(dlpack._address_of(capsule, b"dltensor_versioned")).flags == 1 << 1
