"""The simulator computes what the device computes."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

from vkrun.ir.errors import UnsupportedError
from vkrun.spirv.glslang import Source, compile_glsl

FOLDER = Path(__file__).parent / "instructions"
RANDOM = np.random.default_rng(0)
INPUTS = {
    "words": RANDOM.integers(2**32, size=128, dtype=np.uint32),
    "reals": RANDOM.uniform(-1, 1, 128).astype("f"),
}
OUTPUTS = {
    "exact": {"shape": [40, 64], "dtype": "uint32", "fill": 0},
    "close": {"shape": [40, 64], "dtype": "float32", "fill": 0},
    "lines": {"shape": [40], "dtype": "uint32", "fill": 0},
}
IMAGES = {
    "nearest_border": (4, 8, 4),
    "linear_edge": (4, 8, 4),
    "linear_repeat": (2, 4, 8, 2),
    "layers": (3, 4, 8, 2),
    "texels": (16, 4),
}
SAMPLERS = {
    "linear_edge": {"filter": "linear", "address": "edge"},
    "linear_repeat": {"filter": "linear", "address": "repeat"},
}


@pytest.fixture
def compare(simulate, gpu):
    def run(file, inputs=INPUTS, **keys):
        try:
            simulation, plan, packed = simulate(
                {"file": str(file), "groups": [1], **keys}, inputs, OUTPUTS, limits=gpu.limits
            )
        except UnsupportedError as error:
            pytest.skip(str(error))
        assert simulation.findings == ()
        got, want = simulation.outcome().outputs, gpu.execute(plan, packed).outputs
        assert want["lines"][3] > 0
        differs = (got["exact"] != want["exact"]) | ~np.isclose(
            got["close"], want["close"], rtol=1e-3, atol=2e-3
        )
        assert want["lines"][differs.any(axis=1)].tolist() == []

    return run


@pytest.mark.parametrize("name", ["numbers", "flow", "subgroups"])
def test_instructions(compare, name):
    compare(FOLDER / f"{name}.comp")


def test_images(compare):
    images = {name: RANDOM.uniform(-1, 1, shape).astype("f") for name, shape in IMAGES.items()}
    compare(FOLDER / "images.comp", INPUTS | images, samplers=SAMPLERS)


def test_optimized_code_keeps_values_across_uneven_loops(compare, tmp_path):
    """An optimizer turns variables into phis, and uses a loop's results after it."""
    file = tmp_path / "flow.spv"
    file.write_bytes(compile_glsl(Source(FOLDER / "flow.comp")))
    subprocess.run(["spirv-opt", "-O", file, "-o", file], check=True)
    compare(file)
