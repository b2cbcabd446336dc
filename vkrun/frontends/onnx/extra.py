"""The libraries that read ONNX are an extra."""

from importlib.util import find_spec

from vkrun.ir.errors import UsageError


def require_onnx() -> None:
    if not find_spec("onnxscript"):
        raise UsageError("reading an ONNX model needs onnx and onnxscript: install vkrun's extra [onnx]")
