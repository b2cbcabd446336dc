import pickle

import numpy as np
import pytest

from vkrun.frontends.cases.load import case_from_document, load_cases, select
from vkrun.frontends.cases.write import write_cases
from vkrun.ir.errors import ProblemError, UsageError
from vkrun.ir.plan import Spec
from vkrun.numerics.tolerance import Tolerance

ADD = "op: add, inputs: {a: {shape: [2]}, b: {shape: [2]}}"
SWEPT = """
    cases:
      - name: größe
        op: conv
        sweep: {C: [3, 16], T: [float32, float16]}
        dtype: $T
        inputs:
          x: {shape: [2, 9, 9, $C]}
          w: {shape: [8, 3, 3, $C]}
          bias: {shape: [8], fill: 0.5}
        attrs: {stride: 2, padding: same, layout: nhwc, activation: relu}
        tolerance: {atol: 0.00001}
        tags: [smoke]
"""


def ids(cases):
    return [case.id for case in cases]


def test_a_sweep_is_the_product(load):
    cases = load(SWEPT)
    assert ids(cases) == [f"größe[C={c},T={t}]" for c in (3, 16) for t in ("float32", "float16")]
    last = cases[-1]
    assert last.inputs["w"].spec == Spec((8, 3, 3, 16), "float16")
    assert last.problem.outputs == {"y": Spec((2, 5, 5, 8), "float16")}
    assert (last.name, last.line, last.tags, last.tolerance) == ("größe", 2, ("smoke",), Tolerance(atol=1e-5))
    assert last.variables == {"C": 16, "T": "float16"}
    assert pickle.loads(pickle.dumps(last)) == last


def test_a_list_of_sweeps_keeps_values_together(load):
    cases = load("""
        defaults: {sweep: {OP: add}, op: $OP}
        cases:
          - name: n
            sweep: [{A: [[2, 3]], B: [1, 3]}, {A: [[]], B: 5, OP: sub}]
            inputs: {a: {shape: $A}, b: {shape: [$B]}}
    """)
    assert ids(cases) == ["n[OP=add,A=[2,3],B=1]", "n[OP=add,A=[2,3],B=3]", "n[OP=sub,A=[],B=5]"]
    assert [case.problem.outputs["y"].shape for case in cases] == [(2, 3), (2, 3), (5,)]


def test_equal_values_of_different_types_stay_apart(load):
    cases = load("""
        cases:
          - name: n
            op: add
            sweep: {V: [0.0, -0.0, 0], N: [1, 2]}
            inputs: {a: {data: [$V]}, b: {shape: [$N]}}
    """)
    assert [bool(np.signbit(case.inputs["a"].data[0])) for case in cases[::2]] == [False, True, False]


def test_long_sweep_values_give_short_distinct_ids(load):
    values = [[1] * 99 + [last] for last in (1, 2)]
    first, second = ids(load(f"cases: [{{name: n, sweep: {{V: {values}}}, {ADD}}}]"))
    assert first != second and len(first) < 80


def test_sizes_may_be_expressions(load):
    (case,) = load("""
        cases:
          - name: costs $5 and $R
            op: conv
            sweep: {R: 5}
            inputs: {x: {shape: [1, $R * 2, 6]}, w: {shape: ["dim(x, -1)", "${R}", 1]}}
            attrs: {padding: [[$R // 2, 0]], groups: "dim(x, 2)"}
    """)
    assert case.id == "costs $5 and $R[R=5]"
    assert case.attrs == {"padding": [[2, 0]], "groups": 6}
    assert case.problem.outputs["y"].shape == (1, 8, 6)


def test_defaults_merge_deeply_and_null_takes_one_away(load):
    first, second = load("""
        defaults:
          op: conv
          inputs: {x: {shape: [1, 8, 2], fill: 1}, w: {shape: [1, 2, 2]}, bias: {shape: [1]}}
          attrs: {stride: 2, padding: 1}
        cases:
          - {name: first, inputs: {x: {shape: [3, 8, 2]}}, attrs: {stride: 4}}
          - {name: second, inputs: {bias: null}}
    """)
    assert (first.inputs["x"].spec.shape, first.inputs["x"].fill) == ((3, 8, 2), 1)
    assert first.attrs == {"stride": 4, "padding": 1}
    assert (list(second.inputs), second.attrs["stride"]) == (["x", "w"], 2)


def test_anchors_and_merge_keys(load):
    _, second = load(f"cases: [&first {{name: a, {ADD}}}, {{<<: *first, name: 2024-01-31, op: sub}}]")
    assert (second.id, second.op, second.inputs["a"].spec.shape) == ("2024-01-31", "sub", (2,))


@pytest.mark.parametrize(("case_type", "own"), [("dtype: int8,", ""), ("", "dtype: int8,")])
def test_the_bias_of_an_int8_conv_is_int32(load, case_type, own):
    tensor = f"{{{own} shape: [1, 1, 1]}}"
    inputs = f"{{x: {tensor}, w: {tensor}, bias: {{shape: [1]}}}}"
    (case,) = load(f"cases: [{{name: n, op: conv, {case_type} inputs: {inputs}}}]")
    assert case.inputs["bias"].spec.dtype == "int32"


