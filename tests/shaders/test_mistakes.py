"""A mistake gets a precise answer: before the run if the file shows it, else as that case's error."""

import pytest

from vkrun.ir.errors import UsageError
from vkrun.spirv.glslang import Source, compile_glsl


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"file": "gone.comp"}, "gone.comp: No such file"),
        ({"constants": "{OFSET: 1}"}, "did you mean 'OFFSET'"),
        ({"constants": "{7: 1}"}, "(known: OFFSET)"),
        ({"constants": "{OFFSET: 1.5}"}, "the constant OFFSET is int32"),
        ({"constants": "{OFFSET: 1 << 31}"}, "which 2147483648 does not fit"),
        ({"push": "{count: 3, factr: 2}"}, "did you mean 'factor'? (known: count, factor)"),
        ({"push": "{count: 3}"}, "no value for the member factor"),
        ({"push": "{count: -1, factor: 2}"}, "count is uint32 (0 to 4294967295), which -1 does not fit"),
        ({"push": "{count: 3, factor: 1e39}"}, "factor is float32, which 1e+39 does not fit"),
        ({"push": "{count: [3], factor: 2}"}, "which [3] does not fit"),
        ({"push": "[3, 2, 1]"}, "push has 3 values, but the shader takes 2 (count, factor)"),
        ({"push": "{count: numel(z), factor: 2}"}, "unknown name 'z'"),
        ({"threads": "[3 // OFFSET]"}, "division by zero"),
        ({"threads": "[2 - 3]"}, "cannot be negative"),
        ({"bind": "{5: x}"}, "(known: 0 (Source, x), 1 (Target, y))"),
        ({"bind": "{1: null}"}, "the output y is bound nowhere"),
        ({"entry": "other", "file": "pool.slang.spv"}, "(known: pool, copy)"),
        ({"defines": "{A: 1}", "file": "pool.slang.spv"}, "takes no defines"),
    ],
)
def test_what_does_not_bind_is_an_error(project, changes, message):
    result = project.run(project.scale(**changes))
    assert result.status == "error" and message in result.message, result.message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"threads": "[min(3, 4)]"}, "quote this"),
        ({"push": "{count: min(3, 4), factor: 2}"}, "quote this"),
        ({"defines": "{F(a, b): a}"}, "quote this"),
        ({"threads": "[6 / 2]"}, "write //"),
        ({"threads": "[9 ** 9 ** 9]"}, "only integers"),
        ({"threads": "[x.shape]"}, "only integers"),
        ({"threads": "[1, 1, 1, 1]"}, "one to three counts"),
        ({"threads": None}, "one of threads and groups"),
        ({"groups": "[1]"}, "one of threads and groups"),
        ({"constant": "{}"}, "did you mean 'constants'"),
        ({"bind": "{0: z}"}, "unknown tensor 'z'"),
        ({"push": "3"}, "push must be a map"),
        ({"target_env": "vulkan2"}, "unknown target_env"),
        ({"subgroup_size": "12"}, "a power of two"),
    ],
)
def test_a_bad_shader_key_is_refused_with_its_line(project, changes, message):
    with pytest.raises(UsageError, match=r"case\.yaml:4: ") as refusal:
        project.load(project.scale(**changes))
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("", "needs the key 'op', or else 'outputs'"),
        ("outputs: {y: {shape: [3]}}", "nothing says what y should be"),
        ("outputs: {a: {shape: [3]}}", "two tensors are named a"),
        ("outputs: {y: {data: [3]}}", "right values go under expect"),
        ("outputs: {y: {shape: [3]}}\nreference: ref.py", "must read file.py:function"),
        ("op: add\nreference: ref.py:f", "give op or reference, not both"),
        ("op: add\nkernel: naive", "has a shader of its own"),
        ("op: add\noutputs: {z: {}}", "unknown output of add 'z'"),
        ("op: add\noutputs: {y: {shape: [4]}}", "another layout needs unpack"),
        ("op: add\noutputs: {y: {dtype: int32}}", "y of this add is float32"),
        ("op: add\noutputs: {y: {pack: f.py:pack}}", "needs unpack too"),
    ],
)
def test_keys_that_do_not_go_together(project, keys, message):
    with pytest.raises(UsageError) as refusal:
        project.load(
            f"shader: {{file: s.comp, groups: 1}}\ninputs: {{a: {{shape: [3]}}, b: {{shape: [3]}}}}\n{keys}"
        )
    assert message in str(refusal.value)


def test_shader_keys_without_a_shader(project):
    with pytest.raises(UsageError, match="pack is for your own shader"):
        project.load("op: add\ninputs: {a: {shape: [3], pack: f.py:pack}, b: {shape: [3]}}")


def test_a_glsl_error_has_its_file_and_line(project):
    project.write("lib/helpers.glsl", "float one() { return 1.0; }\nfloat two() { return missing; }\n")
    project.write("bad.comp", '#version 450\n#include "lib/helpers.glsl"\nvoid main() {}\n')
    result = project.run(project.scale(file="bad.comp"))
    assert result.status == "error" and "helpers.glsl:2: 'missing' : undeclared identifier" in result.message


def test_an_unbound_buffer_is_named_with_the_tensors(project):
    project.write("other.comp", (project.folder / "scale.comp").read_text().replace("x[", "data["))
    message = project.run(project.scale(file="other.comp")).message
    assert "binding 0 (Source, data)" in message and "which of x, y" in message


def test_a_truncated_module(project):
    code = compile_glsl(Source(project.folder / "scale.comp"))
    (project.folder / "cut.spv").write_bytes(code[:-40])
    result = project.run(project.scale(file="cut.spv"))
    assert result.status == "error" and "cut.spv: the module is truncated" in result.message


def test_no_glslang(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project.folder))
    monkeypatch.setenv("XDG_CACHE_HOME", str(project.folder))
    result = project.run(project.scale())
    assert result.status == "error" and "apt install glslang-tools" in result.message


def test_in_place_needs_equal_sizes(project):
    result = project.run(project.scale(bind="{1: [x, y]}").replace("[1, 2, 3]", "[1, 2]"))
    assert "x takes 8 bytes and y takes 12" in result.message


def test_a_problem_outside_requires_is_skipped(project):
    result = project.run(project.scale(requires="[numel(x) == 3, OFFSET > 0]"))
    assert (result.status, result.message) == ("skip", "the shader requires OFFSET > 0, but OFFSET is 0")


def test_an_overrun_fails(project):
    result = project.run(project.scale(push="{count: 5, factor: 2}"))
    assert result.status == "fail" and "wrote 8 bytes past y" in result.message
