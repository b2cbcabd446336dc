import builtins
import inspect
import subprocess
import sys

import numpy as np
import pytest

import vkrun
from vkrun.frontends.python.functions import define
from vkrun.ops.registry import signatures

X = np.arange(12, dtype=np.float32).reshape(1, 4, 3)


@pytest.mark.parametrize("op", signatures())
def test_each_op_takes_the_names_of_the_case_format(op):
    signature = signatures()[op]
    wanted = {*signature.inputs, *signature.optional_inputs, *signature.attributes, "kernel", "device"}
    if op == "concat":  # it takes its inputs as one list
        wanted = wanted - {*signature.all_inputs} | {"parts"}
    assert set(inspect.signature(getattr(vkrun, op)).parameters) == wanted
    assert op in dir(vkrun)


def test_importing_everything_hides_only_the_built_in_that_it_always_did():
    assert {*vkrun.__all__} & {*dir(builtins)} == {"pow"}
    assert {*signatures()} - {*vkrun.__all__} <= {*dir(builtins)}


def test_importing_loads_neither_numpy_nor_vulkan():
    code = "import sys, vkrun; assert not {'numpy', 'vulkan'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("kernel", ["auto", "naive"])
def test_arrays_in_arrays_out(kernel):
    y = vkrun.conv(X, np.ones((1, 2, 3), np.float32), [-20], activation="relu", kernel=kernel)
    assert (type(y), y.dtype, y.tolist()) == (np.ndarray, np.float32, [[[0], [13], [31]]])
    y, indices = vkrun.max_pool_with_argmax(X, window=2, index="pytorch", kernel=kernel)
    assert (y.tolist(), indices.tolist()) == ([[[3, 4, 5], [9, 10, 11]]], [[[1, 1, 1], [3, 3, 3]]])
    assert vkrun.avg_pool(X, 4, kernel=kernel).tolist() == [[[4.5, 5.5, 6.5]]]


@pytest.mark.parametrize(
    "saved",
    [np.asfortranarray(X), X.astype(">f4"), np.repeat(X, 2, axis=1)[:, ::2], X[:, ::-1].copy()[:, ::-1]],
)
def test_an_array_means_the_same_however_it_is_stored(saved):
    assert vkrun.add(saved, X).tolist() == (2 * X).tolist()


@pytest.mark.parametrize(
    ("a", "b", "dtype", "wanted"),
    [
        (np.int32([1]), 2, "int32", [3]),
        (2.5, np.float16([1]), "float16", [3.5]),
        (np.float32([1]), np.float64(2), "float32", [3]),
        (np.complex64([1]), 2j, "complex64", [1 + 2j]),
        (1, 2.5, "float32", 3.5),
        ([1, 2], 3, "int32", [4, 5]),
        (np.ones((0, 2), np.float32), 1, "float32", []),
    ],
)
def test_a_python_value_takes_the_other_type(a, b, dtype, wanted):
    y = vkrun.add(a, b)
    assert (y.dtype, y.tolist()) == (dtype, wanted)


def test_a_python_bias_has_the_precision_of_the_sums():
    one = np.ones((1, 1, 1), np.float16)
    assert vkrun.conv(one, one, [2049], out_dtype="float32", kernel="naive").item() == 2050


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vkrun.add(np.ones(2), 1), r"not float64.*astype\('float32'\)"),
        (lambda: vkrun.add(np.int32([1]), 0.5), "0.5, does not fit int32"),
        (lambda: vkrun.add(np.int32([1]), 2**31), "does not fit int32"),
        (lambda: vkrun.add(np.float16([1]), 1e5), "does not fit float16"),
        (lambda: vkrun.add(X, 1j), "does not fit float32"),
        (lambda: vkrun.add(X, np.int32([1])), "not int32"),
        (lambda: vkrun.add(X, [[1], [1, 2]]), "b is not an array"),
        (lambda: vkrun.add("one", 1), "a must hold numbers"),
        (lambda: vkrun.add(X, X, device=["card"]), "no Vulkan device matches"),
        (lambda: vkrun.add(X, None), "needs the input 'b'"),
        (lambda: vkrun.add(X, X, kernel="naiv"), "did you mean 'naive'"),
        (lambda: vkrun.add(X, X, device="no such card"), "no Vulkan device matches"),
        (lambda: vkrun.conv(X, X, out_dtype=np.floating), "must be float32, not floating"),
        (lambda: vkrun.conv(X[None], np.ones((0, 2**20, 2**20, 3), np.float32), padding="same"), "limit"),
        (lambda: vkrun.max_pool(X, 2.0), "whole numbers"),
        (lambda: vkrun.conv(X, np.ones((5, 4, 2), np.float32), layout="ncw"), "weight_layout to oiw"),
        (lambda: vkrun.conv(X, X, kernel="winograd"), "the winograd kernel takes only"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(vkrun.Error, match=message):
        call()


@pytest.mark.parametrize(
    "op",
    [op for op, signature in signatures().items() if signature.attributes and op not in ("concat", "split")],
)
def test_each_argument_reaches_its_own_place(op, monkeypatch):
    seen = []
    monkeypatch.setattr(define, "execute", lambda *arguments: seen.append(arguments) or [0, 0])
    inputs, attributes = signatures()[op].all_inputs, signatures()[op].attributes
    getattr(vkrun, op)(**{name: name for name in inputs + attributes})
    assert seen == [(op, list(inputs), attributes, "auto", None)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vkrun.max_pool(X), "missing a required argument: 'window'"),
        (lambda: vkrun.max_pool(X, 2, 2), "too many positional"),
        (lambda: vkrun.max_pool(X, 2, window=2), "multiple values"),
        (lambda: vkrun.max_pool(X, 2, strides=2), "max_pool.*'strides'; did you mean 'stride'"),
    ],
)
def test_a_call_that_does_not_fit_the_signature_is_a_type_error(call, message):
    with pytest.raises(TypeError, match=message):
        call()
