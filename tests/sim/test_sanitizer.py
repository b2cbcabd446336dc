"""The sanitizer as a case meets it: its options, its sampling, and what it cannot do."""

import itertools
import re

import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.backends.sim import launch, simulation
from vkrun.backends.sim.sampling import workgroup_order
from vkrun.backends.sim.translate.instructions import HANDLERS
from vkrun.check.verdict import sanitize
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document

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
        if (t >= 32) while (atomicAdd(flag, 0) == 0) {}
        atomicAdd(flag, 1);
    }
    if (MODE == 6)
        for (uint n = 1; n != 0; n += 2) y[i] += 0;
    if (MODE == 7) y[i] = a[i] + unpackHalf2x16(packHalf2x16(vec2(b[i]))).x;
}
"""
SOUND, RACE, ENDLESS, NOT_FOR_16, CLOCK, SPIN, OVERSHOOT, CAST = range(8)


@pytest.fixture(scope="module")
def make_case(adding, tmp_path_factory):
    file = tmp_path_factory.mktemp("sanitizer") / "add.comp"
    return lambda mode, size=128, **keys: adding(file, SHADER, size, {"constants": {"MODE": mode}, **keys})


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
    monkeypatch.setattr(sanitize, "_SAMPLE_WORK", 1000)
    assert run_case(make_case(SOUND, size=4096), device).sanitized == "all"
    options = CheckOptions(sanitize="sample")
    result = run_case(make_case(SOUND, size=4096), device, options=options)
    assert (*summary(result), result.sanitized) == ("pass", [("warning", "weak", None)], "sample")
    assert "of 64 workgroups ran" in result.sanitized_reason
    in_the_last = run_case(make_case(RACE, size=4096), device, options=options)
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
    monkeypatch.setattr(launch, "_SLICE", 512)
    run_case(make_case(SOUND, size=1024), device)
    assert re.match(r"sanitizing add: [\d,]+ of 16 workgroups", capsys.readouterr().err)


def test_another_subgroup_size_is_an_error_unless_the_case_rules_it_out(make_case, device):
    result = run_case(make_case(NOT_FOR_16), device)
    assert summary(result) == ("fail", [("error", "subgroup", 19)])
    assert result.findings[0].message.startswith("with subgroups of 16, the outputs are wrong")
    assert summary(run_case(make_case(NOT_FOR_16, subgroup_sizes=[32, 64]), device)) == ("pass", [])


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
