"""A shader gets the precision that GLSL promises, and with no op each element gets its own allowance."""

import pytest

SHADER = """
    #version 450
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 64) in;
    layout(binding = 0) readonly buffer A { TYPE a_at[]; };
    layout(binding = 1) readonly buffer B { TYPE b_at[]; };
    layout(binding = 2) writeonly buffer Y { TYPE y[]; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        if (i >= y.length()) return;
        TYPE a = a_at[i], b = b_at[i];
        y[i] = TYPE(FORMULA);
    }
"""


def verdict(project, formula, keys, dtype="float32", a="shape: [8000]", b="shape: [8000]"):
    glsl = {"int32": "int"}.get(dtype, f"{dtype}_t")
    project.write("formula.comp", SHADER.replace("FORMULA", formula).replace("TYPE", glsl))
    return project.run(f"""
        dtype: {dtype}
        shader: {{file: formula.comp, threads: [numel(y)], bind: {{0: a, 1: b}}}}
        inputs: {{a: {{{a}}}, b: {{{b}}}}}
        {keys}
    """)


def against(project, formula, python, **keys):
    project.write("hooks.py", f"from numpy import *\ndef f(a, b):\n    a = float64(a)\n    return {python}")
    hook = "reference: hooks.py:f\n        outputs: {y: {shape: [numel(a)]}}"
    return verdict(project, formula, hook, **keys)


@pytest.mark.parametrize(
    ("formula", "python", "status"),
    [
        ("1 / (a * a)", "a**-2", "pass"),
        ("abs(a) > 1 ? 0 : 1 / (a * a)", "a**-2", "fail"),
        ("a < -0.5 ? 0 : exp(10 * a)", "exp(10 * a)", "fail"),
        ("1.001e-9 * a", "1e-9 * a", "fail"),
        ("exp(a) - 1", "expm1(a)", "pass"),
        ("a > 3 ? 6 * a : log(1 + exp(6 * a))", "logaddexp(0, 6 * a)", "pass"),
        ("log(1 + exp(6 * a))", "logaddexp(0, 6 * a)", "fail"),
        ("50 * a * (1 + tanh(2 * a))", "50 * a * (1 + tanh(2 * a))", "pass"),
    ],
)
def test_an_outlier_widens_no_other_element_and_formulas_may_cancel(project, formula, python, status):
    result = against(project, formula, python)
    assert (result.status, result.findings) == (status, ()), result.message


def test_small_data_of_the_user_s_own_is_held_as_tightly(project):
    tiny = {"a": "data: [1e-9, 2e-9, 3e-9, 1e6]", "b": "data: [0, 0, 0, 0]"}
    assert against(project, "a < 1 ? 1.001 * a : a", "a", **tiny).status == "fail"
    stated = "outputs: {y: {shape: [4]}}\n        expect: {y: {data: [1e-9, 2e-9, 3e-9, 1e6]}}"
    assert verdict(project, "a < 1 ? 1.001 * a : a", stated, **tiny).status == "fail"


@pytest.mark.parametrize(
    ("op", "formula", "status"),
    [
        ("floor_div", "floor(a / b)", "pass"),
        ("floor_div", "trunc(a / b)", "fail"),
        ("mod", "mod(a, b)", "pass"),
        ("mod", "a - b * trunc(a / b)", "fail"),
    ],
)
def test_a_quotient_may_round_across_a_whole_number(project, op, formula, status):
    result = verdict(
        project, formula, f"op: {op}", "float16", "shape: [8000], fill: normal", "shape: [8000], fill: normal"
    )
    assert result.status == status, result.message


@pytest.mark.parametrize(
    ("op", "formula", "dtype", "words"),
    [
        ("pow", "pow(a, b)", "float32", "GLSL leaves pow(a, b) undefined for a < 0"),
        ("mod", "a - a / b * b", "int32", "GLSL leaves a % b undefined for a negative operand"),
    ],
)
def test_a_failure_says_what_glsl_leaves_undefined(project, op, formula, dtype, words):
    result = verdict(project, formula, f"op: {op}", dtype, "data: [-7, 7]", "data: [2, 2]")
    assert result.status == "fail" and words in result.message, result.message
    assert "GLSL leaves" not in verdict(project, "a", f"op: {op}", dtype, "data: [7]", "data: [2]").message
