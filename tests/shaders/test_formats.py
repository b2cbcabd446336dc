"""Normalized and packed texels, mip levels, ggml's blocks, and structs."""

import numpy as np
import pytest

from vkrun.frontends.cases.block_formats import _BLOCKS, BlockFormat
from vkrun.ir.errors import UsageError
from vkrun.ir.formats import find_format

INVERT = """
    #version 450
    layout(local_size_x = 8) in;
    layout(binding = 0, FORMAT) readonly uniform image2D x;
    layout(binding = 1, FORMAT) writeonly uniform image2D y;
    void main() { ivec2 at = ivec2(gl_GlobalInvocationID); imageStore(y, at, TOP - 0.75 * imageLoad(x, at)); }
"""
FETCH = """
    #version 450
    layout(binding = 0) uniform sampler2D x;
    layout(binding = 1) buffer Target { vec4 y; };
    void main() { y = VALUE; }
"""


@pytest.mark.parametrize(
    ("name", "stored", "values"),
    [
        ("rgba8", [0, 51, 255, 102], [0, 0.2, 1, 0.4]),
        ("rg8_snorm", [-127, 127], [-1, 1]),
        ("B8G8R8A8_SRGB", [188, 0, 255, 51], [1, 0, 0.502886, 0.2]),
        ("rgb10_a2", [1023 | 341 << 20 | 2 << 30], [1, 0, 1 / 3, 2 / 3]),
        ("r11f_g11f_b10f", [15 << 6 | (16 << 6 | 32) << 11 | 14 << 27], [1, 3, 0.5]),
        ("R5G6B5_UNORM_PACK16", [31 << 11 | 21 << 5], [1, 1 / 3, 0]),
    ],
)
def test_the_bits_of_a_texel(project, name, stored, values):
    texels = find_format(name)
    assert texels.encode(np.array(values, np.float32)).tolist() == stored
    np.testing.assert_allclose(texels.decode(np.array(stored, texels.dtype)), values, atol=1e-6)
    project.write("fetch.comp", FETCH)
    project.check(f"""
        shader:
          file: fetch.comp
          groups: 1
          defines: {{VALUE: "texelFetch(x, ivec2(0), 0)"}}
          formats: {{x: {name}}}
        inputs: {{x: {{data: [[{stored}]], dtype: {texels.dtype}}}}}
        outputs: {{y: {{shape: [4]}}}}
        expect: {{y: {{data: {values + [0, 1][len(values) - 2 :]}}}}}
        tolerance: {{atol: 0.002}}
    """)


@pytest.mark.parametrize(
    ("name", "channels", "step"),
    [
        ("rgba8", 4, 1 / 255),
        ("rg16_snorm", 2, 1 / 32767),
        ("rgb10_a2", 4, 1 / 1023),
        ("r11f_g11f_b10f", 3, 1 / 64),
    ],
)
def test_floats_in_a_format_may_round_to_a_neighbour_and_no_further(project, name, channels, step):
    project.write("invert.comp", INVERT)
    project.write("invert.py", "def invert(x): return 0.875 - 0.75 * x.astype('f8')")
    tensor = f"shape: [4, 8, {channels}], pack: {name}"
    for top, status in ((0.875, "pass"), (0.875 + 2.5 * step, "fail")):
        result = project.run(f"""
            shader: {{file: invert.comp, threads: [8, 4], defines: {{FORMAT: {name}, TOP: {top}}}}}
            reference: invert.py:invert
            inputs: {{x: {{{tensor}, fill: uniform}}}}
            outputs: {{y: {{{tensor}}}}}
        """)
        assert result.status == status, (result.message, result.findings)


def test_a_level_that_one_step_writes_is_sampled_by_the_next(project):
    project.write("fetch.comp", FETCH)
    project.write(
        "halve.comp",
        """
        #version 450
        layout(binding = 0) uniform sampler2D x;
        layout(binding = 1, r32f) writeonly uniform image2D half_size;
        void main() { imageStore(half_size, ivec2(0), 10 * texelFetch(x, ivec2(1), 0)); }
        """,
    )
    value = (
        "vec4(texelFetch(x, ivec2(0), 1).r, textureLod(x, vec2(0.25), 0.5).r, "
        "textureLod(x, vec2(0.25), 7).r, textureQueryLevels(x))"
    )
    case = f"""
        shader:
          - {{file: halve.comp, groups: 1}}
          - file: fetch.comp
            groups: 1
            defines: {{VALUE: "{value}"}}
            bind: {{x: {{levels: [x, half_size]}}}}
            samplers: {{x: {{mip_filter: linear}}}}
        inputs: {{x: {{data: [[1, 2], [3, 4]]}}}}
        scratch: {{half_size: {{shape: [1, 1]}}}}
        outputs: {{y: {{shape: [4]}}}}
        expect: {{y: {{data: [40, 20.5, 40, 2]}}}}
    """
    project.check(case)
    assert (
        "the level after x is R32_SFLOAT of [1, 1, 1]"
        in project.run(case.replace("[1, 1]", "[1, 2]")).message
    )


@pytest.mark.parametrize("name", _BLOCKS)
def test_each_block_format_keeps_the_magnitude_of_its_values(name):
    values = np.random.default_rng(0).standard_normal((4, 256), np.float32) * np.float32(
        [[1], [40], [1], [1]]
    )
    blocks = BlockFormat(name)
    packed = blocks.pack(values)
    read = blocks.unpack(packed, values.shape)
    assert np.array_equal(packed, blocks.pack(values.copy())) and np.isfinite(read).all()
    if _BLOCKS[name].quantized:
        assert np.corrcoef(read[0], values[0])[0, 1] > 0.7
    elif name != "NVFP4":
        np.testing.assert_allclose(np.linalg.norm(read, axis=1), np.linalg.norm(values, axis=1), rtol=0.05)


