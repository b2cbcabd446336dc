"""Instructions and modes whose one right answer a device at hand may not give, or not have."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest

from vkrun.backends.sim.simulation import Options
from vkrun.check.verdict.run import run_case

FLOATS = """#version 450
#extension GL_EXT_spirv_intrinsics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_vote : require
#extension GL_EXT_shader_quad_control : require
layout(local_size_x = 8) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
spirv_instruction(id = 116) float quantized(float p);
spirv_instruction(set = "GLSL.std.450", id = 53) float scaled(float p, int64_t exponent);
MODE
void main() {
    float p = a[gl_LocalInvocationID.x], q = b[gl_LocalInvocationID.x];
    y[gl_LocalInvocationID.x] = float(RESULT);
}
"""
TOWARD_ZERO = "spirv_execution_mode(capabilities = [4468], 4463, 32);"
FLUSH = "spirv_execution_mode(capabilities = [4465], 4460, 32);"
EPSILON, BELOW_ONE = 2.0**-23, 1 - 2.0**-24
HEAD = """OpCapability Shader
OpCapability VariablePointersStorageBuffer
{capabilities}
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %y
OpExecutionMode %main LocalSize 1 1 1
OpName %y "y"
OpDecorate %ints ArrayStride 4
OpDecorate %pointer ArrayStride 4
OpDecorate %block Block
OpMemberDecorate %block 0 Offset 0
OpDecorate %y DescriptorSet 0
OpDecorate %y Binding 0
%void = OpTypeVoid
%signature = OpTypeFunction %void
%bool = OpTypeBool
%int = OpTypeInt 32 0
%float = OpTypeFloat 32
%ints = OpTypeRuntimeArray %int
%block = OpTypeStruct %ints
%0 = OpConstant %int 0
%1 = OpConstant %int 1
%3 = OpConstant %int 3
%half = OpConstant %float 0.5
{declarations}
%main = OpFunction %void None %signature
%entry = OpLabel
{body}
OpReturn
OpFunctionEnd
"""
COMPARED = {
    "capabilities": "",
    "declarations": """%pointer = OpTypePointer StorageBuffer %int
        %to_block = OpTypePointer StorageBuffer %block
        %y = OpVariable %to_block StorageBuffer""",
    "body": """%first = OpAccessChain %pointer %y %0 %0
        %second = OpPtrAccessChain %pointer %first %1
        %last = OpAccessChain %pointer %y %0 %3
        %same = OpPtrEqual %bool %first %last
        %other = OpPtrNotEqual %bool %first %last
        %chosen = OpSelect %pointer %same %first %last
        %distance = OpPtrDiff %int %last %second
        %flag = OpSelect %int %other %1 %0
        OpStore %chosen %distance
        OpStore %second %flag""",
}
UNTYPED = {
    "capabilities": 'OpCapability UntypedPointersKHR\nOpExtension "SPV_KHR_untyped_pointers"',
    "declarations": """%pointer = OpTypeUntypedPointerKHR StorageBuffer
        %y = OpUntypedVariableKHR %pointer StorageBuffer %block""",
    "body": """%length = OpUntypedArrayLengthKHR %int %block %y 0
        OpStore %y %length
        %second = OpUntypedAccessChainKHR %pointer %block %y %0 %1
        OpStore %second %half
        %bits = OpLoad %int %second
        %third = OpUntypedPtrAccessChainKHR %pointer %int %second %1
        OpStore %third %bits""",
}


@pytest.fixture
def limits(nvidia):
    features = {"shaderRoundingModeRTZFloat32", "shaderDenormFlushToZeroFloat32", "shaderQuadControl"}
    features |= {"shaderUntypedPointers", "shaderMaximalReconvergence"}
    return replace(nvidia.limits, features=nvidia.limits.features | features)


@pytest.mark.parametrize(
    ("mode", "result", "a", "b", "expected"),
    [
        (
            TOWARD_ZERO,
            "p + q",
            [1, -1, 1, 3e38],
            [0.75 * EPSILON, -0.75 * EPSILON, -1e-30, 3e38],
            [1, -1, BELOW_ONE, 3.4028235e38],
        ),
        (TOWARD_ZERO, "p / q", [1, -1], [3, 3], [0.3333333, -0.3333333]),
        (FLUSH, "p * q", [1e-20, 1e-40], [1e-20, 1e30], [0, 0]),
        ("", "quantized(p) * q", [2.0**-20, 1 + EPSILON, 1e6], [2**20, 1, 1], [0, 1, np.inf]),
        ("", "scaled(p, int64_t(q))", [3, 3], [-(2**32), 2], [0, 12]),
        (
            "",
            "float16_t(p) * float16_t(q)",
            [2.0**-12, 300, 1 + 2.0**-11],
            [1.5 * 2**-12, 300, 1],
            [2.0**-23, np.inf, 1],
        ),
        ("", "subgroupQuadAll(p > 0)", [1, 1, 1, 1, 1, 0, 1, 1], [0], [1] * 4 + [0] * 4),
        ("", "subgroupQuadAny(p > 0)", [0, 0, 0, 0, 0, 1, 0, 0], [0], [0] * 4 + [1] * 4),
    ],
)
def test_a_float_result(simulate, limits, tmp_path, mode, result, a, b, expected):
    (file := tmp_path / "floats.comp").write_text(FLOATS.replace("MODE", mode).replace("RESULT", result))
    inputs = {"a": np.resize(np.float32(a), 8), "b": np.resize(np.float32(b), 8)}
    simulation = simulate({"file": str(file), "groups": [1]}, inputs, {"y": {"shape": [8]}}, limits=limits)[0]
    assert simulation.findings == ()
    assert simulation.outcome().outputs["y"].tolist() == np.resize(np.float32(expected), 8).tolist()


@pytest.mark.parametrize(
    ("parts", "expected"), [(COMPARED, [0, 1, 0, 2]), (UNTYPED, [4, 0x3F000000, 0x3F000000, 0])]
)
def test_pointers(simulate, limits, tmp_path, parts, expected):
    file = tmp_path / "pointers.spv"
    command = ["spirv-as", "--target-env", "vulkan1.3", "-o", file, "-"]
    if subprocess.run(command, input=HEAD.format(**parts).encode(), check=parts is COMPARED).returncode:
        pytest.skip("this spirv-as is older than untyped pointers")
    outputs = {"y": {"shape": [4], "dtype": "uint32", "fill": 0}}
    simulation = simulate({"file": str(file), "groups": [1]}, {}, outputs, Options(), limits)[0]
    assert simulation.findings == ()
    assert simulation.outcome().outputs["y"].tolist() == expected


RELAXED = """#version 450
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_spirv_intrinsics : require
layout(local_size_x = 64) in;
OPERANDS
shared float cell[64];
spirv_instruction(id = 224) void unchecked(int execution, int memory, int semantics);
void main() {
    uint t = gl_LocalInvocationID.x;
    cell[t] = a[t] + b[t];
    BARRIER;
    y[63 - t] = cell[63 - t];
}
"""


@pytest.mark.parametrize(
    ("barrier", "allowed"),
    [
        # glslang refuses this one from release 16 on.
        (
            "controlBarrier(2, 2, gl_StorageSemanticsShared, gl_SemanticsRelaxed)",
            [("barrier", 13), ("race", 14)],
        ),
        ("unchecked(2, 2, gl_StorageSemanticsShared)", [("race", 14)]),
    ],
)
def test_a_relaxed_barrier_fails_whichever_tool_sees_it_first(adding, nvidia, tmp_path, barrier, allowed):
    case = adding(tmp_path / "relaxed.comp", RELAXED, 64, {"defines": {"BARRIER": barrier}})
    result = run_case(case, nvidia)
    (finding,) = result.findings
    assert (result.status, finding.file) == ("fail", str(tmp_path / "relaxed.comp"))
    assert (finding.kind, finding.line) in allowed


def test_an_index_that_leaves_its_array_is_reported_and_reaches_what_a_device_would(simulate, tmp_path):
    (file := tmp_path / "beyond.comp").write_text("""#version 450
        layout(local_size_x = 4) in;
        layout(binding = 0) readonly buffer X { float x[2]; };
        layout(binding = 1) writeonly buffer Y { float y[2]; };
        void main() { y[gl_LocalInvocationID.x] = x[gl_LocalInvocationID.x]; }""")
    x = np.arange(4, dtype="f")
    simulation = simulate({"file": str(file), "groups": [1]}, {"x": x}, {"y": {"shape": [4]}})[0]
    assert {(each.kind, each.severity) for each in simulation.findings} == {("bounds", "error")}
    assert simulation.outcome().outputs["y"].tolist() == x.tolist()
