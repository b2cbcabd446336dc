"""`--validate`, in a process of its own: a driver that crashes under the layer must not end the tests."""

import json
import subprocess
import sys

import pytest

from vkrun.host import paths

SHADER = """#version 450
layout(local_size_x = 16) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer Y { float y[]; };
#extension GL_EXT_debug_printf : require
void main() { uint i = gl_GlobalInvocationID.x; BODY }
"""
CASES = """
defaults:
  op: add
  shader: {file: add.comp, groups: 1}
  inputs: {a: {shape: [7]}, b: {shape: [7]}}
cases:
  - name: right
    shader: {defines: {BODY: "if (i < 7) y[i] = a[i] + b[i];"}}
  - name: unused-stray-read
    shader: {defines: {BODY: "if (i < 7) y[i] = a[i + 7] == 123.0 ? 0.0 : a[i] + b[i];"}}
  - name: stray-write-in-a-loop
    shader: {defines: {BODY: "for (; i < 9; i += 16) y[i] = a[i % 7] + b[i % 7];"}}
  - name: many-stray-writes
    sweep: {TURN: [1, 2, 3]}  # together, more than the layer's own limit on repeats
    shader: {defines: {BODY: "y[i] = a[i % 7] + b[i % 7] + 0 * $TURN;"}}
  - name: printing
    shader: {defines: {BODY: 'if (i < 7) y[i] = a[i] + b[i]; if (i == 5) debugPrintfEXT("<%u>", i);'}}
  - {name: built-in, shader: null, inputs: {b: {shape: [3, 1]}}}
"""


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("validation")
    (folder / "add.comp").write_text(SHADER)
    (folder / "cases.yaml").write_text(CASES)
    files = [folder / "cases.yaml", paths.CONFIGS / "examples/argmax_pool.yaml"]
    command = [
        sys.executable,
        "-m",
        "vkrun",
        "run",
        *files,
        "--validate",
        "--printf",
        "--sanitize=never",
        "-j1",
        "--json",
        folder / "out.json",
    ]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return {case["id"]: case for case in json.loads((folder / "out.json").read_text())["cases"]}, done


def test_right_shaders_pass_in_silence_with_or_without_loops(validated):
    cases, done = validated
    for name, case in cases.items():
        is_spared = any("--validate left out" in each["message"] for each in case.get("findings", ()))
        assert case["status"] == ("fail" if "stray" in name else "unproven" if is_spared else "pass"), name
    assert "Validation Warning" not in done.stdout + done.stderr


def test_a_stray_read_is_reported_though_its_value_is_not_used(validated):
    case = validated[0]["unused-stray-read"]
    assert case["status"] == "fail" and "out of bounds" in case["message"]


def test_a_stray_write_in_a_loop_is_seen_by_the_layer_or_by_the_bands(validated):
    case = validated[0]["stray-write-in-a-loop"]
    assert case["status"] == "fail"
    assert "out of bounds" in case["message"] or "wrote 8 bytes past y" in case["message"]


def test_repeats_are_folded_in_every_case(validated):
    messages = [case["message"] for name, case in validated[0].items() if name.startswith("many")]
    assert [message.count("validation layer") for message in messages] == [1, 1, 1]


def test_checks_that_were_left_out_are_named(validated):
    case = validated[0]["stray-write-in-a-loop"]
    said = any("--validate left out" in finding["message"] for finding in case["findings"])
    assert said != ("out of bounds" in case["message"])


def test_what_a_shader_prints_stands_under_its_case(validated):
    cases, done = validated
    assert {name: case["printed"] for name, case in cases.items() if case.get("printed")} == {
        "printing": "<5>\n"
    }
    assert "<5>" in done.stdout
