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
