"""A user's shader may name one of these ops, and needs no reference of its own."""

from pathlib import Path

import pytest

from vkrun.check.verdict.result import Status
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document


@pytest.mark.parametrize(
    ("op", "centered", "status"),
    [("softmax", True, Status.PASS), ("softmax", False, Status.FAIL), ("log_softmax", True, Status.FAIL)],
)
def test_a_softmax(gpu, op, centered, status):
    shader = {
        "file": str(Path(__file__).with_name("softmax.comp")),
        "threads": ["dim(x, 0)"],
        "push": {"rows": "dim(x, 0)", "columns": "dim(x, 1)"},
        "constants": {"CENTERED": centered},
    }
    document = {"name": "own", "op": op, "shader": shader, "inputs": {"x": {"shape": [13, 37]}}}
    result = run_case(case_from_document(document), gpu)
    assert result.status is status, result.message


@pytest.mark.parametrize("op", ["log", "atanh"])
def test_a_function_is_tried_only_inside_its_domain(gpu, tmp_path, op):
    source = tmp_path / "function.comp"
    source.write_text(
        "#version 450\nlayout(local_size_x = 64) in;\n"
        "layout(binding = 0) buffer X { float x[]; };\nlayout(binding = 1) buffer Y { float y[]; };\n"
        f"void main() {{ y[gl_LocalInvocationIndex] = {op}(x[gl_LocalInvocationIndex]); }}"
    )
    shader = {"file": str(source), "threads": [64]}
    document = {"name": "own", "op": op, "shader": shader, "inputs": {"x": {"shape": [64]}}}
    result = run_case(case_from_document(document), gpu)
    assert result.status is Status.PASS, result.message
