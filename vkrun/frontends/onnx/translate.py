"""From an ONNX graph to Values, for inputs of known shapes.

Whatever depends only on constants and on shapes is computed here, by ONNX's reference implementation. All
else must become vkrun's ops: nothing falls back to the host.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import onnx

from vkrun.frontends.onnx.inference import Outline, inferred, stated
from vkrun.frontends.onnx.model import OnnxGraph, OnnxModel, OnnxNode, OnnxTensor, attribute_value, numpy_type
from vkrun.frontends.onnx.operators import (
    indexing,
    pointwise,
    products,
    sampling,
    shaping,
    sorting,
    statistics,
    windows,
)
from vkrun.frontends.onnx.operators.site import Attributes, Site
from vkrun.host.text import one_line
from vkrun.ir.errors import ProblemError, UnsupportedError, UsageError
from vkrun.ir.plan import Array, Spec
from vkrun.ops.passes.rewrite import name_new
from vkrun.ops.passes.values import Value, constant, placeholder

CONVERTERS = {
    kind: converter
    for module in (indexing, pointwise, products, sampling, shaping, sorting, statistics, windows)
    for kind, converter in module.CONVERTERS.items()
}
# These fold by themselves.
_ALWAYS_CONVERTED = ("Identity", "Reshape", "Unsqueeze", "Squeeze", "Transpose", *shaping.SEQUENCES)
_OF_SHAPES = ("Shape", "Size", "SequenceLength")
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")
_MOST_NAMES = 3


class Unknown(Enum):
    """A tensor with no known shape: after a node that was refused, or while the inputs' sizes are open."""

    FIXED = auto()
    VARYING = auto()

    @property
    def is_fixed(self) -> bool:
        return self is Unknown.FIXED


Known = Value | Unknown


@dataclass
class Translation:
    """A node that is refused does not end it, so that all such nodes are found."""

    model: OnnxModel
    sizes: Mapping[str, int]  # the values of symbolic sizes
    infers: bool = False  # whether to look for shapes after an Unknown too
    known: dict[OnnxTensor, Known] = field(default_factory=dict)
    nodes: list[OnnxNode] = field(default_factory=list)  # those that were met, in order
    _refusals: dict[str, list[str]] = field(default_factory=dict)
    _translated: set[OnnxNode] = field(default_factory=set)
    _outlines: dict[OnnxTensor, Outline] = field(default_factory=dict)

    def of(self, value: OnnxTensor) -> Known:
        if value not in self.known:
            if value.stored is None:
                raise ValueError(f"nothing gives the tensor {value.name!r} before it is used")
            try:
                self.known[value] = constant(self.model.values(value))
            except (OSError, ValueError) as error:
                raise UsageError(
                    f"{self.model.path}: cannot read the values of {value.name!r}: {error}"
                ) from None
        return self.known[value]

    def assume(self, value: OnnxTensor, is_fixed: bool = False, found: Outline | None = None) -> None:
        """Take a tensor as given. The shape in the file may be stale, so one that was found comes first."""
        self.known[value] = Unknown.FIXED if is_fixed else Unknown.VARYING
        for dtype, shape in filter(None, (found, stated(value, self.sizes))):
            self._outlines.setdefault(value, (dtype, shape))
            if shape is not None and None not in shape:
                spec = Spec(tuple(size or 0 for size in shape), numpy_type(dtype).name)
                self.known[value] = placeholder(spec, is_fixed)
                return

    def site(self, node: OnnxNode) -> Site | None:
        """None if an input is Unknown."""
        operands = [self.of(value) if value else None for value in node.inputs]
        values = [each for each in operands if not isinstance(each, Unknown)]
        opset = self.model.opsets.get("", 0)
        site = Site(node.kind, values, node.outputs, Attributes(node), opset)
        return site if len(values) == len(operands) else None

    def run(self, graph: OnnxGraph) -> list[Known]:
        """Its outputs."""
        for node in filter(_needed(graph).__contains__, graph.nodes):
            operands = [self.of(value) for value in node.inputs if value]
            if branch := _taken(node, operands):
                self.known.update(zip(node.outputs, self.run(branch), strict=False))
                continue
            self.nodes.append(node)
            is_fixed = self._is_fixed(node)
            self.known |= dict.fromkeys(node.outputs, Unknown.FIXED if is_fixed else Unknown.VARYING)
            try:
                results = self._results(node, operands, is_fixed)
            except ProblemError as error:
                kind = f"{node.domain}.{node.kind}" if node.domain else node.kind
                self._refusals.setdefault(f"{kind}: {reason_of(error)}", []).append(node.name)
                if self.infers or not is_fixed:  # what needs a constant is not to blame that it has none
                    self._infer(node, is_fixed)
                continue
            for value, result in zip(node.outputs, results, strict=False):
                self.known[value] = result
                name_new(result, (node.name,))
            if results:
                self._translated.add(node)
            elif self.infers:
                self._infer(node, is_fixed)
        return list(map(self.of, graph.outputs))

    def check_complete(self) -> None:
        """Raises UnsupportedError, with every node that vkrun lacks."""
        if lines := [one_line(f"{reason} ({_some(names)})") for reason, names in self._refusals.items()]:
            raise UnsupportedError(
                "\n  ".join([f"{self.model.path} has nodes that vkrun cannot run:", *lines])
            )

    def ends(self) -> list[Value]:
        """The Values that are needed by something other than a Value."""
        return [
            known
            for value, known in self.known.items()
            if isinstance(known, Value)
            and (value.is_output or not self._translated.issuperset(value.readers))
        ]

    def _reads(self, node: OnnxNode) -> list[OnnxTensor]:
        """Its inputs, and the tensors from outside that its subgraphs read."""
        inner = [each for graph in node.subgraphs.values() for each in graph.all_nodes()]
        own = {tensor for graph in node.subgraphs.values() for tensor in graph.all_tensors()}
        return [value for each in (node, *inner) for value in each.inputs if value and value not in own]

    def _is_fixed(self, node: OnnxNode) -> bool:
        """Whether its results depend on the values of no input."""
        kind = node.kind
        if kind.startswith(_RANDOM) or (node.subgraphs and kind != "If"):
            return False
        decisive = self._reads(node)[: 0 if kind in _OF_SHAPES else 1 if kind == "CastLike" else None]
        return all(self.of(value).is_fixed for value in decisive)

    def _results(self, node: OnnxNode, operands: Sequence[Known], is_fixed: bool) -> Sequence[Value]:
        """There are none if too little is known of the inputs."""
        kind = node.kind
        if node.domain:
            raise ProblemError("it is not standard ONNX")
        if not (is_fixed or kind in CONVERTERS or (kind == "If" and operands[0] is Unknown.FIXED)):
            raise ProblemError("vkrun has no such operation")
        if (site := self.site(node)) is None:
            return ()
        has_values = kind in _OF_SHAPES or all(each.array is not None for each in site.operands if each)
        if is_fixed and has_values and kind not in _ALWAYS_CONVERTED:
            is_stored = kind == "Constant" and "value" in site.attributes
            return (
                [constant(self.model.array(site.attributes["value"]))] if is_stored else _folded(node, site)
            )
        return _converted(site) if kind in CONVERTERS else ()

    def _infer(self, node: OnnxNode, is_fixed: bool) -> None:
        operands = {
            value: found
            for value in self._reads(node)
            if (found := known if isinstance(known := self.of(value), Value) else self._outlines.get(value))
        }
        outlines = inferred(node, operands, self.model.opsets)
        for value in node.outputs:
            self.assume(value, is_fixed, outlines.get(value.name))


