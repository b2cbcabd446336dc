"""The pipelines of a capture. Equal ones are one, whichever device or process made them."""

import hashlib
import re
import struct
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePath

from vkrun.frontends.watch.capture import Capture
from vkrun.ir.errors import ShaderError
from vkrun.spirv.binary import Op, instructions, text_of, to_words
from vkrun.spirv.reflect import Reflection, Resource

_SAMPLING_OPCODES = {*range(87, 95), 96, 97}
_IMPORT, _EXTENDED = 11, 12  # OpExtInstImport and OpExtInst
_DEBUG_INFO, _SOURCE = "NonSemantic.Shader.DebugInfo.100", 35
_GLSLANG_NOTES = re.compile(r"\A(// OpModuleProcessed.*\n)+#line 1\n")


@dataclass(frozen=True)
class Pipeline:
    code: bytes = field(repr=False)
    entry: str
    constants: tuple[tuple[int, bytes], ...]
    subgroup_size: int | None
    robust: int  # 1: robustBufferAccess; 2: robustBufferAccess2
    robust_images: bool
    debug_name: str = field(compare=False)

    @classmethod
    def read(cls, capture: Capture, blob: int, debug_name: str) -> "Pipeline":
        module, entry, constants, subgroup_size, robust, robust_images = capture.numbers(blob) or [0] * 6
        values = {id_: value.to_bytes(size, "little") for _, (id_, size, value) in capture.records(constants)}
        return cls(
            capture.blob(module),
            capture.text(entry),
            tuple(sorted(values.items())),
            subgroup_size or None,
            robust,
            bool(robust_images),
            debug_name,
        )

    @cached_property
    def digest(self) -> str:
        settings = self.entry, self.constants, self.subgroup_size, self.robust, self.robust_images
        return hashlib.sha256(self.code + repr(settings).encode()).hexdigest()

    @cached_property
    def name(self) -> str:
        """Not unique."""
        entry = self.entry if self.entry != "main" else ""
        file = PurePath(next(iter(self.sources), "")).name
        return self.debug_name or file or entry or f"shader-{self.digest[:8]}"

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

    @cached_property
    def sources(self) -> dict[str, str]:
        """Each file that the module names, the main one first, with its text if the module holds that."""
        strings: dict[int, str] = {}
        debug_sets, texts, latest = set(), {}, ""
        for opcode, operands in self._instructions():
            if opcode in (Op.STRING, _IMPORT) and operands:
                strings[operands[0]] = text_of(operands[1:])
                debug_sets |= {operands[0]} if strings[operands[0]] == _DEBUG_INFO else set()
            elif opcode == Op.SOURCE and len(operands) > 2:
                texts[latest := strings.get(operands[2], "")] = text_of(operands[3:])
            elif opcode == Op.SOURCE_CONTINUED and latest:
                texts[latest] += text_of(operands)
            elif opcode == Op.LINE and operands:
                texts.setdefault(strings.get(operands[0], ""), "")
            elif (
                opcode == _EXTENDED
                and len(operands) > 4
                and operands[2] in debug_sets
                and operands[3] == _SOURCE
            ):
                texts.setdefault(strings.get(operands[4], ""), strings.get((*operands, 0)[5], ""))
        return {file: _GLSLANG_NOTES.sub("", text) for file, text in texts.items()}

    def source_line(self, file: str | None, line: int | None) -> str:
        text = self.sources.get(file or "", "")
        lines = text.split("\n") if line and not re.search(r"^\s*#\s*line\b", text, re.MULTILINE) else []
        return lines[line - 1].strip() if line and line <= len(lines) else ""

    def _instructions(self) -> list[tuple[int, tuple[int, ...]]]:
        try:
            return [(opcode, tuple(operands)) for opcode, operands in instructions(to_words(self.code))]
        except (ShaderError, struct.error):
            return []
