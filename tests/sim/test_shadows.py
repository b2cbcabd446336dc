"""The shadow memory: its limit, for which nothing may be missed, and the footprints that it gives."""

import numpy as np
import pytest

from vkrun.backends.sim import memory
from vkrun.backends.sim.simulation import Options

SIZE = 1024
IN_PLACE = """#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Y { TYPE y[]; };
layout(push_constant) uniform Push { uint reader, cell; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] += TYPE(i == reader ? y[cell] : 1);
}
"""
RELAY = """#version 460
layout(binding = 0) buffer Between { float between; };
layout(binding = 1) buffer Y { float y; };
void main() {
    float unset;
    if (STEP == 0) between = unset;
    if (STEP == 1) y = between;
}
"""


@pytest.fixture(scope="module")
def in_place(simulate, tmp_path_factory):
    (file := tmp_path_factory.mktemp("shadows") / "in_place.comp").write_text(IN_PLACE)

    def run(dtype, reader=SIZE, cell=0):
        shader = {"file": str(file), "threads": [SIZE], "defines": {"TYPE": f"{dtype}_t"}}
        outputs = {"y": {"shape": [SIZE], "dtype": dtype, "fill": 3}}
        return simulate(shader | {"push": [reader, cell]}, {}, outputs)[0]

    return run


@pytest.fixture(autouse=True)
def shadow_bytes(monkeypatch):
    """Of each buffer, whenever it gets stamps. Small buffers are held to the limit too."""
    sizes, stamp = [], memory.Buffer.stamp

    def measure(buffer, *arguments):
        stamp(buffer, *arguments)
        sizes.append(buffer.unknown.nbytes + sum(each.nbytes for each in buffer._stamps.values()))

    monkeypatch.setattr(memory.Buffer, "stamp", measure)
    monkeypatch.setattr(memory, "_LEAST_ROOM_FOR_STAMPS", 1)
    return sizes


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_neighbours_do_not_race_and_shadows_stay_under_eight_times_their_size(in_place, shadow_bytes, dtype):
    simulation = in_place(dtype)
    assert (simulation.complete, simulation.findings) == (True, ())
    (y,) = simulation.outcome().outputs.values()
    assert np.all(y == 4)
    assert 4 * y.nbytes < max(shadow_bytes) < 8 * y.nbytes


@pytest.mark.parametrize("cell", [1, 170, 171, 511, 512, 1023])
@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
def test_a_race_with_a_neighbour_is_found_in_any_part(in_place, dtype, cell):
    (finding,) = in_place(dtype, cell - 1, cell).findings
    assert (finding.kind, finding.severity) == ("race", "error")
    assert f"y[{cell}]" in finding.message
    assert "times in all" not in finding.message


def test_poison_is_followed_into_a_later_step(simulate, tmp_path):
    (file := tmp_path / "relay.comp").write_text(RELAY)
    steps = [{"file": str(file), "groups": [1], "defines": {"STEP": step}} for step in range(2)]
    simulation = simulate(steps, {}, {"y": {"shape": [1]}}, scratch={"between": {"shape": [1]}})[0]
    assert [(each.kind, each.line) for each in simulation.findings] == [("uninitialized", 6)]


STRIDED = """#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { float at[]; };
layout(binding = 0) readonly buffer X { float x[]; };
layout(push_constant) uniform Push { Words y; };
void main() {
    uint t = gl_LocalInvocationID.x;
    for (uint n = 0; n < t; n++)
        for (uint m = 0; m < 10; m++) y.at[t] = x[2 * t];
}
"""


def test_footprints_and_loop_passes(simulate, tmp_path):
    (file := tmp_path / "strided.comp").write_text(STRIDED)
    shader = {"file": str(file), "groups": [1], "push": {"y": "address(y)"}}
    inputs, outputs = {"x": np.ones(8, np.float32)}, {"y": {"shape": [5]}}
    simulation = simulate(shader, inputs, outputs, Options(footprints=True))[0]
    (touched,) = simulation.footprints
    assert touched["x"].read.tolist() == np.repeat([0, 0, 1, 0, 1, 0, 1, 0], 4).tolist()
    assert touched["y"].written.tolist() == np.repeat([0, 1, 1, 1, 0], 4).tolist()
    assert not (touched["x"].written.any() or touched["y"].read.any())
    assert simulation.loop_passes == 4 + 3 * 11  # each loop begins one more pass, to find that it has ended
