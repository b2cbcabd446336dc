import gc
import re
import signal
from functools import partial
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vkrun.check.fuzz.reach import Reach
from vkrun.cli.app import app
from vkrun.frontends.cases.load import load_cases

SHADER = """#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer A { float a[]; };
layout(binding = 1) buffer B { float b[]; };
layout(binding = 2) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint count; };
void main() { uint i = gl_GlobalInvocationID.x; if (i < count) { y[i] = a[i] + b[i]; FAULT } }
"""
CASE = """
cases:
  - name: mine
    op: add
    shader: {file: add.comp, threads: [numel(y)], push: {count: numel(y)}}
    inputs: {a: {shape: [4]}, b: {shape: [4]}}
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_text(CASE)


def vkrun(*arguments):
    return CliRunner().invoke(app, arguments)


def test_an_op_passes_and_leaves_no_file():
    result = vkrun("fuzz", "add", "--cases", "12", "--out", "least.yaml")
    assert result.exit_code == 0, result.output
    assert "12 problems passed (by kernel: naive 12, vector" in result.output
    assert [path.name for path in Path().iterdir()] == ["mine.yaml"]


def test_a_failure_is_shrunk_to_a_file_that_fails_until_the_shader_is_mended():
    Path("add.comp").write_text(SHADER.replace("FAULT", "if (i >= 10) y[i] += 1;"))
    result = vkrun("fuzz", "mine.yaml", "--out", "found/least.yaml")
    assert result.exit_code == 1
    assert "reproduce: vkrun run found/least.yaml" in result.output
    assert load_cases([Path("found/least.yaml")])[0].inputs["a"].spec.shape == (11,)
    assert vkrun("run", "found/least.yaml").exit_code == 1
    Path("add.comp").write_text(SHADER.replace("FAULT", ""))
    assert vkrun("run", "found/least.yaml").exit_code == 0


def test_ctrl_c_in_the_collector_s_callback_stops_it_and_it_says_how_far_it_got(monkeypatch, request):
    def interrupt(*_):
        signal.raise_signal(signal.SIGINT)

    def note(reach, case):
        original(reach, case)
        noted.append(case)
        if len(noted) == 4:
            gc.callbacks.append(interrupt)
            gc.collect(0)
            gc.callbacks.remove(interrupt)

    original, noted = Reach.note, []
    monkeypatch.setattr(Reach, "note", note)
    Path("add.comp").write_text(SHADER.replace("FAULT", "\nif (count == 0)\ny[i] = 0;\n"))
    # Tests that run in a shell's background ignore SIGINT.
    request.addfinalizer(partial(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT)))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    result = vkrun("fuzz", "mine.yaml", "--cases", "50")
    assert result.exit_code == 130 and "4 problems passed" in result.output, result.output
    assert "varied: dim(a, 0) 1 to" in result.output
    assert re.search(r"add.comp: \d of \d lines ran; never: 9", result.output), result.output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["cnov"], "did you mean 'conv'"),
        (["conv", "--seconds", "0"], "above 0"),
        (["conv", "--kernel", "nave"], "did you mean 'naive'"),
        (["add", "--kernel", "winograd"], "kernel of add"),
        (["add", "-k", "mine"], "case file"),
        (["mine.yaml", "--out", "mine.yaml"], "would replace"),
        (["add", "--out", "."], "is a folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(arguments, words):
    Path("add.comp").write_text(SHADER.replace("FAULT", ""))
    result = vkrun("fuzz", *arguments)
    assert (result.exit_code, words in result.output) == (2, True), result.output
