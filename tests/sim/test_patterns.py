"""Faults, with their mended forms, and right code that looks wrong. patterns/common.glsl has the rules."""

import re
from pathlib import Path

import numpy as np
import pytest

from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.spirv.glslang import Source, compile_glsl

FOLDER = Path(__file__).parent / "patterns"
FILES = sorted(set(FOLDER.glob("*.glsl")) - {FOLDER / "common.glsl"})
INPUTS = {
    "x": np.arange(-128, 128, dtype=np.float32),
    "five": np.arange(5, dtype=np.uint8),
    "picture": np.ones((16, 16, 1), np.float32),
}
OUTPUTS = {"y": {"shape": [256]}, "counts": {"shape": [8], "dtype": "uint32", "fill": 0}}
SCRATCH = {"work": {"shape": [256]}, "canvas": {"shape": [16, 16, 1]}}


def read_patterns():
    """The marks in a helper count for the pattern after it."""
    patterns, marks, name = {}, set(), None
    for file in FILES:
        for number, line in enumerate(file.read_text().splitlines(), 1):
            marks |= {(file.name, number, *mark) for mark in re.findall(r"(error|warning): (\w+)", line)}
            name = match[1] if (match := re.match(r"void (\w+)\(\)", line)) else name
            if name and re.fullmatch(r"(\S.*)?}", line):
                patterns[name], marks, name = marks, set(), None
    return patterns


PATTERNS = read_patterns()
FAULTS = [name for name, marks in PATTERNS.items() if marks]


@pytest.fixture(scope="module")
def findings(simulate, nvidia, tmp_path_factory):
    """All patterns are one module, since compiling costs more than simulating."""
    file = tmp_path_factory.mktemp("patterns") / "patterns.comp"
    includes = "".join(f'#include "{each.name}"\n' for each in (FOLDER / "common.glsl", *FILES))
    calls = "".join(f"case {number}: {name}(); break;\n" for number, name in enumerate(PATTERNS))
    file.write_text(f"#version 460\n{includes}void main() {{ switch (PATTERN) {{\n{calls}}} }}\n")
    source = Source(file, include_dirs=(FOLDER,), target_env="vulkan1.3", lines=True)
    (module := file.with_suffix(".spv")).write_bytes(compile_glsl(source))

    def run(name, fault, seeds=1):
        shader = {
            "file": str(module),
            "groups": [4],
            "constants": {"PATTERN": list(PATTERNS).index(name), "FAULT": fault},
            "push": {"y_address": "address(y)", "zero": 0},
            "bind": dict(enumerate(["x", "y", "counts", "work", "five", "canvas", "picture", ["x", "x"]])),
        }
        first, plan, packed = simulate(shader, INPUTS, OUTPUTS, scratch=SCRATCH)
        others = (Simulation(plan, packed, nvidia.limits, Options(seed=seed)) for seed in range(1, seeds))
        return sum((each.findings for each in others), first.findings)

    return run


def test_the_set_is_large():
    assert len(FAULTS) >= 40
    assert len(PATTERNS) - len(FAULTS) >= 20


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_found_at_its_line_and_nothing_else_is(findings, name):
    found = {(Path(each.file).name, each.line, each.severity, each.kind) for each in findings(name, True)}
    assert found == PATTERNS[name]


@pytest.mark.parametrize("name", PATTERNS)
def test_right_code_has_no_finding_under_any_schedule(findings, name):
    assert findings(name, False, seeds=4) == ()


@pytest.mark.parametrize(
    ("name", "sentence"),
    [
        (
            "row_runs_into_the_next",
            "invocation 8 of workgroup 0 writes grid[0][8], outside an array of 8 (4 times in all)",
        ),
        (
            "stray_read_is_stored",
            "invocation 63 of workgroup 3 reads x[256], at byte 1,024 of x, which has 1,024 bytes, "
            "and the value reaches the output y[255]",
        ),
        (
            "shift_by_the_width",
            "invocation 32 of workgroup 0 shifts 1 by 32 bits, which has no defined result",
        ),
        ("barrier_does_not_order_buffers", "with no memoryBarrierBuffer() and barrier() between them"),
        ("published_through_a_cache", "not both accesses are `coherent`"),
        ("unset_index", "index is read before anything is written to it, and the value is an index"),
    ],
)
def test_a_finding_names_the_variable_the_index_and_the_invocation(findings, name, sentence):
    (finding,) = findings(name, True)
    assert sentence in finding.message


def test_a_race_quotes_both_accesses(findings):
    (finding,) = findings("neighbour_in_one_subgroup", True)
    assert [line for line in finding.message.splitlines() if "called from" not in line] == [
        "invocation 0 of workgroup 0 reads tile[1], which invocation 1 of workgroup 0 wrote at line 2, "
        "with no barrier between them (256 times in all)",
        "    4 | y[i] = tile[t ^ 1];  // error: race",
        "    2 | tile[t] = x[i];",
    ]
