"""A case with the key `model`: a whole network."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from vkrun.frontends.cases.case import Case, NetworkSetup, TensorSource
from vkrun.frontends.cases.model import CaseModel, TensorModel
from vkrun.frontends.cases.tensors import TensorReader
from vkrun.frontends.cases.values import read_dtype
from vkrun.frontends.onnx.extra import require_onnx
from vkrun.ir.errors import Error, ProblemError, unknown
from vkrun.ir.graph import Graph, Node
from vkrun.ir.plan import Spec
from vkrun.ops.operation import Operation

if TYPE_CHECKING:
    from vkrun.frontends.onnx.source import Source

_KEYS = {
    "name",
    "model",
    "sweep",
    "dtype",
    "inputs",
    "attrs",
    "allow",
    "tags",
    "seed",
    "timeout",
    "expect_error",
}


def read_network(written: CaseModel, reader: TensorReader) -> tuple[NetworkSetup, dict[str, TensorSource]]:
    """An input that the case leaves out has the model's shape, and an open first axis is 1."""
    for key in sorted(written.model_dump(exclude_none=True).keys() - _KEYS):
        raise ProblemError(f"a case with a model takes no {key}", (key,))
    attrs = written.attrs or {}
    for name in attrs.keys() - {"math"}:
        raise ProblemError(unknown("attribute of a model", name, ["math"]), ("attrs", name))
    dtype = None if written.dtype is None else read_dtype(written.dtype)
    setup = NetworkSetup(
        (reader.folder / str(written.model)).absolute(), dtype, str(attrs.get("math", "strict"))
    )
    try:
        source = _source(setup)
    except Error as error:
        raise ProblemError(str(error), ("model",)) from None
    given: dict[str, TensorSource] = {}
    for name, tensor in written.inputs.items():
        if name not in source.inputs:
            raise ProblemError(unknown(f"input of {setup.file.name}", name, source.inputs), ("inputs", name))
        if tensor and (tensor.shape is not None or tensor.data is not None or tensor.file):
            earlier = {other: each.spec for other, each in given.items()}
            given[name] = reader.read(tensor, ("inputs", name), source.inputs[name].dtype, earlier)
    sizes = source.open_sizes({name: each.spec for name, each in given.items()})
    for name, port in source.inputs.items():
        if name not in given:
            shape = [
                sizes.get(s, s if axis else 1) if isinstance(s, str) else s
                for axis, s in enumerate(port.shape or ())
            ]
            if port.shape is None or not all(isinstance(size, int) for size in shape):
                raise ProblemError(
                    f"the input {name} is {port}, so give its sizes in a case file: "
                    f"{{name: net, model: {setup.file.name}, inputs: {{{name}: {{shape: [...]}}}}}}",
                    ("inputs",),
                )
            tensor = written.inputs.get(name) or TensorModel()
            given[name] = reader.read(tensor, ("inputs", name), port.dtype, {}, tuple(map(int, shape)))
    source.open_sizes({name: each.spec for name, each in given.items()})
    return setup, {name: given[name] for name in source.inputs}


def network_graph(case: Case) -> Graph:
    assert case.network
    return _graph(_source(case.network), tuple((name, each.spec) for name, each in case.inputs.items()))


def network_outputs(case: Case) -> tuple[str, ...]:
    """The model's names for the Graph's outputs."""
    assert case.network
    return _source(case.network).outputs


def layer_cases(case: Case) -> list[tuple[Node, Case]]:
    """Each node that does work, as a case of its own. They are numbered in the order in which they run."""
    layers: list[tuple[Node, Case]] = []
    for node in network_graph(case).nodes:
        if isinstance(node.work, Operation):
            problem, (first, *others) = node.work.problem, node.name.split(", ")
            label = f"{case.id}:{len(layers) + 1} {problem.op} {first}" + f" +{len(others)}" * bool(others)
            inputs = {name: TensorSource(spec) for name, spec in problem.inputs.items()}
            layers.append((node, Case(label, node.name, problem.op, inputs, problem, file=case.file)))
    return layers


def _source(setup: NetworkSetup) -> "Source":
    require_onnx()
    return _read(setup, _changed_at(setup.file))


def _changed_at(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.is_file() else None


@lru_cache(1)  # a model is large
def _read(setup: NetworkSetup, changed_at: int | None) -> "Source":
    from vkrun.frontends.onnx.source import Source  # loads ONNX

    return Source(setup.file, setup.dtype, setup.math)


@lru_cache(1)
def _graph(source: "Source", specs: tuple[tuple[str, Spec], ...]) -> Graph:
    return source.graph(dict(specs))
