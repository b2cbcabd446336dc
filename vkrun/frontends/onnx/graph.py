"""What is known of the tensors of an ONNX model."""

from dataclasses import dataclass
from fractions import Fraction

import onnx_ir as ir

from vkrun.frontends.layers import LeftOutError, Request
from vkrun.ir.errors import UsageError
from vkrun.ir.plan import Array, Spec

BROADCAST_OPSET = 7  # the first that broadcasts as NumPy does. ONNX's converter misreads those before it


@dataclass(frozen=True)
class Graph:
    request: Request
    nodes: list[ir.Node]
    written_opset: int
    is_converted: bool
    open_dims: list[str]  # the inputs' symbolic sizes that got no value
    batch_factor: Fraction  # from the model's fixed batch size to the one asked for
    variable: set[ir.Value]  # those that depend on the values of an input

    def spec(self, value: ir.Value) -> Spec:
        if (shape := static_shape(value)) is not None and value.dtype:
            return Spec(shape, "str" if value.dtype == ir.DataType.STRING else value.dtype.numpy().name)
        if self.open_dims:
            flags = " ".join(f"--dim {dim}=N" for dim in self.open_dims)
            raise UsageError(f"{self.request.source}: the model has symbolic sizes; give them with {flags}")
        raise LeftOutError("the shape of an input cannot be inferred from the shapes of the model's inputs")

    def array(self, value: ir.Value | None) -> Array | None:
        """The values of a constant."""
        if value is None or value.const_value is None:
            return None
        try:
            return value.const_value.numpy()
        except (OSError, ValueError) as error:
            raise UsageError(
                f"{self.request.source}: cannot read the values of {value.name!r}: {error}"
            ) from None

    def scalar(self, value: ir.Value | None) -> float | None:
        is_scalar = value and value.const_value is not None and value.const_value.size == 1
        array = self.array(value) if is_scalar else None
        return None if array is None else float(array.item())


def static_shape(value: ir.Value) -> tuple[int, ...] | None:
    if value.const_value is not None:
        return tuple(value.const_value.shape.numpy())
    return value.shape.numpy() if value.shape is not None and value.shape.is_static() else None


def has_subgraph(node: ir.Node) -> bool:
    return any(attribute.type == ir.AttributeType.GRAPH for attribute in node.attributes.values())
