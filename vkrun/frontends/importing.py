"""Cases from the files of other tools."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from vkrun.frontends.cases.npy import storable
from vkrun.frontends.cases.write import write_cases
from vkrun.frontends.layers import Layers, Request
from vkrun.frontends.miopen.lines import read_miopen
from vkrun.frontends.onnx.extra import require_onnx
from vkrun.host.files import write_atomically
from vkrun.host.text import one_line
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
    require_onnx()
    from vkrun.frontends.onnx.importer import read_model

    return read_model(request)


def write_layers(layers: Layers, path: Path) -> None:
    """Weights go into one archive beside the case file."""
    archive = weights_file(path)
    arrays: dict[str, Any] = {}
    documents = []
    for number, (name, layer) in enumerate(layers.distinct.items()):
        dtype = next(iter(layer.inputs.values())).dtype
        inputs: dict[str, dict[str, object]] = {}
        for tensor, spec in layer.inputs.items():
            inputs[tensor] = {"shape": spec.shape} | ({"dtype": spec.dtype} if spec.dtype != dtype else {})
            if tensor in layer.weights:
                key = f"{tensor}{number}"
                arrays[key] = storable(layer.weights[tensor].reshape(spec.shape))
                inputs[tensor] |= {"file": archive.name.replace("$", "$$"), "key": key}
        document = {"name": name, "op": layer.op, "dtype": dtype, "inputs": inputs, "attrs": layer.attrs}
        documents.append({key: value for key, value in document.items() if value})
    if arrays:
        content = io.BytesIO()
        np.savez(content, **arrays)
        write_atomically(archive, content.getvalue())
    heading = f"The distinct layers of {layers.request.source.name}, from vkrun import."
    notes = (f"Note: {note}." for note in layers.notes)
    write_cases(path, documents, "\n".join(map(one_line, (heading, *notes))))


def weights_file(cases: Path) -> Path:
    return cases.with_name(f"{cases.stem}.weights.npz")
