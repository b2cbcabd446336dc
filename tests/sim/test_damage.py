"""A damaged module or a wild address gives an error or a finding, and never crashes the machine code."""

import random
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.ir.errors import Error
from vkrun.spirv.binary import Op, instructions, to_words

MUTANTS = 40
FOLDER = Path(__file__).parent / "instructions"
INPUTS = {"words": np.arange(128, dtype=np.uint32) * 77_777_777, "reals": np.linspace(-1, 1, 128, dtype="f")}
IMAGES = {
    **dict.fromkeys(("nearest_border", "linear_edge"), (4, 8, 4)),
    **{"linear_repeat": (2, 4, 8, 2), "layers": (3, 4, 8, 2), "texels": (16, 4)},
}
OUTPUTS = {
    "exact": {"shape": [40, 64], "dtype": "uint32"},
    "close": {"shape": [40, 64]},
    "lines": {"shape": [40], "dtype": "uint32"},
}
WILD = """#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { u8vec3 at[]; };
layout(buffer_reference, buffer_reference_align = 8) buffer Longs { u64vec2 at[]; };
layout(binding = 0) readonly buffer X { uint64_t x[]; };
layout(push_constant) uniform Push { uint64_t y; };
void main() {
    uint64_t address = y + x[gl_GlobalInvocationID.x];
    Longs(address).at[int(address)] += u64vec2(Bytes(address).at[0].xy);
    Longs(address).at[0] = u64vec2(address);
    Bytes(address).at[0] = u8vec3(1);
}
"""


def mutate(code, generator):
    """An operand takes the value of another word, or a number near or far. Or an opcode takes another's."""
    words, start, places = list(to_words(code)), 5, []
    for opcode, operands in instructions(to_words(code)):
        if opcode not in (Op.SOURCE, Op.STRING, Op.NAME, Op.MEMBER_NAME, Op.LINE) and operands:
            places.append(range(start, start + 1 + len(operands)))
        start += 1 + len(operands)
    for _ in range(generator.choice((1, 1, 2))):
        own, other = generator.choice(places), generator.choice(places)
        at = generator.choice(own)
        if at == own[0]:
            words[at] = words[at] & 0xFFFF0000 | words[other[0]] & 0xFFFF
        else:
            near = words[at] + generator.choice((-2, -1, 1, 2))
            choices = (near, near, words[generator.choice(other[1:])], 0, generator.getrandbits(32))
            words[at] = generator.choice(choices) % 2**32
    return np.array(words, "<u4").tobytes()


def fate(plan, inputs, limits, seed):
    (step,) = plan.steps
    module = replace(step.module, code=mutate(step.module.code, random.Random(seed)))
    try:
        options = Options(deadline=time.monotonic() + 1)
        simulation = Simulation(replace(plan, steps=(replace(step, module=module),)), inputs, limits, options)
    except Error:
        return "error"
    simulation.outcome()
    return "finding" if simulation.findings else "clean"


@pytest.mark.parametrize("name", ["flow", "subgroups", "images"])
def test_a_damaged_module(simulate, nvidia, name):
    inputs = INPUTS | {key: np.ones(shape, "f") for key, shape in IMAGES.items() if name == "images"}
    _, plan, packed = simulate({"file": str(FOLDER / f"{name}.comp"), "groups": [1]}, inputs, OUTPUTS)
    fates = Counter(fate(plan, packed, nvidia.limits, seed) for seed in range(100, 100 + MUTANTS))
    assert fates["error"] and fates["error"] < MUTANTS


def test_wild_addresses(simulate, tmp_path):
    (file := tmp_path / "wild.comp").write_text(WILD)
    generator = np.random.default_rng(0)
    distances = generator.integers(-(2**63), 2**63, 4096) >> generator.integers(64, size=4096)
    distances[:128] = np.arange(-64, 64)
    shader = {"file": str(file), "groups": [64], "push": {"y": "address(y)"}}
    simulation = simulate(shader, {"x": distances.view(np.uint64)}, {"y": {"shape": [5]}})[0]
    assert simulation.complete
    assert simulation.strays_by_address
    assert "bounds" in {each.kind for each in simulation.findings}
