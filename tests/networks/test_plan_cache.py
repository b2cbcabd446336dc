import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import vkrun
from vkrun.compiler.compile import compile_graph
from vkrun.host import paths
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Spec
from vkrun.ops import plan_cache
from vkrun.ops.operation import Operation
from vkrun.ops.registry import make_problem

X = np.float32([[-1, 2, 3]])


@pytest.fixture
def planned(monkeypatch, tmp_path):
    """The Graphs that missed an empty cache."""
    graphs = []
    monkeypatch.setattr(paths, "cache_folder", lambda: tmp_path / "vkrun")
    monkeypatch.setattr(plan_cache, "compile_graph", lambda *e: graphs.append(e[0]) or compile_graph(*e))
    return graphs


def test_other_weights_share_a_plan_and_other_numbers_do_not(written, planned):
    def answer(alpha, w):
        model = written(f"s = LeakyRelu<alpha={alpha}>(x) y = Mul(s, w)", "float[1, 3] x", w=w)
        return vkrun.load(model.path)(X).tolist(), len(planned)

    assert answer(0.5, [1.0, 2.0, 3.0]) == ([[-0.5, 4, 9]], 1)
    assert answer(0.5, [4.0, 0.0, 1.0]) == ([[-2, 0, 3]], 1)
    assert answer(0.25, [4.0, 0.0, 1.0]) == ([[-1, 0, 3]], 2)


def test_a_plan_is_for_one_kernel_device_and_way_of_specializing(gpu, planned):
    problem = make_problem("add", dict.fromkeys("ab", Spec((64,), "float32")), {})
    graph, limits = Graph.of(Operation(problem)), gpu.limits
    requests = [
        (graph, limits, True),
        (graph, limits, False),
        (graph, replace(limits, cores=77), True),
        (graph, replace(limits, features=limits.features | {"another"}), True),
        (Graph.of(Operation(problem, "naive")), limits, True),
    ]
    for request in requests * 2:
        assert plan_cache.cached_plan(*request) == compile_graph(*request)
    assert len(planned) == len(requests)


def test_changed_code_plans_again(written, planned, monkeypatch, tmp_path):
    (module := tmp_path / "package" / "built" / "add.spv").parent.mkdir(parents=True)
    monkeypatch.setattr(paths, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(plan_cache, "_installed_code", plan_cache._installed_code.__wrapped__)
    path = written("y = Relu(x)", "float[1, 3] x").path
    for count, contents in enumerate([b"old", b"newer"], 1):
        module.write_bytes(contents)
        vkrun.load(path), vkrun.load(path)
        assert len(planned) == count


def test_another_process_finds_the_plan_and_no_weight_is_stored(written, tmp_path):
    weights = np.float32([1.234, 5.678, 9.012])
    path = written("y = Mul(x, w)", "float[1, 3] x", w=weights).path
    for seed in "12":
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONHASHSEED": seed}
        program = "import sys, vkrun; vkrun.load(sys.argv[1])"
        subprocess.run([sys.executable, "-c", program, path], env=environment, check=True)
    (stored,) = (tmp_path / "vkrun" / "plans").iterdir()
    assert weights.tobytes() not in stored.read_bytes()
