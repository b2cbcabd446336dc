"""Each wrong shader of the pairs fails and each right one passes, on a case that gives only shapes."""

import runpy
from pathlib import Path

import pytest

from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document

CASES = list(runpy.run_path(str(Path(__file__).parent / "pairs/rates.py"))["cases"]())
KERNELS = list(dict.fromkeys(case["name"].split("-")[1] for case in CASES))


def test_there_are_enough_pairs():
    assert sum(case["name"].startswith("wrong") for case in CASES) >= 100


@pytest.mark.parametrize("kernel", KERNELS)
def test_twins_are_told_apart(gpu, kernel):
    """To save time, the kernels take turns with the two types. rates.py runs both."""
    dtype = ("float32", "float16")[KERNELS.index(kernel) % 2]
    for document in CASES:
        if document["name"].split("-")[1:3] == [kernel, dtype]:
            result = run_case(case_from_document(document), gpu, options=CheckOptions(sanitize="never"))
            wanted = "pass" if result.id.startswith("right") else "fail"
            assert (result.status, result.estimated) == (wanted, ""), f"{result.id}: {result.message}"
