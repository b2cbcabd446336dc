"""An ONNX model made plain: one opset, no functions, constants folded, and the shape of every tensor."""

import math
from collections.abc import Mapping
from contextlib import suppress
from fractions import Fraction

import onnx_ir as ir
from onnx_ir.passes.common import ShapeInferencePass
from onnxscript.optimizer import fold_constants_ir

from vkrun.frontends.layers import Request
from vkrun.frontends.onnx.graph import BROADCAST_OPSET, Graph, has_subgraph, static_shape
from vkrun.frontends.onnx.reading import convert, flatten, open_model, reading
from vkrun.ir.errors import UsageError, unknown

OPSET = 22  # the first whose shape inference drops a pool's last window as runtimes do
_SHAPE_SIZED = 64
_FOLDED_ELEMENTS = 2**16  # enough for whatever decides a shape
_FOLDED_WEIGHTS = 2**28
_NEVER_FOLDED = ("Conv", "ConvTranspose", "MaxPool", "AveragePool", "MaxUnpool", "DequantizeLinear")
_ROUNDS = 16


def read_graph(request: Request) -> Graph:
    with reading(request.source):
        return _read(request)


def _read(request: Request) -> Graph:
    model = open_model(request.source)
    _keep_every_node(model.graph)
    flatten(model)
    _load_small_constants(model.graph)
    dims, open_dims = _fix_dims(model.graph, request)
    stored = _take_stored_shapes(model.graph, dims)
    written_opset = model.opset_imports.get("", OPSET)
    if BROADCAST_OPSET <= written_opset < OPSET:
        convert(model, OPSET)
        _take_stored_shapes(model.graph, dims)  # the converter infers by the old rules
    _infer_shapes(model, stored, _FOLDED_WEIGHTS if request.weights else _FOLDED_ELEMENTS)
    first = next(filter(None, map(static_shape, model.graph.inputs)), (1,))
    return Graph(
        request,
        list(model.graph),
        written_opset,
        is_converted=model.opset_imports.get("", OPSET) >= OPSET,
        open_dims=open_dims,
        batch_factor=Fraction(request.batch, first[0] or 1) if request.batch else Fraction(1),
        variable=_variable_values(model.graph),
    )


def _keep_every_node(graph: ir.Graph) -> None:
    """Save those whose result is unused from being pruned."""
    for node in graph:
        graph.outputs.extend(v for v in node.outputs if v.name and not (v.uses() or v.is_graph_output()))


def _load_small_constants(graph: ir.Graph) -> None:
    """They may be shapes, and inference does not read what is stored beside the model."""
    for value in graph.initializers.values():
        if isinstance(tensor := value.const_value, ir.ExternalTensor) and tensor.size <= _SHAPE_SIZED:
            with suppress(OSError):  # a model without its weights still has its layers
                value.const_value = ir.tensor(tensor.numpy().copy(), name=value.name)


def _fix_dims(graph: ir.Graph, request: Request) -> tuple[dict[str, int], list[str]]:
    """Give symbolic sizes their values. One that has no name goes by its input and axis, as x.0."""
    places: dict[str, list[tuple[ir.Shape, int]]] = {}
    for value in graph.inputs:
        value.shape = shape = value.shape.copy() if value.shape is not None else None
        for axis, dim in enumerate(shape or ()):
            if shape and not (isinstance(dim, int) and dim >= 0):
                name = None if isinstance(dim, int) else dim.value
                places.setdefault(name or f"{value.name}.{axis}", []).append((shape, axis))
    for name in request.dims:
        if name not in places:
            raise UsageError(f"--dim: {unknown('symbolic size', name, places)}")
    leading = [name for name, found in places.items() if any(axis == 0 for _, axis in found)]
    dims = {**(dict.fromkeys(leading, request.batch) if request.batch else {}), **request.dims}
    for name, found in places.items():
        for shape, axis in found:
            shape[axis] = dims.get(name, name)
    return dims, [name for name in places if name not in dims]


def _take_stored_shapes(graph: ir.Graph, dims: Mapping[str, int]) -> dict[str | None, ir.Shape]:
    """Clear the shapes that the file states, which may be stale, and give back those that are whole."""
    stored = {}
    for value in (value for node in graph for value in node.outputs if value.shape is not None):
        sizes = [dim if isinstance(dim, int) else dims.get(str(dim), -1) for dim in value.shape or ()]
        if min(sizes, default=0) >= 0:
            stored[value.name] = ir.Shape(sizes)
        value.shape = None
    return stored


def _infer_shapes(model: ir.Model, stored: Mapping[str | None, ir.Shape], most_elements: int) -> None:
    """Fold and infer in turn. Where that stops, as at a vendor's operator, a stored shape carries it on."""

    def should_fold(node: ir.Node) -> bool | None:
        if node.op_type in _NEVER_FOLDED:
            return False
        shape = static_shape(node.outputs[0])
        return None if shape is None else math.prod(shape) <= most_elements

    def unknown_values() -> list[ir.Value]:
        return [v for node in model.graph for v in node.outputs if v.uses() and static_shape(v) is None]

    missing = math.inf
    for _ in range(_ROUNDS):
        fold_constants_ir(
            model, onnx_shape_inference=True, output_size_limit=most_elements, should_fold=should_fold
        )
        if not unknown_values():
            return
        ShapeInferencePass(check_type=False, strict_mode=False)(model)  # it reads longer constants
        values = unknown_values()
        if len(values) >= missing:
            known = {v: shape for v in values if (shape := _stated_shape(v) or stored.get(v.name))}
            if not known:
                return
            for value, shape in known.items():
                value.shape = shape
        missing = len(values)


def _stated_shape(value: ir.Value) -> ir.Shape | None:
    """ONNX's inference does not read the output_shape of a MaxUnpool."""
    node = value.producer()
    given = node.inputs[2] if node and node.op_type == "MaxUnpool" and len(node.inputs) > 2 else None
    return ir.Shape(given.const_value.numpy().tolist()) if given and given.const_value is not None else None


def _variable_values(graph: ir.Graph) -> set[ir.Value]:
    variable = set(graph.inputs)
    for node in graph:
        if has_subgraph(node) or "Random" in node.op_type or not variable.isdisjoint(node.inputs):
            variable.update(node.outputs)
    return variable
