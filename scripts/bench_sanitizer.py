"""What one simulation of every workgroup costs, beside an earlier release's.

Each measurement has a process of its own, with the shader compiled to SPIR-V already. `cold` starts with no
machine code in the cache, and `warm` follows it. The memory is what the simulation adds to the peak.

    git worktree add ../vkrun-74d95c8 74d95c8
    python scripts/bench_sanitizer.py --peer ../vkrun-74d95c8 [-k NAME]
"""

import argparse
import importlib
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
EXAMPLES, OWN = ROOT / "configs" / "examples", ROOT / "scripts" / "sanitizer"
# The modules that load a case, plan it, simulate it and give a profile, here and in the peer.
MODULES = {
    "own": "frontends.cases.load frontends.cases.running backends.sim.simulation backends.sim.profile",
    "peer": "cases.load shaders.running sim.simulation sim.profile",
}


class Cost(NamedTuple):
    cpu: float
    wall: float
    added_bytes: int
    buffer_bytes: int


def case(shader: dict[str, Any], inputs: dict[str, list[int]], **keys: Any) -> dict[str, Any]:
    return {"shader": shader, "inputs": {name: {"shape": shape} for name, shape in inputs.items()}, **keys}


def giving(name: str, *shape: int) -> dict[str, Any]:
    """The reference is never called."""
    return {"reference": "reduction.py:row_norms", "outputs": {name: {"shape": list(shape)}}}


def conv(images: int, side: int, channels: int) -> dict[str, Any]:
    shader = {"file": "conv.comp", "defines": {"WEIGHT": "float"}, "constants": {"TILE": 4}}
    shapes = {"x": [images, side, side, channels], "w": [channels, 3, 3, channels], "bias": [channels]}
    return case(
        shader | {"threads": ["OW", "OH", "N * ceil_div(K, TILE)"]}, shapes, op="conv", attrs={"padding": 1}
    )


def add(rows: int) -> dict[str, Any]:
    shader = {"file": "in_place.comp", "defines": {"OPERATION(u, v)": "(u + v)"}, "threads": ["numel(y)"]}
    return case(shader | {"bind": {0: ["a", "y"], 1: "b"}}, {"a": [rows, 1024], "b": [1024]}, op="add")


def norms(rows: int, columns: int) -> dict[str, Any]:
    shader = {
        "file": "reduction.comp",
        "defines": {"TERM(v)": "(v * v)", "FINISH(v)": "sqrt(v)"},
        "groups": [1, rows],
        "push": {"columns": columns, "chunk": columns},
        "bind": {0: "x", 1: "norms"},
    }
    return case(shader, {"x": [rows, columns]}, **giving("norms", rows))


def matmul(rows: int, columns: int, depth: int) -> dict[str, Any]:
    shader = {
        "file": str(OWN / "tiles.comp"),
        "groups": [columns // 32, rows // 32],
        "push": [columns, depth],
    }
    return case(shader, {"a": [rows, depth], "b": [depth, columns]}, **giving("y", rows, columns))


def loop(passes: int) -> dict[str, Any]:
    return case({"file": str(OWN / "serial.comp"), "groups": [1]}, {"x": [passes]}, **giving("y", 1))


SMALL = {"norms [4, 200]": norms(4, 200), "conv [1, 8, 8, 4]": conv(1, 8, 4)}
LARGE = {
    "conv [1, 56, 56, 64]": conv(1, 56, 64),
    "conv [8, 14, 14, 256]": conv(8, 14, 256),
    "matmul 512x128x4096": matmul(512, 128, 4096),
    "add in place [16384, 1024]": add(16384),
    "norms [16384, 1024]": norms(16384, 1024),
    "norms [1, 16777216]": norms(1, 1 << 24),
    "one invocation, 1,048,576 passes": loop(1 << 20),
}
TENFOLD = {"conv [10, 56, 56, 64]": conv(10, 56, 64), "matmul 5120x128x4096": matmul(5120, 128, 4096)}


def simulate(name: str, layout: str) -> Cost:
    load, running, simulation, profile = (
        importlib.import_module(f"vkrun.{each}") for each in MODULES[layout].split()
    )
    loaded = load.case_from_document({"name": "bench", **(SMALL | LARGE | TENFOLD)[name]}, EXAMPLES)
    limits = profile.load_profile("sim:nvidia").limits
    plan, random = running.plan_shader(loaded, limits), np.random.default_rng(0)
    inputs = {key: random.random(source.spec.shape, np.float32) for key, source in loaded.inputs.items()}
    peak, cpu, wall = _peak_bytes(), time.process_time(), time.perf_counter()
    result = simulation.Simulation(plan, inputs, limits, simulation.Options())
    assert result.complete and not result.findings, result.findings
    sizes = sum(slot.spec.nbytes for slot in plan.slots.values())
    return Cost(time.process_time() - cpu, time.perf_counter() - wall, _peak_bytes() - peak, sizes)


def _peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def measure(name: str, layout: str, checkout: Path, cache: str) -> Cost:
    environment = os.environ | {"PYTHONPATH": str(checkout), "XDG_CACHE_HOME": cache}
    command = [sys.executable, __file__, "--simulate", name, layout]
    return Cost(*json.loads(subprocess.check_output(command, env=environment, cwd=cache)))


def compare(name: str, peer: Path | None) -> tuple[float, float] | None:
    """How many times as fast as the peer it is, cold and warm, by CPU time."""
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (measure(name, "own", ROOT, cache) for _ in range(2))
        old = measure(name, "peer", peer.resolve(), cache) if peer else None
    line = f"  {name:34} cold {cold.cpu:6.2f} s   warm {warm.cpu:6.2f} s ({warm.wall:5.2f} s of wall time)"
    line += f"   +{warm.added_bytes >> 20:4} MB for {warm.buffer_bytes >> 20:3} MB of buffers"
    print(line + (f"   peer {old.cpu:6.2f} s, {old.cpu / warm.cpu:5.1f}x" if old else ""), flush=True)
    return (old.cpu / cold.cpu, old.cpu / warm.cpu) if old else None


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--peer", type=Path, help="a checkout of 74d95c8")
    parser.add_argument("-k", default="", help="only the cases whose names have this")
    parser.add_argument("--simulate", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.simulate:
        print(json.dumps(simulate(*arguments.simulate)))
        return
    for title, cases in (("small", SMALL), ("large", LARGE), ("ten times as large", TENFOLD)):
        print(title, flush=True)
        peer = None if cases is TENFOLD else arguments.peer
        gains = [gain for name in cases if arguments.k in name and (gain := compare(name, peer))]
        if gains and cases is LARGE:
            cold, warm = map(statistics.geometric_mean, zip(*gains, strict=True))
            print(f"  in the geometric mean, {cold:.1f} times as fast cold and {warm:.1f} times warm")


if __name__ == "__main__":
    main()