def test_expectations_take_the_outputs_shape_and_type(load):
    (case,) = load("""
        cases:
          - name: n
            op: max_pool_with_argmax
            inputs: {x: {data: [[[1], [2], [4], [3]]]}}
            attrs: {window: 2}
            expect: {y: {shape: [1, 2, 1]}, indices: {data: [1, 2]}}
    """)
    assert list(case.expect) == ["indices"]
    np.testing.assert_array_equal(case.expect["indices"].data, np.int32([[[1], [2]]]), strict=True)


def test_an_expected_refusal_waits_for_the_run(load):
    (case,) = load("cases: [{name: n, op: add, inputs: {a: {shape: [2]}, b: {shape: [3]}}, expect_error: x}]")
    assert case.problem is None and "do not broadcast" in case.refusal


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: b"\xfe\xff" + text.encode("utf-16-be"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("0.00001", "1e-5").encode(),
        lambda text: text.replace("nhwc", "NHWC").replace("same", "SAME").replace("relu", "ReLU").encode(),
        lambda text: text.replace("conv", "Conv").replace("[smoke]", "smoke").encode(),
        lambda text: text.replace("[8]", '["8"]').replace("0.5", '"0.5"').encode(),
    ],
)
def test_files_as_people_save_them(load, save):
    def meaning(cases):
        return [(c.id, c.problem, c.inputs, c.tolerance, c.tags) for c in cases]

    assert meaning(load(save(SWEPT))) == meaning(load(SWEPT))


def test_type_names_in_any_case(load):
    (case,) = load(f"cases: [{{name: n, dtype: Float16, {ADD}}}]")
    assert case.inputs["a"].spec.dtype == "float16"


def test_folders_are_searched_in_order_and_a_file_counts_once(tmp_path):
    for name in ("b.yml", "a.yaml", "sub/c.YAML", ".hidden/d.yaml", "e.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"cases: [{{name: {path.stem}, {ADD}}}]")
    assert ids(load_cases([tmp_path, tmp_path / "sub/../a.yaml"])) == ["a", "b", "c"]


def test_selection(load):
    cases = load(f"""
        defaults: {{{ADD}}}
        cases: [{{name: one, tags: [x]}}, {{name: one-more, tags: [y]}}, {{name: two, sweep: {{N: [1, 12]}}}}]
    """)
    assert ids(select(cases, ["on"])) == ["one", "one-more"]
    assert ids(select(cases, ["one", "N=1]"])) == ["one", "two[N=1]"]
    assert ids(select(cases, ["o"], ["y"])) == ["one-more"]
    with pytest.raises(UsageError, match=r"no case of 4 matches --tag 'xx'.*did you mean 'x'"):
        select(cases, [], ["xx"])


def test_what_is_written_reads_back(tmp_path):
    values = np.array([[1 + 2j, complex(-0.0, np.inf)], [complex(np.nan, 1e-30), 0.1]], np.complex64)
    document = {
        "name": "a: [$odd] #name\n'é'",
        "op": "mul",
        "dtype": "complex64",
        "inputs": {"a": {"data": values}, "b": {"shape": (np.int64(2),), "fill": "normal"}},
    }
    write_cases(tmp_path / "out.yaml", [document], "two\nlines")
    for case in (*load_cases([tmp_path / "out.yaml"]), case_from_document(document, tmp_path)):
        assert case.id == document["name"]
        assert case.inputs["a"].data.tobytes() == values.tobytes()
        assert case.inputs["b"].spec == Spec((2,), "complex64")


def test_a_bad_document_is_a_problem_error():
    with pytest.raises(ProblemError, match="needs the input 'a'"):
        case_from_document({"name": "n", "op": "add"})


@pytest.mark.parametrize("text", ["1.10", "007", "0x1F", "1e3", "1_000", "+1", "True", ".inf"])
def test_text_that_looks_like_a_number_stays_as_written(load, tmp_path, text):
    np.savez(tmp_path / "a.npz", **{text: np.ones(2)})
    cases = load(f"""
        defaults: {{tags: {text}}}
        cases:
          - {{<<: {{name: {text}}}, {ADD}}}
          - name: b
            op: add
            tags: [{text}, &size 2]
            expect_error: {text}
            inputs: {{a: {{file: a.npz, key: {text}}}, b: {{shape: [*size]}}}}
    """)
    assert (cases[0].id, cases[0].tags, cases[1].tags) == (text, (text,), (text, "2"))
    assert (cases[1].expect_error, cases[1].inputs["a"].key, cases[1].refusal) == (text, text, None)


@pytest.mark.parametrize("number", ["9" * 5000, "0x" + "f" * 5000])
def test_a_number_of_thousands_of_digits(refusal, number):
    assert "is no valid int" in refusal(f"cases: [{{name: a, seed: {number}, {ADD}}}]")
