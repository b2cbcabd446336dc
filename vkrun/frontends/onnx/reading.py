"""Opening an ONNX file, and bringing it to a plain form."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from vkrun.frontends.onnx.parsing import parsed
from vkrun.ir.errors import Error, UsageError

OPSET = 13  # the converters read this one and all later ones
BROADCAST_OPSET = 7  # the first that broadcasts as NumPy does. ONNX's converter misreads those before it

for _library in ("onnxscript", "onnx_ir"):  # what they skip comes out as a node that is left out
    logging.getLogger(_library).addHandler(logging.NullHandler())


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


def open_model(source: Path, keeps_unused: bool = False, contents: bytes | None = None) -> ir.Model:
    """With no functions, a name of its own on each node, and at least OPSET if ONNX can convert it."""
    model = parsed(contents or source.read_bytes())
    graph = model.graph
    ir.external_data.set_base_dir(graph, source.parent)
    if not len(graph):
        raise UsageError(f"{source}: the model has no nodes")
    for number, node in enumerate(graph):
        node.name = node.name or f"{node.op_type}-{number}"
        unused = (each for each in node.outputs if each.name and not (each.uses() or each.is_graph_output()))
        graph.outputs.extend(unused if keeps_unused else ())
    if model.functions:
        InlinePass()(model)
    for value in [value for value in graph.inputs if value.is_initializer()]:
        graph.inputs.remove(value)  # old exporters list the weights as inputs too
    model.ir_version = max(model.ir_version, 4)
    if BROADCAST_OPSET <= model.opset_imports.get("", OPSET) < OPSET:
        from onnxscript.version_converter import convert_version  # slow to import

        with suppress(RuntimeError, ValueError):
            convert_version(model, OPSET, fallback=True)
    _name_apart(model.graph)
    return model


def _name_apart(graph: ir.Graph) -> None:
    seen: Counter[str] = Counter()
    for node in graph.all_nodes():
        node.name = name = node.name or node.op_type
        while node.name in seen:
            seen[name] += 1
            node.name = f"{name}_{seen[name]}"
        seen[node.name] = 0


def declared_shape(value: ir.Value) -> tuple[int | str, ...] | None:
    """With a name for each open size. One that has none in the file goes by its tensor and axis, as x.0."""
    if value.shape is None:
        return None
    sizes = (size if isinstance(size, int) else size.value for size in value.shape)
    return tuple(
        f"{value.name}.{axis}" if size is None or size in ("", "?", -1) else size
        for axis, size in enumerate(sizes)
    )


def subgraphs(node: ir.Node) -> list[ir.Graph]:
    return [each.as_graph() for each in node.attributes.values() if each.type == ir.AttributeType.GRAPH]
