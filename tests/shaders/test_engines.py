"""What the shaders of real engines do, with no edit to the shader."""

import subprocess
from dataclasses import replace

import pytest

from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import judge_plan, run_case
from vkrun.frontends.cases.load import load_cases
from vkrun.frontends.cases.running import plan_shader
from vkrun.host import paths
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.spirv.glslang import Source, compile_glsl
from vkrun.spirv.standalone import without_folders

EXAMPLES = load_cases([paths.CONFIGS / "examples"])


def strip(project, name, output):
    code = compile_glsl(Source(project.folder / name))
    subprocess.run(["spirv-opt", "--strip-debug", "-", "-o", project.folder / output], input=code, check=True)


@pytest.mark.parametrize("case", {case.name: case for case in EXAMPLES}.values(), ids=lambda case: case.id)
def test_examples_pass(case, project):
    result = run_case(case, project.gpu)
    assert result.status == "pass", result.message


def test_includes_type_defines_aliases_and_an_unused_binding(project):
    sizes = [
        f'"{function}({tensor}, {axis})"'
        for tensor in "aby"
        for function in ("dim", "stride")
        for axis in (3, 2, 1, 0)
    ]
    project.check(f"""
        op: mul
        sweep: [{{T: float32, GLSL: float}}, {{T: float16, GLSL: float16_t}}]
        shader:
          file: strided_binary.comp
          include_dirs: include
          defines: {{A_TYPE: float, B_TYPE: $GLSL, D_TYPE: $GLSL, "OP(x, y)": (x * y)}}
          threads: [numel(y)]
          bind: {{0: a, 1: b, 2: y}}
          push: [numel(y), {", ".join(sizes)}]
          push_default: 0
        inputs: {{a: {{shape: [2, 3, 4, 5]}}, b: {{shape: [2, 1, 4, 1], dtype: $T}}}}
        outputs: {{y: {{dtype: $T}}}}
    """)


def test_function_like_macros_shape_hints_and_a_dummy(project):
    results = [run_case(case, project.gpu) for case in load_cases([project.folder / "hinted_conv.yaml"])]
    assert [(result.status, result.message) for result in results] == [("pass", "")] * 3


@pytest.mark.parametrize(
    "layout",
    [
        "push_constant, std430",
        "push_constant, scalar",
        "set = 2, binding = 5, std140",
        "set = 1, binding = 0, scalar",
    ],
)
def test_thirty_members_land_at_the_modules_offsets(project, layout):
    scalars = ["uint8_t", "int16_t", "float16_t", "int8_t", "uint16_t"] * 4 + ["bool", "int", "float", "uint"]
    declarations = " ".join(f"{kind} m{number};" for number, kind in enumerate(scalars))
    reads = [f"m{number}" for number in range(len(scalars))]
    reads += ["wide", "v.x", "v.y", "v.z", "grid[0][0]", "grid[0][1]", "grid[1][0]", "grid[1][1]"]
    reads += [
        "pairs[0].tag",
        "pairs[0].at.x",
        "pairs[0].at.y",
        "pairs[1].tag",
        "pairs[1].at.x",
        "pairs[1].at.y",
    ]
    reads += ["rows[0][0]", "rows[0][1]", "rows[1][0]", "rows[1][1]", "last"]
    project.write(
        "members.comp",
        f"""
        #version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_scalar_block_layout : require
        struct Pair {{ int8_t tag; i16vec2 at; }};
        layout({layout}) uniform Block {{
            {declarations} int64_t wide; f16vec3 v; int16_t grid[2][2]; Pair pairs[2];
            layout(row_major) f16mat2 rows; uint8_t last;
        }} p;
        layout(binding = 0) buffer Y {{ float y[]; }};
        void main() {{ {" ".join(f"y[{index}] = float(p.{read});" for index, read in enumerate(reads))} }}
        """,
    )
    values = [-n if kind.startswith("int") else 1 if kind == "bool" else n for n, kind in enumerate(scalars)]
    rest = [-(2**40), 0.5, 1.5, -2.5, *range(31, 46)]
    by_name = ", ".join(f"m{number}: {value}" for number, value in enumerate(values)).replace(
        "m20: 1", "m20: true"
    )
    by_name += f", Block.wide: {-(2**40)}, p.v: [0.5, 1.5, -2.5], grid: [[31, 32], [33, 34]]"
    by_name += ', pairs: [{tag: 35, at: [36, 37]}], "pairs[1].tag": 38, "p.pairs[1].at": [39, 8 * 5]'
    by_name += ", rows: [41, 42, 43, 44], last: 45"
    for push in (f"{{{by_name}}}", values + rest):
        project.check(f"""
            shader: {{file: members.comp, groups: 1, push: {push}}}
            outputs: {{y: {{shape: [{len(reads)}]}}}}
            expect: {{y: {{data: {values + rest}}}}}
            tolerance: {{atol: 0}}
        """)