Q4_K = """
    #version 450
    #extension GL_EXT_scalar_block_layout : require
    layout(local_size_x = 32) in;
    struct Block { uint factors; uvec3 scales; uint quants[32]; };
    layout(binding = 0, scalar) readonly buffer Blocks { Block x[]; };
    layout(binding = 1) writeonly buffer Target { float y[]; };
    void main() {
        uint block = gl_WorkGroupID.x, lane = gl_LocalInvocationID.x;
        vec2 factors = unpackHalf2x16(x[block].factors);
        for (uint part = 0; part < 8; part++) {
            uvec3 bytes = x[block].scales >> part % 4 * 8 & 255;
            uvec2 own = part < 4 ? bytes.xy & 63 : uvec2(bytes.z & 15, bytes.z >> 4) | bytes.xy >> HIGH << 4;
            uint quant = x[block].quants[part / 2 * 8 + lane / 4] >> lane % 4 * 8 + part % 2 * 4 & 15;
            y[block * 256 + part * 32 + lane] = factors.x * own.x * quant - factors.y * own.y;
        }
    }
"""


@pytest.mark.parametrize(("high", "status"), [(6, "pass"), (7, "fail")])
def test_the_reference_gets_the_dequantized_values(project, high, status):
    project.write("q4_k.comp", Q4_K)
    project.write("same.py", "def same(x): return x")
    result = project.run(f"""
        shader: {{file: q4_k.comp, groups: [numel(x) // 256], defines: {{HIGH: {high}}}}}
        reference: same.py:same
        inputs: {{x: {{shape: [2, 512], pack: q4_K}}}}
        outputs: {{y: {{shape: [2, 512]}}}}
    """)
    assert result.status == status, (result.message, result.findings)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        ("shape: [100], pack: q4_0", "", "blocks of 32 along the last axis"),
        ("shape: [256], pack: q4_K", "", "gguf cannot quantize values to q4_K"),
        ("shape: [32]", "pack: q8_0", "only an input takes a block format"),
        ("shape: [2, 3], pack: rgba8", "", "needs a last axis of 4"),
        ("shape: [2, 4], pack: rgba16f", "", "give dtype: float16"),
    ],
)
def test_a_format_that_does_not_fit(project, x, y, message):
    with pytest.raises(UsageError, match=message):
        project.load(
            f"shader: {{file: a, groups: 1}}\ninputs: {{x: {{{x}}}}}\noutputs: {{y: {{shape: [32], {y}}}}}\n"
            "expect: {y: {fill: 0}}"
        )


PARTICLES = """
    #version 450
    struct Particle { float mass; vec3 position; uint id; mat2 turn; };
    layout(binding = 0, LAYOUT) buffer World { uint count; Particle particles[]; };
    void main() {
        for (uint i = 0; i < count; i++) {
            particles[i].position *= particles[i].mass;
            if (i < LAST) particles[i].id = uint(particles[i].turn[1][0]) + particles.length();
            EXTRA;
        }
    }
"""


def particles(project, layout="std430", last=2, extra="count", members="position: [position, moved]"):
    project.write("particles.comp", PARTICLES)
    return project.run(f"""
        shader:
          file: particles.comp
          groups: 1
          defines: {{LAYOUT: {layout}, LAST: {last}, EXTRA: "{extra}"}}
          bind: {{World: {{members: {{count: count, particles.mass: mass, id: id, turn: turn, {members}}}}}}}
        inputs:
          count: {{data: [2], dtype: uint32}}
          mass: {{data: [2, 10]}}
          position: {{data: [[1, 2, 3], [4, 5, 6]]}}
          turn: {{shape: [2, 2, 2], fill: arange}}
        outputs: {{moved: {{shape: [2, 3]}}, id: {{shape: [2], dtype: uint32}}}}
        expect: {{moved: {{data: [[2, 4, 6], [40, 50, 60]]}}, id: {{data: [4, 8]}}}}
    """)


@pytest.mark.parametrize("layout", ["std430", "std140"])
def test_structs_are_laid_out_from_the_module(project, layout):
    result = particles(project, layout)
    assert result.status == "pass", (result.message, result.findings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"last": 1}, "never written"),
        ({"extra": "particles[i].mass = 0"}, "changed the input mass"),
        ({"members": "place: moved"}, "unknown member 'place'"),
        ({"members": "position: mass"}, "mass is given for two members"),
        ({"members": "mass: moved"}, "as many elements each"),
    ],
)
def test_what_goes_wrong_with_structs(project, changes, message):
    assert message in particles(project, **changes).message


def test_members_take_the_tensors_of_their_names(project):
    project.write(
        "pairs.comp",
        """
        #version 450
        layout(local_size_x = 5) in;
        struct Pair { vec3 a; float b; float y; };
        layout(binding = 0) buffer Pairs { Pair pairs[]; };
        void main() { uint i = gl_LocalInvocationID.x; pairs[i].y = pairs[i].a.z * pairs[i].b; }
        """,
    )
    project.write("pairs.py", "def product(a, b): return a[:, 2].astype('f8') * b")
    project.check("""
        shader: {file: pairs.comp, groups: 1}
        reference: pairs.py:product
        inputs: {a: {shape: [5, 3]}, b: {shape: [5]}}
        outputs: {y: {shape: [5]}}
    """)
