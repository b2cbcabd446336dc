"""Opening an ONNX file, and bringing it to a plain form."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import onnx_ir as ir
from onnx_ir.passes.common import InlinePass

from vkrun.ir.errors import Error, UsageError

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


def open_model(source: Path) -> ir.Model:
    model = ir.load(source, format="protobuf")
    if not len(model.graph):
        raise UsageError(f"{source}: the model has no nodes")
    for number, node in enumerate(model.graph):
        node.name = node.name or f"{node.op_type}-{number}"
    return model


def flatten(model: ir.Model) -> None:
    """Inline its functions, and leave as inputs only those with no stored values."""
    if model.functions:
        InlinePass()(model)
    for value in [value for value in model.graph.inputs if value.is_initializer()]:
        model.graph.inputs.remove(value)  # old exporters list the weights as inputs too
    model.ir_version = max(model.ir_version, 4)


def convert(model: ir.Model, opset: int) -> None:
    """The model's opset shows whether it worked."""
    from onnxscript.version_converter import convert_version  # slow to import

    with suppress(RuntimeError, ValueError):
        convert_version(model, opset, fallback=True)
