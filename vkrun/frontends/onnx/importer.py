"""`vkrun import` of an ONNX model. It is translated as for `vkrun.load`, but nothing is refused."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
from onnx import TensorProto
from onnx.external_data_helper import ExternalDataInfo, uses_external_data

from vkrun.frontends.layers import Layer, Layers, LeftOutError, Omission, Request
from vkrun.frontends.onnx import quantized
from vkrun.frontends.onnx.layers import READERS
from vkrun.frontends.onnx.model import OnnxGraph, OnnxNode, OnnxTensor
from vkrun.frontends.onnx.operators.pointwise import BINARY
from vkrun.frontends.onnx.operators.site import Site
from vkrun.frontends.onnx.reading import open_model, reading
from vkrun.frontends.onnx.translate import Translation, reason_of
from vkrun.ir.errors import ProblemError, UsageError, unknown
from vkrun.ir.plan import Spec
from vkrun.ops.passes.activations import activation, as_attribute
from vkrun.ops.passes.rewrite import count_users, rewritten
from vkrun.ops.passes.values import Value, changed, constant, view
from vkrun.ops.registry import signature_of

_LONGEST_READ = 2**16  # without --weights: enough for whatever decides a shape


def read_model(request: Request) -> Layers:
    with reading(request.source):
        return _Importer(request).layers()


class _Importer:
    def __init__(self, request: Request) -> None:
        self._request = request
        model = open_model(request.source, keeps_unused=True)
        sizes, self._open_sizes = _symbolic_sizes(model.graph, request)
        self._translation = translation = Translation(model, sizes, infers=True)
        for value in model.graph.inputs:
            translation.assume(value)
        inputs = (translation.of(value) for value in model.graph.inputs)
        batch = next((each.shape[0] for each in inputs if isinstance(each, Value) and each.rank), 1)
        self._batch_factor = Fraction(request.batch, batch or 1) if request.batch else Fraction(1)
        for value in () if request.weights else model.graph.initializers:
            if value.stored and not _is_at_hand(value.stored, request.source.parent):
                translation.assume(value, is_fixed=True)
        translation.run(model.graph)
        self._activations = _sole_steps(translation.ends()) if request.fuse else {}

    def layers(self) -> Layers:
        layers, nodes = Layers(self._request, "node"), self._translation.nodes
        if any(quantized.is_quantization(node.kind) for node in nodes):
            layers.notes[quantized.NOTE] = None
        fused: set[str] = set()
        for node in nodes:
            if (name := node.name) in fused or self._is_no_work(node):
                continue
            try:
                value, taken_in = self._read(node)
                layers.add(re.sub(r"[/\s]+", ".", name).strip(".") or node.kind, self._layer(value))
                fused.update(taken_in)
            except ProblemError as error:
                layers.left_out.append(Omission(name, reason_of(error), node.kind))
        return layers

    def _is_no_work(self, node: OnnxNode) -> bool:
        """A runtime computes once what depends on no input, such as a weight that is scaled or transposed."""
        kind, known = node.kind, self._translation.known
        if kind in READERS and kind not in (*BINARY, "ReduceMean", "ReduceMax", "MatMul"):
            return False
        results = [known[value] for value in node.outputs]
        operands = [known[value] for value in node.inputs if value]
        passes_on = kind == "Identity" or (isinstance(results[0], Value) and results[0] in operands)
        return passes_on or all(each.is_fixed for each in results)

    def _read(self, node: OnnxNode) -> tuple[Value, Sequence[str]]:
        """The layer, and the names of the other nodes that it takes in."""
        if node.domain:
            raise LeftOutError(f"it is of the domain {node.domain}, not standard ONNX")
        if node.subgraphs:
            raise LeftOutError("subgraphs are not searched for layers")
        if node.kind not in READERS.keys() | quantized.INTEGER_OPERATORS.keys():
            raise LeftOutError("not a conv, pool or binary operation that vkrun has")
        if (site := self._translation.site(node)) is None:
            if self._open_sizes:
                flags = " ".join(f"--dim {name}=N" for name in self._open_sizes)
                raise UsageError(
                    f"{self._request.source}: the model has symbolic sizes; give them with {flags}"
                )
            raise LeftOutError(
                "the shape of an input cannot be inferred from the shapes of the model's inputs"
            )
        if integers := quantized.read(site, [self._dequantized(value) for value in node.inputs]):
            return integers, ()
        layer, follower = READERS[site.kind](site), self._activations.get(node.name)
        if follower and "activation" in signature_of(layer.op).attributes:
            with suppress(ProblemError):  # a conv lacks this form of it
                return _activated(layer, site, follower), follower.origins
        return layer, ()

    def _dequantized(self, value: OnnxTensor | None) -> Value | None:
        """The integers that a tensor is dequantized from."""
        node = value.maker if value else None
        if not node or node.kind not in ("DequantizeLinear", "Identity") or not node.inputs[0]:
            return None
        if node.kind == "Identity":
            return self._dequantized(node.inputs[0])
        return known if isinstance(known := self._translation.of(node.inputs[0]), Value) else None

    def _layer(self, value: Value) -> Layer:
        """With the first axis of its data grown to the batch size that was asked for."""
        inputs, attrs, weights = {}, dict(value.attrs), {}
        for name, each in value.inputs.items():
            is_data = name in ("x", "indices", "a", "b") and each.rank == value.rank > 0 and not each.is_fixed
            grows = is_data and (size := each.shape[0] * self._batch_factor) % 1 == 0
            inputs[name] = Spec((int(size), *each.shape[1:]), each.dtype) if grows else each.spec
            if self._request.weights and each.array is not None:
                weights[name] = each.array
        if "input_shape" in attrs:
            attrs["input_shape"] = [inputs["x"].shape[0], *attrs["input_shape"][1:]]
            if inputs["x"] != value.x.spec:
                inputs["indices"], weights = replace(inputs["x"], dtype="int32"), {}
        return Layer(value.op, inputs, attrs, weights)


def _symbolic_sizes(graph: OnnxGraph, request: Request) -> tuple[dict[str, int], list[str]]:
    """The values that the request gives to the inputs' symbolic sizes, and the sizes that get none."""
    shapes = [value.shape or () for value in graph.inputs]
    names = list(dict.fromkeys(size for shape in shapes for size in shape if isinstance(size, str)))
    for name in request.dims:
        if name not in names:
            raise UsageError(f"--dim: {unknown('symbolic size', name, names)}")
    leading = [shape[0] for shape in shapes if shape and isinstance(shape[0], str)]
    sizes = {**(dict.fromkeys(leading, request.batch) if request.batch else {}), **request.dims}
    return sizes, [name for name in names if name not in sizes]


