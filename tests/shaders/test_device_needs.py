"""What a shader needs of a device: features of atomics, and subgroups."""

from dataclasses import replace

import pytest

from vkrun.backends.executors import open_executor
from vkrun.frontends.cases.running import plan_shader
from vkrun.ir.errors import UnsupportedError
from vkrun.spirv.cache import load_shader
from vkrun.spirv.source import Source

ATOMIC = """
    #version 450
    #extension GL_EXT_shader_atomic_float2 : require
    #extension GL_EXT_shader_atomic_float : require
    #extension GL_EXT_shader_atomic_int64 : require
    #extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
    layout(binding = 0) buffer Y { float y; uint count; uint64_t wide; };
    layout(binding = 1, r32f) uniform image2D texels;
    shared float total;
    shared uint64_t total_wide;
    void main() { BODY; }
"""
MATRIX = """
    #version 450
    #pragma use_vulkan_memory_model
    #extension GL_KHR_cooperative_matrix : require
    #extension GL_KHR_memory_scope_semantics : require
    layout(local_size_x_id = 0) in;
    layout(binding = 0) buffer Y { float y[]; };
    void main() {
        coopMatStore(coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator>(1), y, 0, 16, 0);
    }
"""
Y = "outputs: {y: {shape: [256]}}\nexpect: {y: {fill: 1}}"


def limits_of(device):
    return open_executor(f"sim:{device}").limits


@pytest.mark.parametrize(
    ("body", "features", "devices"),
    [
        ("atomicAdd(y, 1)", ["BufferFloat32AtomicAdd"], "amd intel nvidia"),
        ("atomicAdd(total, 1)", ["SharedFloat32AtomicAdd"], "amd nvidia"),
        ("atomicMax(total, 1)", ["SharedFloat32AtomicMinMax"], "amd intel"),
        ("atomicExchange(y, 1)", ["BufferFloat32Atomics"], "amd intel nvidia"),
        ("imageAtomicAdd(texels, ivec2(0), 1)", ["ImageFloat32AtomicAdd"], "nvidia"),
        (
            "atomicAdd(total_wide, atomicOr(wide, 1))",
            ["BufferInt64Atomics", "SharedInt64Atomics"],
            "amd nvidia",
        ),
        ("atomicAdd(count, 1)", [], "amd intel nvidia"),
    ],
)
def test_an_atomic_needs_the_feature_of_its_memory(project, body, features, devices):
    module = load_shader(Source(project.write("atomic.comp", ATOMIC), {"BODY": body})).module
    needed = {name for name in module.features if "Atomic" in name}
    assert needed == {f"shader{name}" for name in features}
    assert [
        name for name in ("amd", "intel", "nvidia") if needed <= limits_of(name).features
    ] == devices.split()


def test_cooperative_matrices_get_full_subgroups(project):
    project.write("matrix.comp", MATRIX)
    (whole,), (broken,) = (
        project.load(f"shader: {{file: matrix.comp, groups: 1, constants: {{0: {size}}}}}\n{Y}")
        for size in ("2 * SUBGROUP_SIZE", 48)
    )
    limits = limits_of("nvidia")
    (step,) = plan_shader(whole, limits).steps
    assert (step.subgroup_size, step.local_size) == (32, (64, 1, 1))  # so the pipeline asks for full ones
    with pytest.raises(UnsupportedError, match="48, is no multiple of the subgroup size 32"):
        plan_shader(broken, limits)
    with pytest.raises(UnsupportedError, match="computeFullSubgroups"):
        plan_shader(whole, replace(limits, subgroup_sizes=()))


def test_a_workgroup_has_only_so_many_subgroups_of_a_required_size(project):
    (case,) = project.load(project.scale(subgroup_size=8))
    limits = limits_of("intel")
    plan_shader(case, replace(limits, workgroup_subgroups=2))
    with pytest.raises(UnsupportedError, match=r"2, are past .* 1 \(maxComputeWorkgroupSubgroups\)"):
        plan_shader(case, replace(limits, workgroup_subgroups=1))
    assert project.gpu.limits.workgroup_subgroups or not project.gpu.adapter.can_require_subgroup_size
