"""Each message names the file, the line, the case and the cause."""

import pytest

from vkrun.frontends.cases.document import BYTE_LIMIT
from vkrun.frontends.cases.load import load_cases
from vkrun.ir.errors import UsageError

GOOD = """\
defaults:
  dtype: float32
cases:
  - name: first
    op: conv
    sweep: {C: [2, 3]}
    inputs:
      x: {shape: [1, 4, $C]}
      w: {shape: [2, 1, $C]}
      bias: {data: [1, 2]}
    attrs:
      stride: 1
    expect:
      y: {fill: 0}
    seed: 1
"""


@pytest.mark.parametrize(
    ("right", "wrong", "line", "cause"),
    [
        ("seed:", "sead:", 15, "unknown key 'sead'; did you mean 'seed'?"),
        ("{shape: [1", "{shap: [1", 8, "in inputs.x: unknown key 'shap'; did you mean 'shape'?"),
        ("seed: 1", "tolerance: {atoll: 1}", 15, "did you mean 'atol'?"),
        ("dtype: float32", "dtyp: float32", 2, "did you mean 'dtype'?"),
        ("float32", "flaot32", 2, "unknown dtype 'flaot32'; did you mean 'float32'?"),
        ("float32", "float64", 8, "x of conv must be float32, float16, bfloat16 or int8, not float64"),
        ("op: conv", "op: convv", 5, "unknown op 'convv'; did you mean 'conv'?"),
        ("op: conv", "op:", 4, "the key 'op' is missing"),
        ("stride: 1", "strides: 1", 12, "did you mean 'stride'?"),
        ("stride: 1", "stride: 0", 12, "stride must be at least 1"),
        ("stride: 1", "stride: $C / 2", 12, "write //"),
        ("stride: 1", "padding: smae", 12, "did you mean 'same'?"),
        ("bias:", "bais:", 10, "did you mean 'bias'?"),
        ("y:", "z:", 14, "unknown output 'z'"),
        ("seed: 1", "kernel: niave", 15, "unknown kernel of conv 'niave'; did you mean 'naive'?"),
        ("seed: 1", "seed: true", 15, "seed must be a whole number, not True"),
        ("seed: 1", "timeout: 0", 15, "timeout is 0, but must be greater than 0"),
        ("seed: 1", "tolerance: {atol: .nan}", 15, "tolerance.atol is nan"),
        ("seed: 1", "7: 1", 15, "a key must be a name, not 7"),
        ("[2, 1, $C]", "[2, 1, 2]", 9, "'first[C=3]': w of shape [2, 1, 2]"),
        ("[2, 1, $C]", "[2, 1, $CC]", 9, "unknown sweep variable '$CC'; did you mean '$C'?"),
        ("[2, 1, $C]", "[2, -1, $C]", 9, "not negative, not -1"),
        ("[2, 1, $C]", "[2, 1.5, $C]", 9, "not 1.5"),
        ("[2, 1, $C]", "[2, true, $C]", 9, "not True"),
        ("[2, 1, $C]", "[min(2, 3), 1, $C]", 9, "quote this"),
        ("[2, 1, $C]", "2", 9, "inputs.w.shape must be a list, not 2"),
        ("[1, 4, $C]", "[65536, 65536, $C]", 8, "past the limit"),
        ("{data: [1, 2]}", "[1, 2]", 10, "inputs.bias must be a map"),
        ("{data: [1, 2]}", "{fill: 1}", 10, "the key 'shape' is missing"),
        ("{data: [1, 2]}", "{shape: [2], data: [1]}", 10, "has 1 values, but the shape [2] holds 2"),
        ("{data: [1, 2]}", "{shape: [2], data: [[1], [2]]}", 10, "has shape [2, 1], not [2]"),
        ("{data: [1, 2]}", "{data: [[1], [2, 3]]}", 10, "differ in length"),
        ("{data: [1, 2]}", "{data: [1, [2]]}", 10, "[2] is not a number"),
        ("{data: [1, 2]}", "{data: [1, two]}", 10, "'two' is not a number"),
        ("{data: [1, 2]}", "{data: [1, 1e39]}", 10, "1e+39 does not fit float32"),
        ("{data: [1, 2]}", "{data: [1, 2], fill: 1}", 10, "at most one of"),
        ("{data: [1, 2]}", "{shape: [2], fill: norml}", 10, "did you mean 'normal'?"),
        ("{data: [1, 2]}", "{file: gone.npy}", 10, "gone.npy does not exist"),
        ("{data: [1, 2]}", "{shape: [2], key: a}", 10, "no file is given"),
        ("{fill: 0}", "{data: [1]}", 14, "has 1 values, but the shape [1, 4, 2] holds 8"),
        ("{fill: 0}", "{shape: [8], fill: 0}", 14, "but the output is float32 [1, 4, 2]"),
        ("{fill: 0}", "{fill: normal}", 14, "cannot be random"),
        ("{C: [2, 3]}", "{C: []}", 6, "C has no values"),
        ("{C: [2, 3]}", "[2, 3]", 6, "a sweep must be a map"),
        ("{C: [2, 3]}", "[]", 6, "the sweep is empty"),
        ("{C: [2, 3]}", "{C-in: [2]}", 6, "not 'C-in'"),
        ("[2, 3]}", "[2, 2]}", 4, "duplicate case id 'first[C=2]', first at cases.yaml:4"),
    ],
)
def test_mistake_in_a_case(refusal, right, wrong, line, cause):
    assert right in GOOD
    message = refusal(GOOD.replace(right, wrong))
    assert message.startswith(f"cases.yaml:{line}: ")
    assert "'first" in message and cause in message


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("", "cases.yaml: the file is empty"),
        ("# only this", "cases.yaml: the file is empty"),
        ("cases: []", "cases.yaml:1: the list of cases is empty"),
        ("cases:", "cases.yaml:1: cases must be a list, not empty"),
        ("cases: [3]", "cases.yaml:1: cases.0 must be a map"),
        ("- name: a", "cases.yaml:1: a case file is a map"),
        ("case: [{}]", "cases.yaml:1: unknown key 'case'; did you mean 'cases'?"),
        ("cases: [{op: add}]", "cases.yaml:1: case number 1: the key 'name' is missing"),
        (GOOD + "version: 2", "cases.yaml:16: version is 2, but must be 1"),
        (GOOD + "    seed: 2", "cases.yaml:16: duplicate key 'seed', first on line 15"),
        (GOOD + "---\n" + GOOD, "cases.yaml:16: but found another document"),
        (GOOD.replace("[1, 2]", "[1, 2"), "cases.yaml:10: expected ',' or ']'"),
        ("cases:\n\t- name: a", "cases.yaml:2: found character '\\t'"),
        ("cases: !!python/object/apply:print [1]", "cases.yaml:1: could not determine a constructor"),
        ("cases: !!int x", "cases.yaml:1: 'x' is no valid int"),
        ("cases: " + "9" * 5000, "cases.yaml:1: '9999"),
        ("cases: {[a]: 1}", "cases.yaml:1: a key must be a name"),
        ("cases: *gone", "cases.yaml:1: found undefined alias"),
        ("cases: &loop [*loop]", "cases.yaml:1: an alias refers to the value that holds it"),
        (b"cases: caf\xe9", "cases.yaml: not text in UTF-8 or UTF-16"),
        (b"\x00\x01\x02", "cases.yaml: not text in UTF-8 or UTF-16"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_mistake_in_a_file(refusal, text, start):
    assert refusal(text).startswith(start)


def test_no_break_spaces_are_pointed_out(refusal):
    assert "no-break spaces" in refusal(GOOD.replace("op: ", "op:\xa0"))


def nested_aliases(count, uses):
    return "a0: &a0 [1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * uses}]\n" for n in range(count))


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (b"#" * (BYTE_LIMIT + 1), "4 MiB"),
        ("cases: " + "[" * 100_000, "64 levels"),
        ("cases:\n" + "- " * 1000 + "1", "64 levels"),
        (nested_aliases(100, uses=1), "64 levels"),
        (nested_aliases(20, uses=9), "2,000,000 values"),
        (GOOD.replace("C: [2, 3]", ", ".join(f"V{n}: [1, 2]" for n in range(60))), "500,000 cases"),
        (GOOD.replace("[2, 1, $C]", str([1] * 33)), "32"),
    ],
    ids=["size", "brackets", "blocks", "deep-aliases", "wide-aliases", "sweep", "axes"],
)
def test_limit(refusal, text, limit):
    assert f"past the limit of {limit}" in refusal(text)


def test_paths_that_give_no_cases(tmp_path):
    with pytest.raises(UsageError, match="no case files"):
        load_cases([tmp_path])
    with pytest.raises(UsageError, match=r"gone\.yaml: cannot be read: No such file"):
        load_cases([tmp_path / "gone.yaml"])


def test_ids_are_unique_across_files(tmp_path):
    for name in ("a.yaml", "b.yaml"):
        (tmp_path / name).write_text(GOOD)
    with pytest.raises(UsageError, match=r"b\.yaml:4: duplicate case id .* first at .*a\.yaml:4"):
        load_cases([tmp_path])
