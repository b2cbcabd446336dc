"""`run`, `fuzz` and `bench` handle a family that vkrun has never heard of."""

import json
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.testing import CliRunner

from vkrun.cli.app import app
from vkrun.ops.registry import families

CASES = """
cases: [{name: lagged, op: difference, dtype: int32, inputs: {series: {shape: [70]}}, attrs: {lag: 2}}]
"""


@pytest.fixture(autouse=True)
def registered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(Path(__file__).parent / "own_family")
    Path("cases.yaml").write_text(CASES)
    import_module("differences")
    yield
    del families()["difference"], sys.modules["differences"]


def command(line, status):
    finished = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert finished.exit_code == status, finished.output
    return finished.output


def cases_of(report):
    return json.loads(Path(report).read_text())["cases"]


def test_run_tells_its_right_kernel_from_its_wrong_one():
    Path("known.yaml").write_text("- {id: '*@forgets_the_lag', status: fail}")  # spares the second try
    command("run cases.yaml --kernel all --baseline known.yaml --json run.json -j 1", 0)
    wrong, right = cases_of("run.json")
    assert (wrong["status"], right["status"]) == ("xfail", "pass")
    assert "changes[" in wrong["message"]


def test_fuzz_shrinks_the_fault_of_its_wrong_kernel():
    output = command("fuzz differences --cases 20", 1)
    assert "forgets_the_lag" in output
    assert "shape: [3]" in output
    assert "lag: 2" in output


def test_bench_counts_its_work(few_samples):
    command("bench cases.yaml --kernel naive --json bench.json", 0)
    (case,) = cases_of("bench.json")
    assert (case["dtype"], case["flops"], case["bytes"]) == ("int32", 68, 4 * (70 + 68))
    assert case["microseconds"] > 0
