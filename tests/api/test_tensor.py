"""A Tensor beside NumPy's arrays and PyTorch's tensors."""

import operator

import numpy as np
import pytest
import torch

import vkrun

A, B = np.float32([[-3, 1, 8], [2, -1, 4]]), np.float32([2, 1, 4])
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
COMPARISONS = ["eq", "ne", "gt", "ge", "lt", "le"]


def assert_same(tensor, array):
    assert type(tensor) is vkrun.Tensor
    np.testing.assert_array_equal(tensor.numpy(), array, strict=True)


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
def test_operators_follow_numpy_on_either_side(device, name):
    function, b = getattr(operator, name), device.tensor(B)
    for left, right in [
        (device.tensor(A), b),
        (device.tensor(A), B),
        (A, b),
        (b, 2),
        (2, b),
        (np.float32(2), b),
    ]:
        plain = [value.numpy() if isinstance(value, vkrun.Tensor) else value for value in (left, right)]
        assert_same(function(left, right), function(*plain))


def test_the_sum_of_an_array_and_a_tensor_can_be_read_as_an_array(device):
    mixed, plain = A + device.tensor(B), A + B
    for read in (
        lambda value: value[1, ::2],
        lambda value: value[value > 2],
        lambda value: value.max(axis=0),
        lambda value: np.mean(value, 1),
        lambda value: value.T.tolist(),
        list,
    ):
        np.testing.assert_array_equal(read(mixed), read(plain), strict=True)


def test_unary_and_logical_operators(device):
    t = device.tensor(A)
    assert_same(-abs(+t), -abs(A))
    assert_same(np.sqrt(4.0) * t, 2 * A)
    assert_same(~(t > 1) & (t > 0) | ((t == 8) ^ False), ~(A > 1) & (A > 0) | (A == 8))
    assert not np.signbit(abs(device.tensor([0.0, -0.0]))).any()


def test_integers_divide_as_in_numpy(device):
    t = device.tensor([-7, 7])
    assert_same(t / 2, np.float32([-3.5, 3.5]))
    assert_same(np.int32([7, 14]) / t, np.float32([-1, 2]))
    assert_same(t // 2, np.int32([-4, 3]))


def test_what_numpy_did_with_a_tensor_it_still_does(device):
    t, total = device.tensor(B), B.copy()
    alias = total
    total += t
    assert total is alias and alias.tolist() == [4, 2, 8]
    assert [type(result) for result in (np.exp(t), np.add(t, 1), t - np.ones(3), np.ones(3) - t)] == [
        np.ndarray
    ] * 4
    small = np.int8([1, 2])
    assert (small == device.tensor(small)).tolist() == [True, True]
    assert (np.float64(0.5) * device.tensor([1, 2])).tolist() == [0.5, 1]
    assert np.sum(t) == 7 and (t == B).all() and not np.any(t != B)
    with pytest.raises(vkrun.Error, match="immutable"):
        np.add(B, B, out=t)


def test_it_is_hashable_and_unequal_to_other_things(device):
    one, other = device.tensor(B), device.tensor(B)
    assert {one: 1, other: 2}[other] == 2
    assert one not in (None, "one")
    with pytest.raises(TypeError):
        one + "one"


def test_sizes_and_conversions(device):
    t, scalar = device.tensor(A), device.tensor(2.5)
    assert (t.ndim, len(t), t.size, scalar.ndim, float(scalar), int(scalar)) == (2, 2, 6, 0, 2.5, 2)
    assert (f"{scalar:.2f}", f"{t}") == ("2.50", repr(t))
    with pytest.raises(TypeError, match="no length"):
        len(scalar)
    assert t.astype("float32") is t
    assert_same((t > 1).astype(np.float16), np.float16(A > 1))
    for dtype, message in [("float64", "not float64"), ("real", "NumPy type")]:
        with pytest.raises(vkrun.Error, match=message):
            t.astype(dtype)


class OnlyDLPack:
    def __init__(self, array, kind=1):
        self.__dlpack__ = lambda stream=None: array.__dlpack__()  # as before DLPack 1.0
        self.__dlpack_device__ = lambda: (kind, 0)


@pytest.mark.parametrize(
    "source",
    [
        torch.nn.Parameter(torch.tensor(A)),
        torch.tensor(A.T.copy(), requires_grad=True).T * 1,
        torch.tensor(-1j * A).conj().imag,
        OnlyDLPack(A.copy()),
    ],
    ids=["parameter", "strided", "negated", "bare"],
)
@torch.no_grad()
def test_inputs_through_dlpack(device, source):
    assert_same(device.tensor(source), A)
    assert_same(device.tensor(B) + source, A + B)
    assert vkrun.add(1, source, device=device).tolist() == (A + 1).tolist()


@pytest.mark.parametrize("source", [OnlyDLPack(A, kind=2), torch.ones(2, device="meta")])
def test_an_input_that_is_not_on_the_host(source):
    with pytest.raises(vkrun.Error, match="a is not an array"):
        vkrun.add(source, 1)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "int32", "bool", "complex64"])
