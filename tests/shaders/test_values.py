"""Buffer addresses, parameters and float expressions."""

import pytest

from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document
from vkrun.frontends.cases.shader_keys import with_shader
from vkrun.ir.errors import UsageError
from vkrun.ir.findings import Finding, Severity

POINTERS = """
    #version 450
    #extension GL_EXT_buffer_reference_uvec2 : require
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
    layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
    layout(push_constant) uniform Push { Floats x; uvec2 pair; int shift; };
    layout(binding = 0) uniform Block { float factor; uint64_t wide; };
    void main() {
        uint i = gl_GlobalInvocationID.x;
        Floats(wide + 4 * int64_t(shift)).at[i] = x.at[i] + Floats(pair).at[i] * factor;
    }
"""


def pointers(project, **members):
    project.write("pointers.comp", POINTERS)
    push = {"pair": "address(x)", "shift": 0, "factor": 1, "wide": "address(y)"} | members
    (case,) = project.load(project.scale(file="pointers.comp", push=push))
    return run_case(case, project.gpu, options=CheckOptions(sanitize="never"))


def test_addresses_in_pointers_wide_integers_and_uniform_blocks(project):
    assert pointers(project).status == "pass"
    assert pointers(project, wide="address(x, y)").status == "pass"


@pytest.mark.parametrize(("shift", "message"), [(-2, "wrote 8 bytes before y"), (1, "wrote 4 bytes past y")])
def test_guard_bands_lie_on_both_sides(project, shift, message):
    assert message in pointers(project, shift=shift).message


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"shift": "address(y)"}, "shift is int32, but an address needs a pointer or 64 bits"),
        ({"wide": "address(z)"}, "unknown tensor 'z'"),
        ({"wide": "2 * address(y)"}, "or address(TENSOR) + BYTES"),
        ({"wide": 0}, "the output y is bound nowhere"),
    ],
)
def test_a_bad_address(project, members, message):
    result = pointers(project, **members)
    assert result.status == "error" and message in result.message, result.message


def with_keys(case, *lines):
    return case + "".join(f"    {line}\n        " for line in lines)


def test_params_fill_members_and_constants_and_reach_expressions(project):
    case = project.scale(push="{count: floor(half * 2)}", requires="[half > 1.25]")
    project.check(with_keys(case, "params: {factor: 2.0, half: 1.5, OFFSET: 0}"))
    project.check(project.scale(push="{count: 3, factor: 6 / numel(x)}"))
    assert "write //" in project.run(project.scale(push="{count: 6 / 2, factor: 2}")).message


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (["params: {x: 1}"], "a tensor is named x too"),
        (["params: {a-b: 1}"], "cannot be a name"),
        (["params: {k: [1]}"], "params.k must be a number"),
        (["params: {k: 1}", "fuzz: {kk: [1, 2]}"], "did you mean 'k'"),
        (["params: {k: 1}", "fuzz: {k: [3, 2]}"], "write the lowest first"),
        (["params: {k: 1}", "fuzz: {k: 3}"], "must be [lowest, highest]"),
        (['fuzz: {"dim(x, 1)": [1, 2]}'], "no axis 1"),
        (['fuzz: {"dim(x, 0)": [1, 2.5]}'], "takes whole numbers"),
    ],
)
def test_bad_params_and_ranges_are_refused_with_their_line(project, keys, message):
    with pytest.raises(UsageError, match=r"case\.yaml:\d+: ") as refusal:
        project.load(with_keys(project.scale(), *keys))
    assert message in str(refusal.value)


def test_a_case_is_written_out_again_whole(project):
    text = project.scale(allow='[race, "bounds:lib/my.comp:41"]', subgroup_sizes="[64, 32]")
    text = text.replace("[1, 2, 3]", "[1, 2, 3], pack: C4c")
    (case,) = project.load(
        with_keys(text, "params: {k: 2, f: 0.5}", 'fuzz: {f: [0, 1], "dim(x,-1)": [1, 9]}')
    )
    document = {"name": "again", "inputs": {"x": {"shape": ["k"]}}, "params": {"k": 7}}
    again = case_from_document(with_shader(document | {"expect": {"y": {"fill": 0}}}, case.shader))
    assert (again.shader.params, again.inputs["x"].spec.shape) == ({"k": 7, "f": 0.5}, (7,))
    assert repr(again.shader.fuzz) == "{'f': (0.0, 1.0), 'dim(x, 0)': (1, 9)}"
    assert (again.shader.steps, again.shader.layouts) == (case.shader.steps, case.shader.layouts)

    (step,) = again.shader.steps
    assert step.subgroup_sizes == (32, 64)
    places = [("/a/lib/my.comp", 41), ("/a/lib/my.comp", 42), ("/a/glib/my.comp", 41), (None, None)]
    findings = [Finding("bounds", Severity.ERROR, "", *place) for place in places]
    assert [any(each.covers(finding) for each in step.allow) for finding in findings] == [
        True,
        False,
        False,
        False,
    ]


@pytest.mark.parametrize("key", ["threads", "push_default"])
@pytest.mark.parametrize("number", ["10**5000", "0x" + "f" * 5000, "1 + 0x" + "f" * 400], ids=len)
def test_a_huge_number_is_refused_in_words(project, key, number):
    try:
        result = project.run(project.scale(push="{count: 3}", **{"push_default": 2, key: number}))
        assert result.status == "error"
        message = result.message
    except UsageError as error:
        message = str(error)
    assert 0 < len(message) < 700
