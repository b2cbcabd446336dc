import numpy as np
import onnx
import onnxruntime
import pytest

from vkrun.frontends.onnx.source import Source
from vkrun.ir.plan import Spec
from vkrun.ops import reference


class Model:
    """An ONNX file, with its answers from ONNX Runtime and from the references of vkrun's ops."""

    def __init__(self, path):
        self.path = path

    def wanted(self, **inputs):
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return onnxruntime.InferenceSession(self.path, options).run(None, inputs)

    def graph(self, dtype=None, **inputs):
        return Source(self.path, dtype).graph({name: Spec.of(array) for name, array in inputs.items()})

    def checked_ops(self, dtype=None, **inputs):
        """The ops after the passes, which must mean what the file means. No device is needed."""
        graph = self.graph(dtype, **inputs)
        self.assert_agrees(self.evaluate(graph, **inputs), inputs, 2e-2 if dtype else 1e-4)
        return [node.work.problem.op for node in graph.nodes if node.work]

    def evaluate(self, graph, **inputs):
        values = {**inputs, **graph.constants}
        for node in graph.nodes:
            given = {own: values[name] for own, name in node.inputs.items()}
            results = reference.compute(node.work.problem, given) if node.work else {"y": given["x"]}
            for own, name in node.outputs.items():
                spec = graph.tensors[name]
                values[name] = np.asarray(results[own]).astype(spec.dtype).reshape(spec.shape)
        return [values[name] for name in graph.outputs]

    def assert_agrees(self, outputs, inputs, limit):
        for got, want in zip(outputs, self.wanted(**inputs), strict=True):
            assert (got.shape, got.dtype) == (want.shape, want.dtype)
            assert want.dtype.kind == "f" or np.array_equal(got, want)
            assert np.linalg.norm(got.astype(float) - want) <= limit * np.linalg.norm(want.astype(float))


@pytest.fixture
def written(tmp_path):
    """A model from ONNX's text. A constant given as a tuple is random, of that shape."""

    def write(nodes, inputs="float[2, 4, 6, 5] x", outputs="y", opset=18, **constants):
        header = f'<ir_version: 10, opset_import: ["": {opset}, "other": 1]>'
        model = onnx.parser.parse_model(f"{header} net ({inputs}) => ({outputs}) {{ {nodes} }}")
        rng = np.random.default_rng(0)
        for name, value in constants.items():
            if name not in nodes:
                continue
            array = rng.standard_normal(value, np.float32) if isinstance(value, tuple) else np.asarray(value)
            array = array.astype(np.float32) if array.dtype == float else array
            model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
        onnx.save(model, tmp_path / "net.onnx")
        return Model(tmp_path / "net.onnx")

    return write


@pytest.fixture
def exported(tmp_path):
    def export(module, inputs, **options):
        import torch

        arguments = tuple(map(torch.from_numpy, inputs.values()))
        torch.onnx.export(
            module.eval(), arguments, tmp_path / "net.onnx", input_names=list(inputs), **options
        )
        return Model(tmp_path / "net.onnx")

    return export
