"""The other ways in which a device may run a shader: schedules, subgroup sizes and 16-bit mediump."""

import re

import pytest

from vkrun.check.verdict.run import run_case

# Each workgroup draws a ticket, which says where it works.
TICKETS = """#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(local_size_x = 1) in;
layout(constant_id = 0) const int MODE = 0;
OPERANDS
layout(binding = 3) buffer Counter { uint drawn; };
layout(binding = 4) QUALIFIER buffer Sums { float sums[]; };
const int BUFFERS = gl_StorageSemanticsBuffer;
void main() {
    uint own = gl_WorkGroupID.x, count = gl_NumWorkGroups.x;
    sums[own] = a[own] + b[own];
    uint ticket = atomicAdd(drawn, 1u, gl_ScopeQueueFamily, BUFFERS, gl_SemanticsAcquireRelease);
    if (MODE == 0) y[ticket] = a[ticket] + b[ticket];
    if (MODE == 1) y[ticket] = a[own] + b[own];
    if (MODE == 2 && ticket == count - 1) for (uint n = 0; n < count; n++) y[n] = sums[n];
    if (MODE == 3 && own == count - 1) for (uint n = 0; n < count; n++) y[n] = sums[n];
}
"""


def summary(result):
    return result.status, [(each.severity, each.kind, each.line) for each in result.findings]


@pytest.mark.parametrize(
    ("mode", "qualifier", "expected", "words"),
    [
        (0, "", ("pass", []), ""),
        (
            1,
            "",
            ("fail", [("error", "race", 15)]),
            "in the opposite order (schedule seed 1), the outputs are wrong",
        ),
        (2, "coherent", ("pass", []), ""),
        (2, "", ("fail", [("error", "race", 18)]), "not both accesses are `coherent`"),
        (
            3,
            "coherent",
            ("fail", [("error", "race", 19)]),
            "in the opposite order (schedule seed 1), invocation 0 of workgroup 4",
        ),
    ],
)
def test_no_order_of_atomics_may_be_relied_on(adding, device, tmp_path, mode, qualifier, expected, words):
    shader = {"constants": {"MODE": mode}, "defines": {"QUALIFIER": qualifier}}
    scratch = {"drawn": {"shape": [1], "dtype": "uint32", "fill": 0}, "sums": {"shape": [5]}}
    result = run_case(adding(tmp_path / "tickets.comp", TICKETS, 5, shader, scratch=scratch), device)
    assert (summary(result), result.sanitized) == (expected, "all")
    assert all(words in each.message for each in result.findings)


MEDIUMP = """#version 450
layout(local_size_x = 64) in;
OPERANDS
void main() {
    INDEX uint i = gl_GlobalInvocationID.x;
    VALUE float sum = a[i] + b[i];
    y[i] = sum;
}
"""


@pytest.mark.parametrize(
    ("index", "value", "size", "keys", "words"),
    [
        ("highp", "highp", 128, {}, None),
        ("highp", "mediump", 128, {}, "the outputs are wrong"),
        ("highp", "mediump", 128, {"tolerance": {"rtol": 1e-3, "atol": 1e-4}}, None),
        ("mediump", "highp", 1 << 16, {}, None),
        ("mediump", "highp", (1 << 16) + 64, {}, "the outputs are wrong"),
    ],
)
def test_mediump_is_tried_in_16_bits(adding, device, tmp_path, index, value, size, keys, words):
    shader = {"defines": {"INDEX": index, "VALUE": value}}
    result = run_case(adding(tmp_path / "mediump.comp", MEDIUMP, size, shader, **keys), device)
    assert (result.status, result.sanitized) == ("fail" if words else "pass", "all")
    found = [(each.kind, words in each.message) for each in result.findings]
    assert found == [("portability", True)] * bool(words)


IDIOMS = """#version 460
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const int MODE = 0;
layout(constant_id = 1) const uint WIDTH = 64;
OPERANDS
layout(binding = 3) coherent buffer Flags { uint flags[]; };
shared float cell[64];
float exchanged(float value) {
    cell[gl_LocalInvocationID.x] = value;
    barrier();
    return cell[gl_LocalInvocationID.x ^ 1];
}
void main() {
    uint i = gl_GlobalInvocationID.x, group = gl_WorkGroupID.x;
    float sum = a[i] + b[i];
    if (MODE == 0) {
        sum = exchanged(sum);
        sum = exchanged(sum);
    }
    if (MODE == 1 && WIDTH != gl_SubgroupSize) sum = 0;
    if (MODE == 2 && i % 64 == 0) {
        while (group > 0 && atomicOr(flags[group - 1], 0) == 0) {}
        atomicOr(flags[group], 1);
    }
    if (MODE == 3 && i < 2) {
        uint first = atomicAdd(flags[0], 1);
        if (atomicAdd(flags[0], 1) != first + 1) sum = 0;
    }
    y[i] = sum;
}
"""


@pytest.fixture
def idiom(adding, device, tmp_path):
    def run(mode, allow=(), **constants):
        shader = {"constants": {"MODE": mode, **constants}, "allow": list(allow)}
        scratch = {"flags": {"shape": [4], "dtype": "uint32", "fill": 0}}
        return run_case(adding(tmp_path / "idioms.comp", IDIOMS, 256, shader, scratch=scratch), device)

    return run


def test_a_finding_inside_a_function_names_the_calls(idiom):
    assert idiom(0).findings[0].message.splitlines()[1:] == [
        "   12 | cell[gl_LocalInvocationID.x] = value;",
        "      called from line 21 | sum = exchanged(sum);",
        "   14 | return cell[gl_LocalInvocationID.x ^ 1];",
        "      called from line 20 | sum = exchanged(sum);",
    ]


def test_a_constant_may_follow_the_subgroup_size(idiom):
    assert summary(idiom(1, WIDTH="SUBGROUP_SIZE")) == ("pass", [])
    assert summary(idiom(1, WIDTH=64)) == ("fail", [("error", "subgroup", 23)])


def test_a_workgroup_may_not_wait_for_one_that_need_not_have_started(idiom):
    result = idiom(2)
    assert summary(result) == ("fail", [("error", "race", 25)])
    assert "for a workgroup that has not started" in result.findings[0].message
    assert summary(idiom(2, allow=["race:idioms.comp:25"])) == ("pass", [])


def test_a_shuffled_schedule_interleaves_atomics_and_gives_its_seed(idiom):
    (finding,) = idiom(3).findings
    assert re.search(r"in another order \(schedule seed \d\), the outputs are wrong", finding.message)
    assert idiom(3).findings == (finding,)