def test_blocks_that_share_a_member_name_and_a_tensor_in_a_uniform_block(project):
    project.write(
        "blocks.comp",
        """
        #version 450
        layout(push_constant) uniform Push { int n; int both; } push;
        layout(set = 1, binding = 0) uniform Extra { int n; int both; } extra;
        layout(set = 1, binding = 1) uniform Table { ivec4 table; };
        layout(set = 1, binding = 2) uniform Unused { int nobody_asks; };
        layout(set = 1, binding = 3) uniform sampler2D unused_image;
        layout(set = 3, binding = 7) buffer Y { int y[]; };
        void main() { y[0] = push.n; y[1] = extra.n; y[2] = push.both + extra.both; y[3] = table.w; }
        """,
    )
    project.check("""
        dtype: int32
        shader: {file: blocks.comp, groups: 1, push: {push.n: 1, Extra: {n: 2}, both: 4}, bind: {"1.1": t}}
        inputs: {t: {data: [5, 6, 7, 9]}}
        outputs: {y: {shape: [4]}}
        expect: {y: {data: [1, 2, 8, 9]}}
    """)


def test_variables_on_one_binding_work_in_place_through_all_steps(project):
    project.write(
        "twice.comp",
        """
        #version 450
        layout(binding = 0) buffer In { float x[]; };
        layout(binding = 0) buffer Out { float y[]; };
        void main() { for (int i = 0; i < x.length(); i++) y[i] = x[i] * x.length(); }
        """,
    )
    project.check("""
        shader:
          - {file: twice.comp, groups: 1}
          - {file: twice.comp, groups: 1, bind: {0: x}}
        inputs: {x: {data: [1, 2, 3]}}
        outputs: {y: {shape: [3]}}
        expect: {y: {data: [9, 18, 27]}}
    """)


@pytest.mark.parametrize("target_env", ["vulkan1.0", "vulkan1.2", "vulkan1.3"])
def test_threads_are_rounded_up_after_specialization(project, target_env):
    project.write(
        "sizes.comp",
        """
        #version 450
        layout(local_size_x_id = 4, local_size_y = 2) in;
        layout(binding = 0) buffer Y { uint y[]; };
        void main() { y[0] = gl_WorkGroupSize.x; y[1] = gl_NumWorkGroups.x; y[2] = gl_NumWorkGroups.y; }
        """,
    )
    project.check(f"""
        shader: {{file: sizes.comp, target_env: {target_env}, constants: {{4: 8}}, threads: [17, 3]}}
        outputs: {{y: {{shape: [3], dtype: uint32}}}}
        expect: {{y: {{data: [8, 3, 2]}}}}
    """)