def test_to_pytorch_and_back(device, dtype):
    theirs = torch.tensor(A).to(getattr(torch, dtype))
    ours = device.tensor(theirs)
    assert_same(ours, A.astype(dtype))
    torch.testing.assert_close(torch.from_dlpack(ours), theirs, rtol=0, atol=0)
    with pytest.raises(BufferError, match="copy"):
        np.from_dlpack(ours, copy=False)


def test_bfloat16_arithmetic(device):
    assert_same(device.tensor(A).astype("bfloat16") * 0.5 + [1, 2, 3], (A / 2 + [1, 2, 3]).astype("bfloat16"))


@pytest.mark.parametrize(
    "call",
    [
        lambda t, huge: vkrun.add(A, huge),
        lambda t, huge: vkrun.add([huge], 1),
        lambda t, huge: t + huge,
        lambda t, huge: t.reshape(huge),
        lambda t, huge: t.astype(huge),
        lambda t, huge: vkrun.max_pool(t, huge),
        lambda t, huge: vkrun.max_pool(t, 1, padding=[[huge, 0, 0]]),
        lambda t, huge: vkrun.conv(A[None], A[None], activation={"name": "scale", "factor": huge}),
        lambda t, huge: vkrun.add(t, t, device=huge),
        lambda t, huge: vkrun.add(t, t, kernel=huge),
    ],
)
def test_a_number_too_long_to_print_is_refused(device, call):
    with pytest.raises(vkrun.Error):
        call(device.tensor(A[None]), 10**5000)


MEMBERS = [
    lambda x: x.sum(),
    lambda x: x.mean(1, keepdims=True),
    lambda x: x.argmax(axis=0),
    lambda x: x.T,
    lambda x: x[None].transpose(2, 0, 1).squeeze(),
    lambda x: x.clip(0, 3).ravel(),
    lambda x: x[-1],
    lambda x: x[..., None, ::-2],
    lambda x: x[1, np.int64(2)],
]


@pytest.mark.parametrize("read", MEMBERS)
def test_a_member_gives_what_numpy_gives_and_under_jit_a_tensor(device, read):
    t, wanted = device.tensor(A), read(A)
    assert type(read(t)) is type(wanted)
    np.testing.assert_allclose(read(t), wanted, rtol=1e-6, strict=True)
    assert_same(vkrun.jit(read)(t), np.asarray(read(t)))


def test_numpy_does_what_the_device_lacks(device):
    t = device.tensor(A.astype("int32"))
    assert (t.sum(), t[A > 2].tolist(), t.clip(0.5).dtype, t.astype("float32").sum(dtype=float)) == (
        11,
        [8, 4],
        float,
        11,
    )
    with pytest.raises(IndexError):
        t[2]


def test_the_matrix_product(device):
    assert_same(device.tensor(A) @ A.T, A @ A.T)
    assert_same(vkrun.jit(lambda t: A @ t)(device.tensor(A.T)), A @ A.T)
    assert type(np.matmul(A, device.tensor(A.T))) is np.ndarray
