"""The sanitizer as a case meets it: its options, its sampling, and what it cannot do."""

import itertools
import re

import numpy as np
import pytest

from vkrun.backends.executors import open_executor, simulated_devices
from vkrun.backends.sim import simulation
from vkrun.backends.sim.sampling import workgroup_order
from vkrun.backends.sim.simulation import Options
from vkrun.backends.sim.translate.instructions import HANDLERS
from vkrun.backends.vulkan.fragments import has_mma_order
from vkrun.check.verdict import sanitize
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document
from vkrun.ir.errors import NoDeviceError
from vkrun.ir.executor import Outcome

OPERANDS = """layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer Y { float y[]; };"""
SHADER = """#version 460
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_ARB_shader_clock : require
layout(local_size_x = 64) in;
layout(constant_id = 0) const int MODE = 0; layout(constant_id = 1) const int SPARE = 0;
OPERANDS
shared float cell[64];
shared uint flag;
void main() {
    uint i = gl_GlobalInvocationID.x, t = gl_LocalInvocationID.x;
    y[i] = a[i] + b[i];
    if (MODE == 1 && gl_WorkGroupID.x == gl_NumWorkGroups.x - 1)
        cell[t / 2] = t;
    if (MODE == 2)
        for (uint n = 1; n >= 0; n--) y[i] += 0;
    if (MODE == 3 && gl_SubgroupSize == 16) y[i] = -1;
    if (MODE == 4 && clock2x32ARB().x == 1) cell[t] = 0;
    if (MODE == 5) {
        if (t == 0) flag = 0;
        barrier();
        if (t > 0) while (atomicAdd(flag, 0) == 0) {}
        atomicAdd(flag, 1);
    }
    if (MODE == 6)
        for (uint n = 1; n != 0; n += 2) y[i] += 0;
    if (MODE == 7) y[i] = a[i] + unpackHalf2x16(packHalf2x16(vec2(b[i]))).x;
}
"""
SOUND, RACE, ENDLESS, NOT_FOR_16, CLOCK, SPIN, OVERSHOOT, CAST = range(8)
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


def adding(file, source, size, shader, **keys):
    file.write_text(source.replace("OPERANDS", OPERANDS))
    inputs = {"a": {"shape": [size]}, "b": {"shape": [size]}}
    shader = {"file": str(file), "threads": [size], **shader}
    return case_from_document({"name": "add", "op": "add", "inputs": inputs, "shader": shader, **keys})


@pytest.fixture(scope="module")
def make_case(tmp_path_factory):
    file = tmp_path_factory.mktemp("sanitizer") / "add.comp"
    return lambda mode, size=128, **keys: adding(file, SHADER, size, {"constants": {"MODE": mode}, **keys})


@pytest.fixture(scope="module")
def device():
    """It answers rightly without running the shader, as a device that hides a fault would."""

    class Obliging:
        info, limits = (simulator := open_executor("sim:amd")).info, simulator.limits
        runs = 0

        def execute(self, plan, inputs):
            self.runs += 1
            return Outcome({"y": inputs["a"] + inputs["b"]}, [])

    return Obliging()


def summary(result):
    return result.status, [(each.severity, each.kind, each.line) for each in result.findings]


def test_a_sound_shader_is_wholly_sanitized(make_case, device):
    result = run_case(make_case(SOUND), device)
    assert (*summary(result), result.sanitized, result.sanitized_reason) == ("pass", [], "all", "")


def test_an_error_fails_right_outputs_once_for_all_data(make_case, device):
    assert summary(run_case(make_case(RACE), device)) == ("fail", [("error", "race", 16)])


def test_a_fault_that_the_driver_optimizes_away_is_an_error(make_case, device):
    result = run_case(make_case(CAST), device)
    assert summary(result) == ("fail", [("error", "portability", None)])
    assert "only as precise as float16" in result.findings[0].message
    assert summary(run_case(make_case(CAST, allow=["portability"]), device)) == ("pass", [])
    assert summary(run_case(make_case(CAST), open_executor("sim:amd"))) == ("fail", [])


def test_never_says_that_it_checked_nothing(make_case, device):
    result = run_case(make_case(RACE), device, options=CheckOptions(sanitize="never"))
    assert (*summary(result), result.sanitized, result.sanitized_reason) == (
        "pass",
        [],
        "none",
        "--sanitize never",
    )


