"""vkrun.shader, and vkrun.run on dicts."""

from textwrap import dedent

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import vkrun

SCALE = """
    #version 450
    layout(local_size_x = 16) in;
    layout(binding = 0) readonly buffer Source { float x[]; };
    layout(binding = 1) buffer Target { float y[]; };
    layout(push_constant) uniform Push { float factor; };
    void main() { uint i = gl_GlobalInvocationID.x; if (i < x.length()) y[i] OPERATOR factor * x[i]; }
"""
INVERT = """
    #version 450
    layout(binding = 0, rgba8) readonly uniform image2D x;
    layout(binding = 1, rgba8) writeonly uniform image2D y;
    void main() { ivec2 at = ivec2(gl_WorkGroupID); imageStore(y, at, 1 - imageLoad(x, at)); }
"""
Y = {"y": {"shape": ["numel(x)"]}}
X = np.arange(37, dtype=np.float32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shaders")
    (folder / "invert.comp").write_text(dedent(INVERT))
    for name, operator in (("scale", "="), ("add", "+=")):
        (folder / f"{name}.comp").write_text(dedent(SCALE).replace("OPERATOR", operator))
    return folder


@pytest.fixture
def scale(folder):
    return vkrun.shader(folder / "scale.comp", outputs=Y, threads=["numel(x)"], params={"factor": 2})


def test_arrays_give_arrays_and_tensors_give_tensors(scale, device):
    assert_array_equal(scale(x=X), 2 * X)
    first, second = scale(x=device.tensor(X), factor=0.5), scale(x=device.tensor(X[:5]) + 1)
    assert isinstance(first, vkrun.Tensor)
    assert_array_equal(first.numpy(), X / 2)
    assert_array_equal(second.numpy(), [2, 4, 6, 8, 10])


@pytest.mark.parametrize("wrap", [lambda function: function, vkrun.jit])
def test_among_ops_with_a_fill_and_in_place(folder, scale, device, wrap):
    keys = {"file": folder / "add.comp", "threads": ["numel(x)"], "push": {"factor": 3}}
    onto_one = vkrun.shader(**keys, outputs={"y": {"shape": ["numel(x)"], "fill": 1}})
    onto = vkrun.shader(**keys, outputs=Y, bind={1: ["start", "y"]})

    @wrap
    def chain(t):
        start = onto_one(x=scale(x=t + 1))
        return onto(x=t, start=start) - start, start

    for values in (X, -X, X[:0]):
        added, start = chain(device.tensor(values))
        assert_array_equal(added.numpy(), 3 * values)
        assert_array_equal(start.numpy(), 1 + 6 * (values + 1))


def test_steps_and_several_outputs(folder):
    steps = [{"bind": {1: "half"}, "push": {"factor": 0.5}}, {"bind": {0: "half"}, "push": {"factor": 6}}]
    outputs = Y | {"half": Y["y"]}
    steps = [step | {"file": folder / "scale.comp"} for step in steps]
    y, half = vkrun.shader(steps, outputs=outputs, threads=[37])(x=X)
    assert_array_equal(y, 3 * X)
    assert_array_equal(half, X / 2)


@pytest.mark.parametrize("wrap", [lambda function: function, vkrun.jit])
def test_images(folder, wrap):
    invert = vkrun.shader(
        folder / "invert.comp", outputs={"y": {"shape": [2, 3, 4], "dtype": np.uint8}}, groups=[3, 2]
    )
    run = wrap(lambda x: invert(x=x))
    for first in (0, 100):
        pixels = np.arange(first, first + 24, dtype=np.uint8).reshape(2, 3, 4)
        assert_array_equal(run(pixels), 255 - pixels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": X.astype("float64")}, "holds float32, but x is float64"),
        ({"x": X.astype("int32")}, "holds float32, but x is int32"),
        ({"x": X, "facter": 3}, "unknown argument 'facter'"),
        ({"x": X, "bias": X}, "unknown argument 'bias'"),
        ({"z": X}, "'x'"),
    ],
)
def test_a_wrong_call_is_refused(scale, arguments, message):
    with pytest.raises(vkrun.Error, match=message):
        scale(**arguments)


def test_a_shader_cannot_change_a_tensor(folder):
    swapped = vkrun.shader(folder / "add.comp", outputs=Y, threads=[1], push=[1], bind={0: "y", 1: "x"})
    with pytest.raises(vkrun.Error, match="an input such as x never changes"):
        swapped(x=X)
    with pytest.raises(vkrun.Error, match="unknown key 'thread'"):
        vkrun.shader("any.comp", outputs=Y, thread=[1])


def test_calls_on_ever_new_lengths_hold_on_to_no_memory(folder):
    head = vkrun.shader(folder / "scale.comp", outputs=Y, threads=[1], push=[1])
    with vkrun.Device() as gpu:
        before = gpu._gpu.objects.census()["Memory"]
        for mebibytes in range(70, 74):
            head(x=gpu.tensor(np.zeros(mebibytes << 18, np.float32)))
        gpu.synchronize()
        assert gpu._gpu.objects.census()["Memory"] <= before + 2


def test_run_takes_dicts_with_arrays_and_lambdas(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cases").mkdir()  # a key must not be taken for a path
    factor, shader = 3, {"file": folder / "scale.comp", "threads": ("numel(x)",), "push": {"factor": 3}}
    case = {"shader": shader, "inputs": {"x": X}, "outputs": Y, "reference": lambda x: factor * x}
    wrong = {"name": "wrong", "op": "add", "inputs": {"a": X, "b": X}, "expect": {"y": 2 * X + (X == 5)}}
    drawn = {"name": "drawn", "inputs": {"x": {"shape": ["$N"]}}, "sweep": {"N": range(1, 3)}}
    negated = {"name": "ufunc", "shader": shader | {"push": [-1]}, "reference": np.negative}
    raising = {"name": "raising", "reference": lambda x: x.missing}
    report = vkrun.run(
        case, {"cases": [wrong, case | drawn]}, [case | raising, case | negated], jobs=1, sanitize="never"
    )
    assert {result.id: result.status for result in report.cases} == {
        **dict.fromkeys(["case-1", "drawn[N=1]", "drawn[N=2]", "ufunc"], "pass"),
        **{"wrong": "fail", "raising": "error"},
    }
    assert "y[5] got 10, wanted 11" in report.failures[0].message and report.failures[0].reproduce is None
    assert f"{__file__}:" in report.failures[1].message


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"op": "add", "input": {}}, "the dict: case 'case-1': unknown key 'input'"),
        ({"cases": []}, "the list of cases is empty"),
        ({"op": "abs", "inputs": {"x": np.array(["a"])}}, "inputs.x.data must hold numbers"),
        ({"reference": lambda x, held=(n for n in ()): x}, "reference cannot be sent to a worker"),
        (7, "run takes paths and dicts, not 7"),
    ],
)
def test_run_refuses_a_bad_dict(given, message):
    with pytest.raises(vkrun.Error, match=message):
        vkrun.run(given)
