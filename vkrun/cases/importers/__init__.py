"""Cases from the files of other tools."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from vkrun.cases.importers.layers import Layers
from vkrun.cases.importers.miopen import read_miopen
from vkrun.core.errors import UsageError


def import_file(source: Path, dims: Mapping[str, int], weights: bool) -> Layers:
    """The layers of a .onnx model, or of any other file as MIOpenDriver lines."""
    if not source.exists() or source.is_dir():
        raise UsageError(f"{source}: no such file")
    if source.suffix.lower() != ".onnx":
        if dims or weights:
            raise UsageError(f"--dim and --weights are for .onnx models, and {source} is none")
        return read_miopen(source)
    if not find_spec("onnx"):
        raise UsageError("reading an ONNX model needs the onnx package: pip install 'vkrun[onnx]'")
    from vkrun.cases.importers.onnx_graph import read_graph
    from vkrun.cases.importers.onnx_nodes import read_layers

    return read_layers(read_graph(source, dims), weights)
