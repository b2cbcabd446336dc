import contextlib
import random
import struct

import pytest

from vkrun.ir.errors import ShaderError
from vkrun.spirv.describe import describe
from vkrun.spirv.glslang import validate
from vkrun.spirv.reflect import Reflection

SHADER = """
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    #extension GL_EXT_spirv_intrinsics : require
    spirv_execution_mode(extensions = ["SPV_KHR_float_controls"], capabilities = [4467], 4462, 16);
    layout(local_size_x_id = 0, local_size_y = 2) in;
    layout(constant_id = 1) const int TILE = 4;
    layout(constant_id = 2) const bool WIDE = true;
    layout(constant_id = 3) const float SLOPE = 0.5;
    layout(buffer_reference) buffer Halves { float16_t at[]; };
    layout(push_constant) uniform Push { int count; Halves source; vec3 shift; } push;
    layout(set = 1, binding = 2) writeonly buffer Output { float y[]; };
    layout(binding = 0) readonly buffer Spare { float spare[]; };
    shared float16_t tile[WIDE ? TILE * gl_WorkGroupSize.x : 1];
    shared float unused[100];
    float last() { return y.length(); }
    void main() { tile[push.count] = push.source.at[0] * 2.0hf; y[0] = tile[0] * SLOPE + last(); }
"""


@pytest.mark.parametrize("target_env", ["vulkan1.1", "vulkan1.3"])
def test_sizes_follow_the_constants(reflect, target_env):
    shader = reflect(SHADER, target_env=target_env)
    constants = shader.pack_constants({0: 16, "TILE": 3})
    assert constants == ((0, b"\x10\0\0\0"), (1, b"\3\0\0\0"))
    assert (shader.local_size(()), shader.local_size(constants)) == ((1, 2, 1), (16, 2, 1))
    assert shader.shared_bytes(constants) == 3 * 16 * 2
    assert shader.shared_bytes(shader.pack_constants({"WIDE": False})) == 2
    assert ("maintenance4" in shader.module.features) == (target_env == "vulkan1.3")
    with pytest.raises(ShaderError, match="has the length 0"):
        shader.shared_bytes(shader.pack_constants({"TILE": 0}))


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("A / B + 10", 7),
        ("(A >> 1) + 10", 6),
        ("int(uint(A) >> 28)", 15),
        ("(B << 3 | 1) ^ 2", 19),
        ("~A & 5", 4),
        ("!(A > B) ^^ A == B ? 3 : 4", 3),
        ("uint(A) < uint(B) ? 3 : 4", 4),
        ("-A * B % 5", 4),
        ("ivec3(A, 9, B).zy.y", 9),
        ("B == 2 ? 1 : 8 / (B - 2)", 1),
    ],
)
def test_constant_expressions(reflect, expression, value):
    shader = reflect(f"""
        layout(constant_id = 0) const int A = 1;
        layout(constant_id = 1) const int B = 1;
        shared int cells[{expression}];
        void main() {{ cells[0] = 1; }}
    """)
    assert shader.shared_bytes(shader.pack_constants({"A": -7, "B": 2})) == 4 * value


def test_features(reflect):
    assert reflect(SHADER).module.features == {
        "VK_VERSION_1_2",
        "bufferDeviceAddress",
        "shaderFloat16",
        "shaderRoundingModeRTEFloat16",
        "storageBuffer16BitAccess",
    }


def test_an_unknown_capability_is_a_feature_that_no_device_has(reflect):
    code = reflect("void main() {}").module.code
    odd = code[:20] + struct.pack("<II", 2 << 16 | 17, 9999) + code[20:]
    assert "SPIR-V capability 9999" in Reflection("odd", odd).module.features


def test_push_members_are_packed_at_their_offsets(reflect):
    push = reflect(SHADER).push
    values = {"count": -2, "source": 2**40, "shift": [1, -0.0, 0.5]}
    assert push.pack(values) == struct.pack("<i4xQ3f", -2, 2**40, 1, -0.0, 0.5)
    with pytest.raises(ShaderError, match="lacks source, shift"):
        push.pack({"count": 1})
    with pytest.raises(ShaderError, match="takes a list of 3"):
        push.pack(values | {"shift": 1})


@pytest.mark.parametrize("target_env", ["vulkan1.0", "vulkan1.2"])
def test_resources(reflect, target_env):
    resources = reflect(SHADER, target_env=target_env).resources
    assert [(r.set, r.binding, r.names, r.uniform, r.access, r.used, r.measured) for r in resources] == [
        (0, 0, ("Spare", "spare"), False, "read", False, False),
        (1, 2, ("Output", "y"), False, "write", True, True),
    ]


def test_the_description(reflect):
    lines = {" ".join(line.split()) for line in describe(reflect(SHADER)).splitlines()}
    assert lines >= {
        "local size 1 (constant 0) x 2 x 1",
        "1.2 storage Output, y float32[] write; asks its length",
        "3 SLOPE float32 0.5",
        "16 shift float32[3]",
    }


def test_every_truncation_is_refused(reflect):
    code = reflect(SHADER).module.code
    for length in [5, 22, *range(4, len(code), 4)]:
        with pytest.raises(ShaderError, match="truncated"):
            Reflection("cut", code[:length])
    with pytest.raises(ShaderError, match="not a SPIR-V module"):
        Reflection("text", b"#version 450")


def test_damage_raises_nothing_but_shader_errors(reflect):
    code, rng, refused = reflect(SHADER).module.code, random.Random(0), 1500
    for _ in range(1500):
        damaged = bytearray(code)
        for _ in range(3):
            damaged[rng.randrange(len(code) // 2) * 2] = rng.randrange(80)
        with contextlib.suppress(ShaderError):
            describe(Reflection("damaged", bytes(damaged)))
            refused -= 1
    assert 0 < refused < 1500


def test_spirv_val_refuses_what_reflection_cannot_see(reflect):
    code = reflect("void main() {}").module.code
    no_return = code[:-8] + code[-4:]
    Reflection("bad", no_return)
    with pytest.raises(ShaderError, match="bad is not valid SPIR-V"):
        validate("bad", no_return)
