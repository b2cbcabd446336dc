"""The files in data/tuning-v1 are as version 1 wrote them. They must never be regenerated."""

import json
from pathlib import Path

import pytest

from vkrun.compiler import tuned
from vkrun.host import paths
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.plan import Spec
from vkrun.ops.operation import Operation
from vkrun.ops.registry import make_problem

FILES = Path(__file__).parent / "data/tuning-v1"
DEVICE = DeviceInfo(0, "A card", "discrete", "its driver", "1.0", "1.3.0")
X = Spec((1, 8, 8, 4), "float32")
TILE = {"TILE_PIXELS": 64, "TILE_FILTERS": 32, "OWN_PIXELS": 4, "OWN_FILTERS": 4, "STEP": 16, "SPLITS": 2}
STORED = [
    ("conv", {"x": X, "w": Spec((8, 3, 3, 4), "float32")}, {"activation": "leaky_relu"}, "tiled", TILE),
    ("max_pool", {"x": X}, {"window": 3}, "vector", {"THREADS": 64, "ROWS": 2}),
    ("add", {"a": X, "b": X}, {}, "vector", {"THREADS": 128}),
]


@pytest.mark.parametrize(("op", "inputs", "attrs", "kernel", "schedule"), STORED)
def test_a_file_of_version_1_is_found_and_read(
    gpu, tmp_path, monkeypatch, op, inputs, attrs, kernel, schedule
):
    monkeypatch.setattr(paths, "cache_folder", lambda: tmp_path)
    problem, winner = make_problem(op, inputs, attrs), tuned.Winner(kernel, schedule)
    plan = Operation(problem, winner=winner).lower(gpu.limits, specialize=True)
    # A winner lapses with its shaders, so the files are given the hashes of today's.
    modules = sorted({step.module.digest for step in plan.steps})
    (tmp_path / "tuning").mkdir()
    for file in FILES.iterdir():
        record = json.loads(file.read_text()) | {"modules": modules}
        (tmp_path / "tuning" / file.name).write_text(json.dumps(record))
    assert Operation(problem).as_tuned(DEVICE, gpu.limits).winner == winner
