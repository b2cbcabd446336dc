"""However the code is compiled, cached and spread over threads, the result is the same."""

import subprocess
import sys

import numpy as np
import pytest

from vkrun.backends.sim import launch
from vkrun.backends.sim.jit import linker
from vkrun.backends.sim.jit.builder import LONG, VOID, Builder
from vkrun.backends.sim.jit.linker import Effort
from vkrun.backends.sim.simulation import Options
from vkrun.backends.sim.translate.program import program_of

SHADER = """#version 460
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
layout(push_constant) uniform Push { uint clash, stray; };
shared float cell[64];
void main() {
    uint t = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    cell[t] = x[i == stray ? -1 : i];
    barrier();
    y[i] = 2 * cell[63 - t];
    if (i == clash) y[i] += y[i - 6400];
}
"""
SIZE, NONE = 1 << 15, 1 << 20
X = np.arange(SIZE, dtype=np.float32)


@pytest.fixture(scope="module")
def run(simulate, tmp_path_factory):
    (file := tmp_path_factory.mktemp("code") / "mirror.comp").write_text(SHADER)

    def run(clash=NONE, stray=NONE, options=None):
        shader = {"file": str(file), "threads": [SIZE], "push": {"clash": clash, "stray": stray}}
        return simulate(shader, {"x": X}, {"y": {"shape": [SIZE]}}, options)[0]

    return run


@pytest.mark.parametrize(
    ("clash", "stray", "kinds"), [(NONE, NONE, []), (30_000, NONE, ["race"]), (NONE, 20_000, ["bounds"])]
)
def test_threads_and_optimized_code_change_nothing(run, monkeypatch, clash, stray, kinds):
    monkeypatch.setattr(launch, "cores", lambda: 1)
    monkeypatch.setattr(launch, "_cost_of_optimizing", lambda *_: np.inf)
    program_of.cache_clear()
    plain = run(clash, stray)
    workers, add_worker = [], launch.Run._add_worker
    monkeypatch.setattr(launch.Run, "_add_worker", lambda self: workers.append(self) or add_worker(self))
    for name, value in {
        "cores": lambda: 4,
        "_cost_of_optimizing": lambda program, effort: np.inf if effort is Effort.ALL else 0,
        "_SLICE": 512,
        "_WORTH_THREADS": 0,
    }.items():
        monkeypatch.setattr(launch, name, value)
    program_of.cache_clear()
    quick = run(clash, stray)
    assert max(map(workers.count, workers)) == 4
    assert [each.kind for each in plain.findings] == kinds
    assert (quick.findings, quick.work, quick.complete) == (plain.findings, plain.work, True)
    assert quick.outcome().outputs["y"].tobytes() == plain.outcome().outputs["y"].tobytes()


@pytest.mark.parametrize(("robust", "found"), [(0, ["error"]), (1, ["warning"]), (2, [])])
def test_robust_access_excuses_a_stray_read(run, robust, found):
    simulation = run(stray=5, options=Options(robust=robust))
    assert [each.severity for each in simulation.findings] == found
    assert simulation.outcome().outputs["y"][58] == 0


def test_contents_may_be_unwritten(run):
    (finding,) = run(options=Options(unwritten={"x": np.arange(4 * SIZE) // 4 == 70})).findings
    assert (
        "reads x[70], which nothing has written, and the value reaches the output y[121]" in finding.message
    )


def test_a_damaged_entry_of_the_cache_is_compiled_again(tmp_path, monkeypatch):
    monkeypatch.setattr(linker.paths, "cache_folder", lambda: tmp_path)
    function = Builder("nothing", VOID, [LONG])
    function.leave()
    linker.link(function.finish(), Effort.NOTHING)
    (entry,) = tmp_path.glob("*/*")
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-40] + bytes(40))
    assert linker.link(function.finish(), Effort.NOTHING)["nothing"]
    assert entry.read_bytes() == whole


def test_a_run_of_built_in_kernels_does_not_load_the_simulator_or_llvm():
    program = """if True:
        import sys
        from vkrun.backends.executors import open_executor
        from vkrun.check.verdict.run import run_case
        from vkrun.frontends.cases.load import case_from_document
        case = case_from_document({"name": "add", "op": "add", "inputs": {n: {"shape": [9]} for n in "ab"}})
        print(run_case(case, open_executor(None)).status)
        print(any("llvmlite" in name or "sim.simulation" in name for name in sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["pass", "False"]
