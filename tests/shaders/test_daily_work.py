"""A drafted case, and the causes that a failure names."""

from dataclasses import replace

import pytest
from typer.testing import CliRunner

from vkrun.check.verdict.run import run_case
from vkrun.cli.app import app
from vkrun.frontends.cases.load import load_cases
from vkrun.frontends.cases.running import plan_shader
from vkrun.host import paths
from vkrun.ir.errors import UnsupportedError

TWO_DEFAULTS = """
    #version 450
    layout(constant_id = 0) const uint BLOCK = 8;
    layout(local_size_x_id = 0) in;
    layout(binding = 0) readonly buffer First { float data_a[]; };
    layout(binding = 1) buffer Second { float data_b[]; };
    layout(binding = 2) buffer Third { float data_d[]; };
    layout(push_constant) uniform Push { uint ne; };
    void main() {
        uint i = gl_WorkGroupID.x * BLOCK + gl_LocalInvocationID.x;
        if (i < ne) data_d[i] = data_a[i] - data_b[i];
    }
"""


def drafted(project, file, *options):
    done = CliRunner().invoke(app, ["inspect", str(file), "--case", *options])
    assert done.exit_code == 0, done.output
    return done.output, project.folder / "draft.yaml"


@pytest.mark.parametrize(
    ("name", "example", "options", "op"),
    [
        ("$my: sub.comp", None, [], "sub"),
        ("avgpool.comp", "texture_pool.comp", ["-D", "FORMAT=rgba16f"], "avg_pool"),
        ("mul.comp", "pointers.comp", [], "mul"),
    ],
)
def test_a_draft_runs_as_it_is(project, name, example, options, op):
    text = (paths.CONFIGS / "examples" / example).read_text() if example else TWO_DEFAULTS
    draft, file = drafted(project, project.write(name, text.replace("step", "stride")), *options)
    file.write_text(draft)
    (case,) = load_cases([file])
    result = run_case(case, project.gpu)
    assert (case.op, result.status) == (op, "pass"), draft + result.message


@pytest.mark.parametrize(
    ("name", "op"),
    [("mul_mm", None), ("mul_mat_vec", None), ("add_id", None), ("submean", None), ("mul_f32", "mul")],
)
def test_a_draft_names_an_op_only_if_the_file_does(project, name, op):
    draft, file = drafted(project, project.write(f"{name}.comp", TWO_DEFAULTS))
    file.write_text(draft)
    assert load_cases([file])[0].op == op


def test_a_draft_leaves_null_what_it_cannot_guess(project):
    draft, file = drafted(project, project.folder / "scale.comp")
    file.write_text(draft)
    assert "no value for the member factor" in run_case(load_cases([file])[0], project.gpu).message
    project.write("scale.py", "def reference(x): return 3 * x")
    file.write_text(draft.replace("factor: null", "factor: 3"))
    assert run_case(load_cases([file])[0], project.gpu).status == "pass"


def test_two_defaults_are_named_until_the_constant_is_set(project):
    project.write("two.comp", TWO_DEFAULTS)
    case = """
        op: %s
        shader: {file: two.comp, groups: 1, push: [8], bind: {0: a, 1: b, 2: y}, constants: {%s}}
        inputs: {a: {shape: [8]}, b: {shape: [8]}}
    """
    message = project.run(case % ("sub", "")).message
    assert "constant 0 has two defaults" in message and "constants: {BLOCK: 8}" in message
    project.check(case % ("sub", "BLOCK: 8"))
    assert "two defaults" not in project.run(case % ("add", "BLOCK: 8")).message


@pytest.mark.parametrize("dtype", ["float16", "float64"])
def test_a_failure_names_a_tensor_of_another_type_than_its_buffer(project, dtype):
    result = project.run(project.scale().replace("{data: [1, 2, 3]}", f"{{data: [1, 2, 3], dtype: {dtype}}}"))
    assert result.status == "fail" and f"holds float32, but x is {dtype}" in result.message
    assert "holds" not in project.run(project.scale(push="{count: 3, factor: 5}")).message


def test_an_assumed_subgroup_size(project):
    project.write(
        "lanes.comp",
        """
        #version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer Y { uint y[]; };
        void main() { uint lanes = subgroupAdd(1u); if (gl_LocalInvocationIndex == 0) y[0] = lanes; }
        """,
    )
    case = "shader: {file: lanes.comp, groups: 1, %s}\n"
    case += "outputs: {y: {shape: [1], dtype: uint32}}\nexpect: {y: {data: [128]}}"
    limits = project.gpu.limits
    assert f"the subgroup size here is {limits.subgroup_size}" in project.run(case % "").message
    (meant,) = project.load(case % "subgroup_sizes: [128]")
    assert plan_shader(meant, replace(limits, subgroup_sizes=(64, 128))).steps[0].subgroup_size == 128
    with pytest.raises(UnsupportedError, match="meant for a subgroup size of 128"):
        plan_shader(meant, limits)