@pytest.mark.parametrize(
    ("waiver", "status"),
    [("race", "pass"), ("race:add.comp:16", "pass"), ("race:add.comp:15", "fail"), ("bounds", "fail")],
)
def test_allow_waives_a_kind_or_a_line(make_case, device, waiver, status):
    assert run_case(make_case(RACE, allow=[waiver]), device).status == status


def test_every_workgroup_runs_unless_a_sample_is_asked_for(make_case, device, monkeypatch):
    monkeypatch.setattr(sanitize, "_SAMPLE_WORK", 10_000)
    assert run_case(make_case(SOUND, size=1 << 16), device).sanitized == "all"
    options = CheckOptions(sanitize="sample")
    result = run_case(make_case(SOUND, size=1 << 16), device, options=options)
    assert (*summary(result), result.sanitized) == ("pass", [("warning", "weak", None)], "sample")
    assert "of 1,024 workgroups ran" in result.sanitized_reason
    in_the_last = run_case(make_case(RACE, size=1 << 16), device, options=options)
    assert ("error", "race", 16) in summary(in_the_last)[1]


def test_an_endless_loop_never_reaches_the_device(make_case, device):
    before, result = device.runs, run_case(make_case(ENDLESS), device)
    assert summary(result) == ("fail", [("error", "undefined", 18)])
    assert device.runs == before


def test_a_case_whose_time_runs_out_is_unproven_and_says_how_far_it_got(make_case, device, monkeypatch):
    monkeypatch.setattr(simulation, "_LONG_LOOP", 1)
    result = run_case(make_case(OVERSHOOT), device, options=CheckOptions(timeout=0.3))
    assert (result.status, result.sanitized, result.findings[0].line) == ("unproven", "none", 28)
    assert "after 0 of 2 workgroups" in result.findings[0].message


def test_a_long_check_shows_its_progress(make_case, device, monkeypatch, capsys):
    monkeypatch.setattr(sanitize, "_PROGRESS_SECONDS", 0)
    run_case(make_case(SOUND, size=1 << 18), device)
    assert re.match(r"sanitizing add: [\d,]+ of 4,096 workgroups", capsys.readouterr().err)


def test_another_subgroup_size_is_an_error_unless_the_case_rules_it_out(make_case, device):
    result = run_case(make_case(NOT_FOR_16), device)
    assert summary(result) == ("fail", [("error", "subgroup", 19)])
    assert result.findings[0].message.startswith("with subgroups of 16, the outputs are wrong")
    assert summary(run_case(make_case(NOT_FOR_16, subgroup_sizes=[32, 64]), device)) == ("pass", [])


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
def test_no_order_of_atomics_may_be_relied_on(device, tmp_path, mode, qualifier, expected, words):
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
def test_mediump_is_tried_in_16_bits(device, tmp_path, index, value, size, keys, words):
    shader = {"defines": {"INDEX": index, "VALUE": value}}
    result = run_case(adding(tmp_path / "mediump.comp", MEDIUMP, size, shader, **keys), device)
    assert (result.status, result.sanitized) == ("fail" if words else "pass", "all")
    found = [(each.kind, words in each.message) for each in result.findings]
    assert found == [("portability", True)] * bool(words)


def test_a_clock_is_modelled(make_case, device):
    assert summary(run_case(make_case(CLOCK), device)) == ("pass", [])


def test_invocations_may_wait_for_each_other(make_case, device):
    assert summary(run_case(make_case(SPIN), device)) == ("pass", [])


def test_what_cannot_be_modelled_is_never_a_plain_pass(make_case, device, monkeypatch):
    monkeypatch.delitem(HANDLERS, "OpReadClockKHR")
    case = make_case(CLOCK, constants={"MODE": CLOCK, "SPARE": 1})
    result = run_case(case, device)
    assert (*summary(result), result.sanitized) == ("unproven", [("warning", "weak", 20)], "none")
    assert "OpReadClockKHR" in result.findings[0].message
    alone = run_case(case, open_executor("sim:amd"))
    assert alone.status == "skip"
    assert "OpReadClockKHR" in alone.message


def test_a_fault_of_the_simulator_is_an_error_and_no_finding(make_case, device, monkeypatch):
    monkeypatch.setitem(HANDLERS, "OpReadClockKHR", lambda: None)
    result = run_case(make_case(CLOCK, constants={"MODE": CLOCK, "SPARE": 2}), device)
    assert summary(result) == ("error", [])
    assert "at OpReadClockKHR" in result.message
    assert "a fault in vkrun" in result.message


