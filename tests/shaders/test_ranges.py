"""Bindings at an offset, and addresses with an offset or inside a buffer."""

import pytest

from vkrun.backends.vulkan import queue
from vkrun.backends.vulkan.loader import vk

COPY = """
    #version 450
    layout(local_size_x = 4) in;
    layout(binding = 0) readonly buffer Source { float x[]; };
    layout(binding = 1) buffer Target { float y[]; };
    void main() { y[gl_LocalInvocationID.x] = x[gl_LocalInvocationID.x] + 1000 * x.length(); }
"""
CHASE = """
    #version 450
    #extension GL_EXT_buffer_reference : require
    layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
    layout(binding = 0) readonly buffer Table { Floats table[]; };
    layout(push_constant) uniform Push { Floats result; };
    void main() { result.at[0] = table[0].at[0]; result.at[1] = table[1].at[0]; }
"""
TENSORS = "inputs: {x: {shape: [256], fill: arange}}\noutputs: {y: {shape: [4]}}\nexpect: {y: {data: %s}}"


def copy(project, bound, wanted=(0, 0, 0, 0)):
    project.write("copy.comp", COPY)
    return project.run(
        f"shader: {{file: copy.comp, groups: 1, bind: {{0: {bound}}}}}\n" + TENSORS % list(wanted)
    )


@pytest.mark.parametrize(
    ("bound", "first", "length"),
    [("{tensor: x, offset: 256}", 64, 192), ("{tensor: x, offset: 2 * numel(x), size: 32}", 128, 8)],
)
def test_a_binding_covers_its_range(project, bound, first, length):
    result = copy(project, bound, [first + n + 1000 * length for n in range(4)])
    assert result.status == "pass", (result.message, result.findings)


def test_two_ranges_of_one_buffer_in_place(project):
    project.write("copy.comp", COPY)
    wanted = [*range(64), 4000, 4001, 4002, 4003]
    project.check(f"""
        shader:
          file: copy.comp
          groups: 1
          bind: {{0: {{tensor: a, size: 16}}, 1: {{tensor: [a, y], offset: 256}}}}
        inputs: {{a: {{shape: [68], fill: arange}}}}
        outputs: {{y: {{shape: [68]}}}}
        expect: {{y: {{data: {wanted}}}}}
    """)


@pytest.mark.parametrize(
    ("bound", "status", "message"),
    [
        ("{tensor: x, offset: 1024}", "error", "x has 1024 bytes, and no range of 0 at offset 1024"),
        ("{tensor: x, offset: 256, size: 1024}", "error", "no range of 1024 at offset 256"),
        ("{tensor: x, offset: 2}", "skip", "minStorageBufferOffsetAlignment"),
        ("{levels: [x, y]}", "error", "only a sampled image takes levels"),
    ],
)
def test_a_range_that_cannot_be(project, bound, status, message):
    result = copy(project, bound)
    assert result.status == status and message in result.message


@pytest.mark.parametrize(
    ("section", "addresses"),
    [
        ("inputs", "[address(x) + 8, address(x) + 4 * (numel(x) - 1)]"),
        ("scratch", "{8: address(x) + 1020, 0: address(x) + 8}"),
    ],
)
def test_addresses_in_a_buffer_and_with_offsets(project, section, addresses):
    project.write("chase.comp", CHASE)
    table = "table: {shape: [2], dtype: uint64}"
    project.check(f"""
        shader:
          file: chase.comp
          groups: 1
          push: {{result: address(y) + 4}}
          addresses: {{table: {addresses}}}
        inputs: {{x: {{shape: [256], fill: arange}}, {table * (section == "inputs")}}}
        scratch: {{{table * (section == "scratch")}}}
        outputs: {{y: {{shape: [3], fill: 7}}}}
        expect: {{y: {{data: [7, 2, 255]}}}}
    """)


def test_an_address_must_lie_in_its_buffer(project):
    project.write("chase.comp", CHASE)
    keys = "file: chase.comp, groups: 1, push: {result: address(y)}, addresses: {table: {12: address(x)}}"
    result = project.run(f"shader: {{{keys}}}\nscratch: {{table: {{shape: [4]}}}}\n" + TENSORS % [0, 0, 0, 0])
    assert "table has 16 bytes, and no place for one at 12" in result.message


def test_a_uniform_block_sees_what_the_step_before_wrote(project):

    project.write(
        "uniform.comp",
        """
        #version 450
        layout(binding = 0) uniform Values { vec4 values; };
        layout(binding = 1) buffer Target { vec4 y; };
        void main() { y = values.wzyx; }
        """,
    )
    project.check("""
        shader:
          - {file: scale.comp, threads: [4], push: {count: 4, factor: 2}, bind: {1: middle}}
          - {file: uniform.comp, groups: 1, bind: {0: middle}}
        inputs: {x: {data: [1, 2, 3, 4]}}
        scratch: {middle: {shape: [4]}}
        outputs: {y: {shape: [4]}}
        expect: {y: {data: [8, 6, 4, 2]}}
    """)
    # lavapipe has no cache that would show the lack, so look at the barrier too.
    assert queue.BETWEEN_SHADERS[4].dstAccessMask & vk.VK_ACCESS_UNIFORM_READ_BIT