def reason_of(error: ProblemError) -> str:
    return str(error).partition("; convert it")[0]  # which is advice for the Python API


def _needed(graph: OnnxGraph) -> set[OnnxNode]:
    """The nodes on which an output depends. A subgraph may read any tensor."""
    nodes: set[OnnxNode] = set()
    own = set(graph.nodes)
    for node in reversed(graph.nodes):
        readers = (reader for value in node.outputs for reader in value.readers)
        if any(each.is_output for each in node.outputs) or any(n in nodes or n not in own for n in readers):
            nodes.add(node)
    return nodes


def _taken(node: OnnxNode, operands: Sequence[Known]) -> OnnxGraph | None:
    """The branch of an If whose condition is fixed."""
    if node.kind == "If" and isinstance(condition := operands[0], Value) and condition.array is not None:
        return node.subgraphs["then_branch" if condition.array.any() else "else_branch"]
    return None


def _converted(site: Site) -> Sequence[Value]:
    try:
        results = CONVERTERS[site.kind](site)
    except (ValueError, LookupError, ArithmeticError) as error:
        raise ProblemError(f"its inputs and attributes do not fit together ({error})") from None
    results = [results] if isinstance(results, Value) else results
    schema = onnx.defs.get_schema(site.kind, site.opset) if site.attributes.unread else None
    for name, value in site.attributes.unread.items():
        default = schema.attributes[name].default_value if schema and name in schema.attributes else None
        if not (default and default.name and attribute_value(default) == value):
            raise ProblemError(f"vkrun lacks {name}={value!r}")
    for place, operand in enumerate(site.operands):
        if operand and place not in site.read:
            raise ProblemError(f"vkrun lacks its input {place + 1}")
    for place, output in enumerate(site.outputs[len(results) :], len(results)):
        if output.is_used:
            raise ProblemError(f"vkrun lacks its output {place + 1}")
    return results


def _folded(node: OnnxNode, site: Site) -> list[Value]:
    from onnx.reference import ReferenceEvaluator  # slow to import

    def values_of(operand: Value) -> Array:  # only the shape of one that varies is read
        return (
            np.broadcast_to(np.zeros((), operand.dtype), operand.shape)
            if operand.array is None
            else operand.array
        )

    feeds = {
        value.name: values_of(each)
        for value, each in zip(node.inputs, site.operands, strict=True)
        if value and each
    }
    opset = max(site.opset, 19) if site.kind.endswith("uantizeLinear") else site.opset  # it has no older ones
    try:
        results = ReferenceEvaluator(node.proto, {"": opset}).run(None, feeds)
    except Exception as error:  # each operator has errors of its own
        raise ProblemError(f"ONNX cannot compute it from its constants: {error.__cause__ or error}") from None
    if not all(isinstance(each, np.ndarray | np.generic) for each in results):
        raise ProblemError("it gives something other than a tensor")
    return [constant(np.asarray(each)) for each in results]


def _some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {rest:,} more" if rest > 0 else "")
