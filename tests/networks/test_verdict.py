"""A network as a case: its verdict, with faults planted in a layer and in the linking, and its timing."""

import json
import pickle
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from vkrun.backends.sim.device import Simulator
from vkrun.bench import tasks, timer
from vkrun.bench.restarting_worker import RestartingWorker
from vkrun.check.verdict.run import judge_plan, run_case
from vkrun.cli.app import app
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.ir.errors import Error
from vkrun.ops.operation import Operation

NODES = "c = Conv(x, w) r = Relu(c) s = Softmax<axis = 1>(r) m = Softmax<axis = 1>(s) y = Add(m, r)"


@pytest.fixture
def path(written):
    return written(NODES, "float[n, 4, 1, 1] x", w=(8, 4, 1, 1)).path


def test_a_model_is_a_case_on_a_device_and_on_the_simulator(gpu, path):
    (case,) = load_cases([path])
    assert [run_case(case, each).status for each in (gpu, Simulator("sim:adreno"))] == ["pass", "pass"]


def test_a_wrong_layer_is_named(gpu, path, monkeypatch):
    lower = Operation.lower

    def without_activation(work, limits, specialize):
        if work.problem.op == "conv":
            work = Operation(replace(work.problem, activation=work.problem.input_activation))
        return lower(work, limits, specialize)

    monkeypatch.setattr(Operation, "lower", without_activation)
    result = run_case(load_cases([path])[0], gpu)
    assert result.status == "fail" and "of Conv-0, Relu-1 is wrong" in result.message


def test_memory_that_is_shared_too_early_fails(gpu, path):
    (case,) = load_cases([path])
    plan = plan_case(case, gpu.limits)
    slots = {n: replace(s, place=s.place and s.place._replace(offset=0)) for n, s in plan.slots.items()}
    result = judge_plan(case, gpu, replace(plan, slots=slots))
    assert result.status == "fail" and "not when they are linked" in result.message


def test_a_network_that_gives_only_nan_is_unproven(gpu, written):
    model = written("a = Abs(x) n = Neg(a) y = Log(n)", "float[40] x")
    assert run_case(load_cases([model.path])[0], gpu).status == "unproven"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"op": "add"}, "takes no op"),
        ({"attrs": {"stride": 2}}, "unknown attribute"),
        ({"inputs": {"z": {"shape": [1]}}}, "unknown input"),
        ({"inputs": {"x": {"shape": [1, 5, 1, 1]}}}, r"must be float32 \[n, 4, 1, 1\]"),
    ],
)
def test_mistakes_in_the_case(path, keys, message):
    with pytest.raises(Error, match=message):
        case_from_document({"name": "net", "model": str(path), **keys})


def test_an_open_size_other_than_the_batch_must_be_given(written):
    with pytest.raises(Error, match=r"x is float32 \[n, length\], so give its sizes"):
        load_cases([written("y = Relu(x)", "float[n, length] x").path])


def test_bench_gives_the_whole_and_each_layer_and_tune_takes_a_budget(path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(path.parent))
    monkeypatch.chdir(path.parent)
    # Workers, ceilings and the count of samples have tests of their own, and would take most of the time.
    monkeypatch.setattr(
        RestartingWorker, "call", lambda _, task, *given: task(*pickle.loads(pickle.dumps(given)))
    )
    monkeypatch.setattr(tasks, "turn_off_driver_caches", lambda: None)
    monkeypatch.setattr(timer.Timer, "ceilings", lambda _: timer.Ceilings(1.0, 1.0, None))
    monkeypatch.setattr(timer, "_CPU_SAMPLES", timer.SAMPLES)
    tuned = CliRunner().invoke(app, ["tune", "net.onnx", "--seconds", "1"])
    assert tuned.exit_code == 0 and tuned.output.startswith("net:")
    assert CliRunner().invoke(app, ["bench", "net.onnx", "--json", "report.json"]).exit_code == 0
    whole, *layers = json.loads(path.with_name("report.json").read_text())["cases"]
    assert layers[0]["id"] == "net:1 conv Conv-0 +1"
    assert [layer["name"] for layer in layers] == ["Conv-0, Relu-1", "Softmax-2", "Softmax-3", "Add-4"]
    assert whole["tuned"] and whole["dispatches"] == sum(layer["dispatches"] for layer in layers)
