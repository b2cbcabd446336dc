import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def picture(tmp_path):
    Image.effect_mandelbrot((320, 240), (-2, -1, 1, 1), 50).save(file := tmp_path / "fractal.png")
    return file


def test_logits_and_verdict_match_pytorch(device, picture, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    resnet18, bench_api = map(importlib.import_module, ("resnet18", "bench_api"))
    weights, image = resnet18.load_weights(), resnet18.load_image(picture)
    wanted = bench_api.TorchResNet18(weights, "cpu")(image)
    assert wanted.std() > 0.5
    network = resnet18.ResNet18(device, weights)
    assert np.abs(network(image) - wanted).max() < 1e-3
    assert network(image).tobytes() == network.logits(device.tensor(image)).numpy().tobytes()

    lines = subprocess.check_output(
        [sys.executable, SCRIPTS / "resnet18.py", picture], text=True
    ).splitlines()
    odds = np.exp(wanted - wanted.max())
    assert len(lines) == 5
    assert float(lines[0].split("%")[0]) == pytest.approx(100 / odds.sum(), abs=0.1)