def test_a_required_subgroup_size_and_an_output_that_starts_as_zero(project):
    project.write(
        "lanes.comp",
        """
        #version 450
        #extension GL_KHR_shader_subgroup_basic : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer Y { uint y[]; };
        void main() { if (subgroupElect()) atomicAdd(y[0], 1); }
        """,
    )
    case = """
        shader: {{file: lanes.comp, groups: 1, subgroup_size: {}}}
        outputs: {{y: {{shape: [1], dtype: uint32, fill: 0}}}}
        expect: {{y: {{data: [{}]}}}}
    """
    size = project.gpu.limits.subgroup_sizes[-1]
    project.check(case.format(size, 128 // size))
    result = project.run(case.format(1024, 0))
    assert result.status == "skip" and "subgroup size of 1024" in result.message


def test_stripped_names(project):
    strip(project, "scale.comp", "bare.spv")
    for push in ("[3, 2]", "{0: 3, 1: 2}"):
        project.check(project.scale(file="bare.spv", push=push, bind="{0: x, 1: y}", constants="{0: 0}"))
    assert "no tensor is bound to binding 0, binding 1" in project.run(project.scale(file="bare.spv")).message


@pytest.mark.parametrize(("op", "average"), [("max_pool", "false"), ("avg_pool", "true")])
def test_slang(project, op, average):
    project.check(f"""
        op: {op}
        shader:
          file: pool.slang.spv
          entry: pool
          constants: {{AVERAGE: {average}}}
          push: {{batch: N}}
          threads: [C, OW, N]
        inputs: {{x: {{shape: [2, 11, 19]}}}}
        attrs: {{window: 3, stride: 2}}
    """)


def test_slangs_second_entry_point_needs_nothing_of_the_first(project):
    project.check("""
        shader: {file: pool.slang.spv, entry: copy, threads: 3}
        inputs: {x: {data: [1, 2, 3]}}
        outputs: {y: {shape: [3]}}
        expect: {y: {data: [1, 2, 3]}}
    """)


def test_a_missing_feature_is_named(project):
    case = next(
        case for case in EXAMPLES if case.inputs.get("w") and case.inputs["w"].spec.dtype == "float16"
    )
    limits = project.gpu.limits
    with pytest.raises(UnsupportedError, match="storageBuffer16BitAccess"):
        plan_shader(case, replace(limits, features=limits.features - {"storageBuffer16BitAccess"}))


def test_a_float16_accumulator_fails_unless_the_case_says_so(project):
    text = (paths.CONFIGS / "examples/conv.comp").read_text()
    text = text.replace("16bit_storage", "explicit_arithmetic_types").replace("float sums", "float16_t sums")
    text = text.replace("= bias[min(first + t, K - 1)]", "= float16_t(bias[min(first + t, K - 1)])")
    project.write("half.comp", text.replace("value * float(", "float16_t(value) * float16_t("))
    case = """
        op: conv
        shader: {{file: half.comp, defines: {{WEIGHT: float}}, threads: [OW, OH, K]}}
        inputs: {{x: {{shape: [1, 6, 6, 8]}}, w: {{shape: [4, 3, 3, 8]}}, bias: {{shape: [4]}}}}
        attrs: {{acc_dtype: {}}}
    """
    assert project.run(case.format("float32")).status == "fail"
    project.check(case.format("float16"))


def test_truths_in_another_type(project):
    project.write(
        "less.comp",
        """
        #version 450
        layout(binding = 0) buffer A { float a[]; };
        layout(binding = 1) buffer B { float b[]; };
        layout(binding = 2) buffer Y { uint y[]; };
        void main() { for (int i = 0; i < y.length(); i++) y[i] = a[i] < b[i] ? 1 : NO; }
        """,
    )
    case = """
        op: less
        shader: {{file: less.comp, groups: 1, defines: {{NO: {}}}}}
        inputs: {{a: {{shape: [40]}}, b: {{shape: [40]}}}}
        outputs: {{y: {{dtype: uint32}}}}
    """
    project.check(case.format(0))
    assert project.run(case.format(256)).status == "fail"


def test_tuning_replaces_constants_and_defines_and_the_grid_follows(project):
    case = next(case for case in EXAMPLES if case.name == "example-conv")
    plans = [plan_shader(case, project.gpu.limits, {"TILE": tile}) for tile in case.shader.tune["TILE"]]
    assert [plan.steps[0].groups[2] for plan in plans] == [12, 6, 4, 2]
    assert {judge_plan(case, project.gpu, plan).status for plan in plans} == {"pass"}
    assert (
        judge_plan(case, project.gpu, plan_shader(case, project.gpu.limits, {"WEIGHT": "int"})).status
        == "fail"
    )
    with pytest.raises(ShaderError, match="did you mean 'TILE'"):
        plan_shader(case, project.gpu.limits, {"TILES": 2})


@pytest.mark.parametrize("name", ["example-blocked-depthwise", "example-row-norms"])
def test_artifacts_replay_a_shader_case(project, name):
    case = [case for case in EXAMPLES if case.name == name][-1]
    plan = plan_shader(case, project.gpu.limits)
    idle = replace(plan, steps=())
    result = judge_plan(case, project.gpu, idle, CheckOptions(artifacts=project.folder / "saved"))
    assert result.status == "fail" and "never written" in result.message
    (replay,) = load_cases([project.folder / "saved"])
    again = plan_shader(replay, project.gpu.limits)  # of the copied sources, whose paths are in its modules
    assert again.slots == plan.slots
    for step, first in zip(again.steps, plan.steps, strict=True):
        assert without_folders(step.module.code) == without_folders(first.module.code)
        assert replace(step, module=first.module) == first
    assert run_case(replay, project.gpu).status == "pass"