def _is_at_hand(tensor: TensorProto, folder: Path) -> bool:
    """A model without its weights still has its layers."""
    is_missing = uses_external_data(tensor) and not (folder / ExternalDataInfo(tensor).location).is_file()
    return math.prod(tensor.dims) <= _LONGEST_READ and not is_missing


def _sole_steps(ends: Sequence[Value]) -> Mapping[str, Value]:
    """By a node's name: the elementwise step that alone uses its result, once formulas are recognised."""
    users = count_users(rewritten(ends, activation))
    return {
        x.origins[0]: value
        for value in users
        if value.step and isinstance(x := value.step[1], Value) and users[x] == 1
        if len(x.origins) == 1 and x.origins[0] not in value.origins
    }


def _activated(conv: Value, site: Site, follower: Value) -> Value:
    name, _, *others = follower.step
    if name != "prelu":
        return changed(conv, {}, activation=as_attribute(name, others))
    slopes = others[0] if isinstance(others[0], Value) else constant(np.asarray(others[0], conv.dtype))
    channels = 1 if site.kind.startswith("Conv") else follower.rank - 1 - ("layout" in conv.attrs)
    varying = [axis for axis, size in enumerate(slopes.shape, follower.rank - slopes.rank) if size != 1]
    if varying not in ([], [channels]):
        raise ProblemError("a conv takes one slope, or one for each channel")
    return changed(conv, {"alpha": view(slopes, [slopes.spec.size])}, activation=name)
