"""Khronos' programs: glslang to compile GLSL and HLSL, spirv-val to check."""

import re
import shutil
from collections import defaultdict
from functools import partial

from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.findings import Finding, Severity
from vkrun.spirv.programs import COPY_NAME, compile_copy, run
from vkrun.spirv.resident import compile_resident
from vkrun.spirv.source import DEFAULT_TARGET_ENV, TARGET_ENVS, Source, read, read_text

__all__ = ["DEFAULT_TARGET_ENV", "TARGET_ENVS", "Source", "compile_glsl", "find_glslang", "read", "validate"]

_COMMENT = rb"//[^\r\n]*+|/\*.*?\*/"
_VERSION = re.compile(rb"(?:\s|%b)*+#[ \t]*version[ \t]+\d+[ \t]*[a-z]*" % _COMMENT, re.DOTALL)
_HLSL_ENTRY = re.compile(rb"\[\s*numthreads\b[^\]]*\]\s*(?:\[[^{;]*\]\s*)?void\s+(\w+)", re.IGNORECASE)
_HLSL_REGISTER = re.compile(rb"\bregister\s*\(\s*([btus])(\d+)\s*(?:,\s*space(\d+))?")
REGISTER_SHIFTS = {"t": 100, "u": 200, "s": 300}
_REGISTER_CLASSES = {"texture": "t", "ssbo": "t", "image": "u", "uav": "u", "sampler": "s"}
_EXCUSED = re.compile(
    # A spirv-val that is older than a module's capabilities or its source language cannot judge it.
    rb"Invalid (capability|source language) operand"
    # naga and older compilers leave strides and offsets on shared and private types. Drivers ignore them.
    rb"|Invalid explicit layout decorations on type"
    # Older compilers let relaxed semantics name storage classes. The sanitizer gives those no order.
    rb"|MemorySemantics-10871"
)
_RELAXED_BARRIER = re.compile(
    r"^(.+):(\d+): '(?:control|memory)Barrier' : Semantics must .*gl_SemanticsRelease", re.MULTILINE
)


class ProvedFault(ShaderError):
    """The compiler refuses a shader for a fault that, after an older compiler, the sanitizer would find."""

    def __init__(self, message: str, finding: Finding) -> None:
        super().__init__(message)
        self.finding = finding


def find_glslang() -> str:
    program = shutil.which("glslang") or shutil.which("glslangValidator")
    if program is None:
        raise ShaderError(
            "compiling GLSL or HLSL needs Khronos' glslang program, which is not on PATH. Install it with "
            "`apt install glslang-tools`, `conda install -c conda-forge glslang` or the Vulkan SDK; "
            "or give a .spv file, which needs no compiler"
        )
    return program


def compile_glsl(source: Source) -> bytes:
    """SPIR-V with its names, from GLSL or HLSL. A ShaderError has each error's file and line."""
    text, flags = read_text(source.file), source.flags()
    if source.language == "HLSL":
        flags += _hlsl_flags(source, text)
        text = after_preamble(source.preamble_bytes, text)
    else:
        text = _whole_glsl(source.preamble_bytes, text)

    def command(copy: str, output: str, folders: list[str]) -> list[str]:
        return [find_glslang(), *flags, *(f"-I{folder}" for folder in folders), "-o", output, copy]

    try:
        return compile_copy(source, text, command, partial(compile_resident, find_glslang(), source))
    except ShaderError as error:
        if barrier := _RELAXED_BARRIER.search(str(error).partition(" does not compile: ")[2]):
            sentence = "this barrier neither releases nor acquires, so it orders no memory"
            finding = Finding("barrier", Severity.ERROR, sentence, barrier[1], int(barrier[2]))
            raise ProvedFault(str(error), finding) from None
        if source.language == "GLSL" and _HLSL_ENTRY.search(text):
            raise ShaderError(f"{error}\nthe file looks like HLSL: if it is, give language: hlsl") from None
        if source.language == "GLSL" and b"version" not in text:
            raise ShaderError(
                f'{error}\nthe file has no #version: give one as the preamble, "#version 450"'
            ) from None
        raise


def after_preamble(preamble: bytes, text: bytes, preamble_line: int = 1, line: int = 1) -> bytes:
    """Each keeps its own line numbers."""
    if not preamble:
        return text
    return b'#line %d "preamble"\n%b\n#line %d "%b"\n%b' % (
        preamble_line,
        preamble,
        line,
        COPY_NAME.encode(),
        text,
    )


def _whole_glsl(preamble: bytes, text: bytes) -> bytes:
    """#version comes first, and then includes are enabled, as glslc has them.

    glslang's -P would do this, but Debian 12's release lacks it.
    """
    version, preamble, preamble_line = _split_version(preamble)
    own_version, text, line = _split_version(text)
    if not version and not own_version:
        return preamble + b"\n" + text if preamble else text
    head = b"%b\n#extension GL_GOOGLE_include_directive : enable\n#line %d\n" % (version or own_version, line)
    return head + after_preamble(preamble, text, preamble_line, line)


def _split_version(text: bytes) -> tuple[bytes, bytes, int]:
    """All up to the end of #version, the rest, and the line on which the rest begins."""
    version = _VERSION.match(text)
    head = version[0] if version else b""
    return head, text[len(head) :], head.count(b"\n") + 1


def hlsl_interface(source: Source, text: bytes) -> tuple[str, bool]:
    """Its entry point, and whether its registers must be moved apart."""
    code = re.sub(_COMMENT, b" ", text, flags=re.DOTALL)
    entries = [name.decode() for name in _HLSL_ENTRY.findall(code)]
    entry = source.entry or (entries[0] if len(entries) == 1 else "main")
    if entry.encode() not in re.findall(rb"\w+", code) and entries:  # glslang would make an empty one
        raise ShaderError(f"{source.file.name}: {unknown('entry point', entry, entries)}")
    classes = defaultdict(set)
    for letter, number, space in _HLSL_REGISTER.findall(code):
        classes[int(number), int(space or 0)].add(letter)
    # Direct3D counts b0, t0, u0 and s0 apart, but Vulkan would give them one binding.
    return entry, b"vk::binding" not in code and any(len(letters) > 1 for letters in classes.values())


def _hlsl_flags(source: Source, text: bytes) -> list[str]:
    entry, collide = hlsl_interface(source, text)
    flags = ["-D", "-e", entry, "--auto-map-bindings", *["--hlsl-iomap"] * collide]
    for kind, letter in _REGISTER_CLASSES.items() if collide else ():
        flags += [f"--shift-{kind}-binding", str(REGISTER_SHIFTS[letter])]
    return flags


def validate(name: str, code: bytes) -> None:
    """Have spirv-val, where it is installed, refuse a module that might crash a driver."""
    program = shutil.which("spirv-val")
    if program is None:
        return
    # The layouts and the mode that a device may allow; whether this one does is not spirv-val's to say.
    allowed = ["--scalar-block-layout", "--workgroup-scalar-block-layout", "--allow-localsizeid"]
    done = run([program, "--target-env", "vulkan1.3", *allowed, "-"], name, code)
    if done.returncode and not _EXCUSED.search(done.stdout):
        raise ShaderError(f"{name} is not valid SPIR-V: {done.stdout.decode(errors='replace').strip()}")