def test_coverage_counts_invocations_and_shows_lines_that_never_ran(make_case, device):
    options = CheckOptions(coverage=True)
    (lines,) = run_case(make_case(RACE, allow=["race"]), device, options=options).coverage.values()
    sets = lines[14] // 128  # of data
    assert sets > 1
    assert (lines[14], lines[16], lines[18], lines[23]) == (sets * 128, sets * 64, 0, 0)
    assert not {1, 5, 10, 26} & lines.keys()


def test_a_simulated_device_finds_a_fault_once(make_case):
    assert summary(run_case(make_case(RACE), open_executor("sim:amd"))) == ("fail", [("error", "race", 16)])


@pytest.mark.parametrize(("mode", "extent"), [("auto", "none"), ("always", "all")])
def test_built_in_kernels_are_sanitized_only_on_request(device, mode, extent):
    case = case_from_document(
        {"name": "add", "op": "add", "inputs": {"a": {"shape": [9]}, "b": {"shape": [9]}}}
    )
    assert run_case(case, device, options=CheckOptions(sanitize=mode)).sanitized == extent


@pytest.mark.parametrize(
    ("grid", "seed"), list(itertools.product([(1, 1, 1), (7, 5, 3), (1000, 1, 1)], range(3)))
)
def test_any_order_has_each_workgroup_once(grid, seed):
    assert sorted(workgroup_order(grid, seed, is_sampled=True)) == list(range(np.prod(grid)))


def test_the_profiles():
    names = "adreno amd apple intel mali minimum nvidia"
    assert [each.name for each in simulated_devices()] == [f"sim:{name}" for name in names.split()]
    with pytest.raises(NoDeviceError, match="did you mean 'sim:nvidia'"):
        open_executor("sim:nvidea")


def test_only_nvidia_lays_out_fragments_in_the_order_of_mma():
    assert has_mma_order(open_executor("sim:nvidia"))
    assert not has_mma_order(open_executor("sim:amd"))


STRIDED = """#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { float at[]; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(push_constant) uniform Push { Words y; };
void main() {
    uint t = gl_LocalInvocationID.x;
    for (uint n = 0; n < t; n++)
        for (uint m = 0; m < 10; m++) y.at[t] = x[2 * t];
}
"""


def test_footprints_and_loop_passes(simulate, tmp_path):
    (file := tmp_path / "strided.comp").write_text(STRIDED)
    shader = {"file": str(file), "groups": [1], "push": {"y": "address(y)"}}
    inputs, outputs = {"x": np.ones(8, np.float32)}, {"y": {"shape": [5]}}
    simulation = simulate(shader, inputs, outputs, Options(footprints=True))[0]
    (touched,) = simulation.footprints
    assert touched["x"].read.tolist() == np.repeat([0, 0, 1, 0, 1, 0, 1, 0], 4).tolist()
    assert touched["y"].written.tolist() == np.repeat([0, 1, 1, 1, 0], 4).tolist()
    assert not (touched["x"].written.any() or touched["y"].read.any())
    assert simulation.loop_passes == 4 + 3 * 11  # each loop begins one more pass, to find that it has ended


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
def idiom(device, tmp_path):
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


PADDED = """#version 460
layout(local_size_x = 2) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer Y { vec4 y[]; };
void main() {
    uint first = 4 * gl_LocalInvocationID.x;
    vec4 sums;
    for (uint n = 0; n < 4 && first + n < COUNT; n++) sums[n] = a[first + n] + b[first + n];
    y[gl_LocalInvocationID.x] = sums;
}
"""


@pytest.mark.parametrize(("count", "kinds"), [(7, []), (6, ["uninitialized"])])
def test_an_unwritten_value_may_reach_the_padding_of_an_output(nvidia, tmp_path, count, kinds):
    (file := tmp_path / "padded.comp").write_text(PADDED)
    shader = {"file": str(file), "groups": [1], "defines": {"COUNT": count}}
    inputs, outputs = {name: {"shape": [1, 1, 1, 7]} for name in "ab"}, {"y": {"pack": "nhwc4"}}
    case = case_from_document(
        {"name": "add", "op": "add", "inputs": inputs, "outputs": outputs, "shader": shader}
    )
    assert [each.kind for each in run_case(case, nvidia).findings] == kinds
