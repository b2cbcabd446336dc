"""Cases from the files of other tools."""

from importlib.util import find_spec

from vkrun.frontends.cases.layers import Layers, Request
from vkrun.frontends.miopen.lines import read_miopen
from vkrun.ir.errors import UsageError


def import_file(request: Request) -> Layers:
    """The layers of a .onnx model, or of any other file as MIOpenDriver lines."""
    source = request.source
    if not source.exists() or source.is_dir():
        raise UsageError(f"{source}: no such file")
    if source.suffix.lower() != ".onnx":
        if request.dims or request.weights:
            raise UsageError(f"--dim and --weights are for .onnx models, and {source} is none")
        return read_miopen(request)
    if not find_spec("onnxscript"):
        raise UsageError("reading an ONNX model needs onnx and onnxscript: install vkrun's extra [onnx]")
    from vkrun.frontends.onnx.model import read_model

    return read_model(request)
