"""The operands of an op that are not on the device yet."""

from collections.abc import Mapping, Sequence

from vkrun.frontends.python.arrays import is_untyped, to_array
from vkrun.frontends.python.tensor import Tensor
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Array
from vkrun.ops.family import Signature
from vkrun.ops.registry import signature_of


def host_operand(op: str, operands: Sequence[object], place: int) -> Array:
    """One operand as an array. The order is the op's signature's, with None for one that is left out."""
    signature = signature_of(op)
    name, value = signature.all_inputs[place], operands[place]
    if isinstance(value, Tensor):
        raise ProblemError(f"{name} is on another Device than the rest; move it with Device.tensor()")
    if not is_untyped(value):
        return to_array(name, value)
    given = {n: v for n, v in zip(signature.all_inputs, operands, strict=True) if v is not None}
    return to_array(name, value, _type_for(signature, name, given))


def _type_for(signature: Signature, name: str, operands: Mapping[str, object]) -> str | None:
    """The type that an untyped operand takes: that of the first typed one, or for a bias, of its sums."""
    if own := signature.own_type(name, "float32"):  # indices, or a condition
        return own
    values = {other: value for other, value in operands.items() if not signature.own_type(other, "float32")}
    for other, value in values.items():
        if not is_untyped(value):
            dtype = type_of((value if isinstance(value, Tensor) else to_array(other, value)).dtype)
            return dtype.summed_in.name if name in signature.addends else dtype.name
    kinds = {to_array(other, value).dtype.name for other, value in values.items()}
    return next((dtype for dtype in ("complex64", "float32", "int32") if dtype in kinds), None)
