"""The pipelines of a capture. Equal ones are one, whichever device or process made them."""

import hashlib
import struct
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from vkrun.frontends.watch.capture import Capture
from vkrun.ir.errors import ShaderError
from vkrun.spirv.binary import Op, instructions, to_words
from vkrun.spirv.reflect import Reflection, Resource

_SAMPLING_OPCODES = {*range(87, 95), 96, 97}


@dataclass(frozen=True)
class Pipeline:
    code: bytes = field(repr=False)
    entry: str
    constants: tuple[tuple[int, bytes], ...]
    subgroup_size: int | None
    robust: int  # 1: robustBufferAccess; 2: robustBufferAccess2
    debug_name: str = field(compare=False)

    @classmethod
    def read(cls, capture: Capture, blob: int, debug_name: str) -> "Pipeline":
        module, entry, constants, subgroup_size, robust = capture.numbers(blob) or [0] * 5
        values = {id_: value.to_bytes(size, "little") for _, (id_, size, value) in capture.records(constants)}
        return cls(
            capture.blob(module),
            capture.text(entry),
            tuple(sorted(values.items())),
            subgroup_size or None,
            robust,
            debug_name,
        )

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.code + repr(self).partition(", debug_name")[0].encode()).hexdigest()

    @cached_property
    def name(self) -> str:
        """Not unique."""
        entry = self.entry if self.entry != "main" else ""
        return self.debug_name or PurePath(self._source_file).name or entry or f"shader-{self.digest[:8]}"

    @cached_property
    def reflection(self) -> Reflection | ShaderError:
        if not self.code:
            return ShaderError("the program gave the driver no SPIR-V for this pipeline")
        try:
            return Reflection(self.name, self.code, self.entry)
        except ShaderError as error:
            return error

    @cached_property
    def variables(self) -> dict[tuple[int, int], list[Resource]]:
        """Those that the code uses, by set and binding."""
        found: dict[tuple[int, int], list[Resource]] = {}
        for each in self.reflection.resources if isinstance(self.reflection, Reflection) else ():
            if each.used:
                found.setdefault((each.set, each.binding), []).append(each)
        return found

    @cached_property
    def has_addresses(self) -> bool:
        reflection = self.reflection
        return isinstance(reflection, Reflection) and "bufferDeviceAddress" in reflection.module.features

    @cached_property
    def opcodes(self) -> frozenset[int]:
        return frozenset(opcode for opcode, _ in self._instructions())

    @property
    def samples(self) -> bool:
        """Whether its samplers matter. A fetch of a texel ignores them."""
        return not self.opcodes.isdisjoint(_SAMPLING_OPCODES)

    @property
    def _source_file(self) -> str:
        found = self._instructions()
        strings = {
            operands[0]: operands[1:] for opcode, operands in found if opcode == Op.STRING and operands
        }
        files = [each[2] for opcode, each in found if opcode == Op.SOURCE and len(each) > 2]
        files += [each[0] for opcode, each in found if opcode == Op.LINE and each]
        words = strings.get(files[0], ()) if files else ()
        return struct.pack(f"<{len(words)}I", *words).partition(b"\0")[0].decode(errors="replace")

    def _instructions(self) -> list[tuple[int, tuple[int, ...]]]:
        try:
            return [(opcode, tuple(operands)) for opcode, operands in instructions(to_words(self.code))]
        except (ShaderError, struct.error):
            return []
