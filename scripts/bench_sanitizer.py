"""What the sanitizer costs: `auto` on small and on large cases, and `always` as the invocations grow.

Times are of the CPU. Each case runs in a process of its own, and the memory is what it adds to the peak.

    python scripts/bench_sanitizer.py
"""

import multiprocessing
import resource
import time
from typing import Any

from vkrun.backends.executors import open_executor
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.samples import Sampler
from vkrun.check.verdict.sanitize import Sanitizer
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.frontends.cases.running import plan_shader
from vkrun.host import paths

EXAMPLES = paths.CONFIGS / "examples"


def conv(images: int, side: int, channels: int) -> Case:
    shader = {
        "file": "conv.comp",
        "defines": {"WEIGHT": "float"},
        "constants": {"TILE": 4},
        "threads": ["OW", "OH", "N * ceil_div(K, TILE)"],
    }
    shapes = {"x": [images, side, side, channels], "w": [channels, 3, 3, channels], "bias": [channels]}
    return _case(f"conv {shapes['x']}", shapes, op="conv", attrs={"padding": 1}, shader=shader)


def add(rows: int) -> Case:
    shader = {
        "file": "in_place.comp",
        "defines": {"OPERATION(u, v)": "(u + v)"},
        "threads": ["numel(y)"],
        "bind": {0: ["a", "y"], 1: "b"},
    }
    return _case(f"add in place [{rows}, 1024]", {"a": [rows, 1024], "b": [1024]}, op="add", shader=shader)


def norms(rows: int, columns: int) -> Case:
    shader = {
        "file": "reduction.comp",
        "defines": {"TERM(v)": "(v * v)", "FINISH(v)": "sqrt(v)"},
        "groups": [1, rows],
        "push": {"columns": columns, "chunk": columns},
        "bind": {0: "x", 1: "norms"},
    }
    keys = {"reference": "reduction.py:row_norms", "outputs": {"norms": {"shape": [rows]}}}
    return _case(f"row norms [{rows}, {columns}]", {"x": [rows, columns]}, shader=shader, **keys)


def _case(name: str, shapes: dict[str, list[int]], **keys: Any) -> Case:
    inputs = {tensor: {"shape": shape} for tensor, shape in shapes.items()}
    return case_from_document(
        {"name": name.replace("[", "(").replace("]", ")"), "inputs": inputs, **keys}, EXAMPLES
    )


class Bystander:
    """In a device's place. The sanitizer asks it only for its limits."""

    def __init__(self) -> None:
        simulator = open_executor("sim:nvidia")
        self.info, self.limits = simulator.info, simulator.limits


def measure(case: Case, mode: str) -> None:
    device: Any = Bystander()
    sanitizer = Sanitizer(case, device, plan_shader(case, device.limits), CheckOptions(sanitize=mode))
    samples = list(Sampler(case, 0).usual(exact_pass=case.problem is not None))
    peak, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    for sample in samples:
        sanitizer.check(sample)
    seconds, after = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    result = sanitizer.annotate(Result(case.id, Status.PASS))
    extent = result.sanitized_reason.partition(";")[0] or result.sanitized
    print(
        f"  {case.id:46} {seconds:6.2f} s  +{(after - peak) >> 10:4} of {after >> 10:4} MB  {extent}",
        flush=True,
    )


def main() -> None:
    large = [conv(1, 56, 64), conv(8, 14, 256), add(16384), norms(16384, 1024), norms(1, 1 << 24)]
    growing = [conv(4, 32, 4), conv(40, 32, 4), add(128), add(1280), norms(256, 256), norms(2560, 256)]
    for title, cases, mode in (
        ("auto, on the bundled examples", load_cases([EXAMPLES]), "auto"),
        ("auto, on large cases", large, "auto"),
        ("always, on ten times the invocations", growing, "always"),
    ):
        print(title, flush=True)
        for case in cases:
            process = multiprocessing.get_context("fork").Process(target=measure, args=(case, mode))
            process.start()
            process.join()


if __name__ == "__main__":
    main()
