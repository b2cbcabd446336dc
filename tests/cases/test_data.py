import pickle

import ml_dtypes
import numpy as np
import pytest

from vkrun.frontends.cases.case import TensorSource
from vkrun.frontends.cases.data import FILLS, generator, materialize
from vkrun.frontends.cases.npy import storable
from vkrun.frontends.cases.values import convert, read_data
from vkrun.ir.dtypes import TYPES
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec

ARRAY = np.arange(12, dtype=np.float32).reshape(3, 4)


def filled(fill, dtype, shape=(40, 50), seed=0):
    return materialize(TensorSource(Spec(shape, dtype), fill=fill), generator(seed, "case", "x"))


def file_case(tensor):
    return f"cases: [{{name: n, op: add, inputs: {{a: {{{tensor}}}, b: {{data: 1}}}}}}]"


def test_random_data_depends_on_seed_id_and_name_alone():
    keys = [(0, "case", "x"), (1, "case", "x"), (0, "other", "x"), (0, "case", "w"), (0, "cas", "ex")]
    draws = [generator(*key).integers(2**62) for key in keys]
    assert len(set(draws)) == len(keys)
    assert draws == [generator(*key).integers(2**62) for key in keys]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_fill_gives_the_shape_and_type(dtype):
    for fill in FILLS:
        for shape in [(), (0, 3), (5, 7)]:
            assert Spec.of(filled(fill, dtype, shape)) == Spec(shape, dtype)
        assert len(np.unique(filled(fill, dtype))) > 1


def test_what_the_fills_hold():
    np.testing.assert_array_equal(filled("arange", "float32", (3, 4)), ARRAY)
    normal, uniform = filled("normal", "float32"), filled("uniform", "float32")
    assert abs(normal.mean()) < 0.1 and abs(normal.std() - 1) < 0.1
    assert 0 <= uniform.min() < 0.01 and 0.99 < uniform.max() < 1
    assert np.unique(filled("integers", "float16")).tolist() == list(range(-4, 5))
    assert np.unique(filled("integers", "uint8")).tolist() == list(range(5))
    assert filled("normal", "complex64").imag.any()
    assert {-(2**31), 2**31 - 1, 0, -1, 2**24 + 1} <= set(filled("special", "int32", (32,)).tolist())


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_special_has_every_edge_and_ties(dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    spelled = [repr(value) for value in filled("special", dtype, (32,)).tolist()]
    assert {"nan", "inf", "-inf", "0.0", "-0.0", repr(largest), repr(-largest)} <= set(spelled)
    assert len(set(spelled)) < len(spelled)


@pytest.mark.parametrize(
    ("data", "dtype", "wanted"),
    [
        ([2**63 - 1, 1.0], "int64", [2**63 - 1, 1]),
        ([[True], [0]], "bool", [[True], [False]]),
        (["1+2j", "-1 - 0.5j", 3], "complex64", [1 + 2j, -1 - 0.5j, 3]),
        (["nan", "-inf", 0.1, 65504], "float16", [np.nan, -np.inf, 0.1, 65504]),
        ([[], []], "int8", [[], []]),
        (7, "float32", 7),
    ],
)
def test_data(data, dtype, wanted):
    np.testing.assert_array_equal(read_data(data, dtype), np.array(wanted, dtype), strict=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(128, "int8"), (-1, "uint8"), (1.5, "int32"), (np.nan, "int32"), (2**31, "int32"), (2, "bool"),
     (70000, "float16"), (1e39, "complex64"), (1j, "float32"), (1j, "int32")],
)  # fmt: skip
def test_values_that_do_not_fit(value, dtype):
    with pytest.raises(ProblemError, match=f"does not fit {dtype}"):
        read_data([value], dtype)
    with pytest.raises(ProblemError, match=f"does not fit {dtype}"):
        convert(np.array(value), dtype)


@pytest.mark.parametrize(
    "stored",
    [
        ARRAY,
        np.asfortranarray(ARRAY),
        ARRAY.astype(">f4"),
        np.repeat(ARRAY, 2, axis=1)[:, ::2],
        ARRAY.astype(np.float64),
        ARRAY.astype(np.int64).ravel(),
    ],
)
@pytest.mark.parametrize("source", ["file: ä.npy", "file: ä.npz, key: second"])
def test_arrays_as_people_save_them(load, tmp_path, stored, source):
    np.save(tmp_path / "ä.npy", stored)
    np.savez_compressed(tmp_path / "ä.npz", first=[1], second=stored)
    (case,) = load(file_case(f"shape: [3, 4], {source}"))
    array = materialize(case.inputs["a"], generator(0, "", ""))
    assert (array.tobytes("A"), array.shape, array.dtype) == (ARRAY.tobytes(), (3, 4), ARRAY.dtype)


def test_a_file_gives_the_shape(load, tmp_path):
    np.savez(tmp_path / "one.npz", ARRAY)
    (case,) = load(file_case("file: one.npz"))
    assert case.inputs["a"].spec == Spec((3, 4), "float32")


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        ("file: objects.npy", "holds pickled objects"),
        ("file: pickle.npy", "a pickle is never loaded"),
        ("file: words.npy", "not numbers"),
        ("file: short.npy", "is cut short"),
        ("file: empty.npy", "is not an array"),
        ("file: empty.npz", "is not an array"),
        ("file: .", "as a plain file"),
        ("file: good.npy, shape: [4, 3]", "has shape [3, 4], not [4, 3]"),
        ("file: good.npy, dtype: bool", "2.0 does not fit bool"),
        ("file: good.npy, key: a", "of a .npz file"),
        ("file: two.npz", "needs a key, one of: first, second"),
        ("file: two.npz, key: frist", "did you mean 'first'?"),
    ],
)
def test_bad_array_files(refusal, tmp_path, tensor, cause):
    np.save(tmp_path / "good.npy", ARRAY)
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.save(tmp_path / "words.npy", np.array(["one"]))
    np.savez(tmp_path / "two.npz", first=ARRAY, second=ARRAY)
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(ARRAY))
    (tmp_path / "short.npy").write_bytes((tmp_path / "good.npy").read_bytes()[:-1])
    (tmp_path / "empty.npy").touch()
    (tmp_path / "empty.npz").touch()
    message = refusal(file_case(tensor))
    assert message.startswith("cases.yaml:1: case 'n': inputs.a: ") and cause in message


def test_bfloat16_is_stored_as_float32(load, refusal, tmp_path):
    values = np.array([1.5, 2.0**100, -0.0, np.nan], "bfloat16")
    np.save(tmp_path / "a.npy", storable(values))
    text = file_case("file: a.npy").replace("op:", "dtype: bfloat16, op:")
    assert materialize(load(text)[0].inputs["a"], generator(0, "", "")).tobytes() == values.tobytes()
    np.save(tmp_path / "a.npy", values)
    assert "save it as float32" in refusal(text)
