"""What a pointer points to, in the words of the source: `tile[3][lane].x`, with the lane's indices."""

from dataclasses import dataclass

from vkrun.backends.sim.layout import Form
from vkrun.backends.sim.machine import Machine
from vkrun.backends.sim.values import Scalar, data_of


@dataclass(frozen=True)
class _Index:
    value: Scalar
    length: int | None

    def at(self, lane: int) -> int:
        """SPIR-V reads an index as signed."""
        value = self.value[lane] if self.value.ndim else self.value
        return int(value.astype(f"i{value.itemsize}"))


class Path:
    """It keeps the indices as they are when it is made."""

    def __init__(self, machine: Machine, pointer: int) -> None:
        self._parts = _parts(machine, pointer)

    def at(self, lane: int) -> str:
        text = "".join(part if isinstance(part, str) else f"[{part.at(lane)}]" for part in self._parts)
        return text.lstrip(".") or "an unnamed variable"

    def exceeded(self, lane: int) -> int | None:
        """The length of the array that the lane's index leaves."""
        indices = (part for part in self._parts if isinstance(part, _Index))
        return next(
            (each.length for each in indices if not 0 <= each.at(lane) < (each.length or 2**63)), None
        )


def _parts(machine: Machine, pointer: int) -> list[str | _Index]:
    definition = machine.code.definitions[pointer]
    if name := machine.code.binary.names.get(pointer):
        return [name]
    if definition.name in (
        "OpLoad",
        "OpBitcast",
        "OpCopyObject",
        "OpImage",
        "OpImageTexelPointer",
        "OpSampledImage",
    ):
        return _parts(machine, definition.operands[0])
    if not definition.name.endswith("AccessChain"):
        return []
    base, *indices = definition.operands
    parts, held = _parts(machine, base), machine.pointee(base)
    if "Ptr" in definition.name:
        parts.append(_Index(data_of(machine.values[indices.pop(0)]), None))
    for index in indices:
        if held.form is Form.STRUCT:
            parts.append(f".{held.names[machine.integer(index)]}")
            held = held.members[machine.integer(index)]
        else:
            parts.append(_Index(data_of(machine.values[index]), held.count))
            held = held.element
    return parts
