import numpy as np
import onnx
import pytest

from vkrun.frontends.cases.load import load_cases

NUMBERS = {"zero": 0, "half": 0.5, "one": 1, "root": 2**0.5, "three": 3, "six": 6}


@pytest.fixture
def parsed():
    """A model from ONNX's own text form. It may use the NUMBERS, and the weights w and point."""

    def parse(nodes, opset=20, x="float[2, 4, 9, 8]", outputs="y", **constants):
        results = ", ".join(f"float[] {name}" for name in outputs)
        header = f'<ir_version: 9, opset_import: ["": {opset}, "vendor": 1]>'
        model = onnx.parser.parse_model(f"{header} g ({x} x) => ({results}) {{ {nodes} }}")
        rng, arrays = np.random.default_rng(0), {name: np.float32(value) for name, value in NUMBERS.items()}
        for name, shape in {"w": (3, 4, 2, 2), "point": (3, 3, 1, 1)}.items():
            arrays[name] = rng.standard_normal(shape, np.float32)
        used = {name for node in model.graph.node for name in node.input}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(np.asarray(array), name)
            for name, array in (arrays | constants).items()
            if name in used
        )
        return model

    return parse


@pytest.fixture
def run_import(command, tmp_path):
    def run(model, *flags, **saving):
        onnx.save(model, tmp_path / "net.onnx", **saving)
        out = tmp_path / "out" / "$cases.yaml"
        result = command("import", tmp_path / "net.onnx", "-o", out, *flags)
        return result, load_cases([out]) if result.exit_code == 0 else []

    return run
