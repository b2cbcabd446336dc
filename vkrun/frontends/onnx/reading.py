"""Opening an ONNX file, and bringing it to a plain form."""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onnx.helper import make_value_info

from vkrun.frontends.onnx.model import OnnxGraph, OnnxModel, opsets_of
from vkrun.frontends.onnx.parsing import parsed
from vkrun.ir.errors import Error, UsageError

OPSET = 13  # the converters read this one and all later ones
BROADCAST_OPSET = 7  # the first that broadcasts as NumPy does. ONNX's converter misreads those before it


@contextmanager
def reading(source: Path) -> Iterator[None]:
    """Whatever goes wrong inside is the file's fault."""
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy's, on the constants that are folded
            yield
    except OSError as error:
        raise UsageError(f"{source}: cannot be read: {error.strerror}") from None
    except Error:
        raise
    except Exception as error:  # the libraries have no one class for a malformed model
        raise UsageError(f"{source}: not a valid ONNX model: {error.__cause__ or error}") from None


def open_model(source: Path, keeps_unused: bool = False, contents: bytes | None = None) -> OnnxModel:
    """With no functions, a name of its own on each node, and at least OPSET if ONNX can convert it."""
    proto, weights = parsed(contents or source.read_bytes())
    if not proto.graph.node:
        raise UsageError(f"{source}: the model has no nodes")
    for number, node in enumerate(proto.graph.node):
        node.name = node.name or f"{node.op_type}-{number}"
    if keeps_unused:
        results = [each for node in OnnxGraph(proto.graph).nodes for each in node.outputs if each.name]
        proto.graph.output.extend(make_value_info(e.name, e.declared) for e in results if not e.is_used)
    is_old = BROADCAST_OPSET <= opsets_of(proto).get("", OPSET) < OPSET
    if is_old or proto.functions:
        from vkrun.frontends.onnx.conversion import converted  # slow to import

        proto = converted(proto, OPSET if is_old else None)
    graph = OnnxGraph(proto.graph)
    _name_apart(graph)
    kept = {each: weights[each.name] for each in graph.initializers if each.name in weights}
    return OnnxModel(source, graph, opsets_of(proto), kept)


def _name_apart(graph: OnnxGraph) -> None:
    seen: Counter[str] = Counter()
    for node in graph.all_nodes():
        node.name = name = node.name or node.kind
        while node.name in seen:
            seen[name] += 1
            node.name = f"{name}_{seen[name]}"
        seen[node.name] = 0
