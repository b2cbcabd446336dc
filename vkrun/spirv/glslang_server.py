"""A program that compiles one GLSL shader after another with glslang's library. resident.py runs it.

It imports nothing of vkrun, so that it starts at once. A request is the arguments of `compile_text`, and the
reply is its result, both marshalled.
"""

import ctypes
import marshal
import os
import re
import signal
import sys
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

_SECONDS = 10  # for one shader, after which this process ends
# From glslang_c_shader_types.h.
_GLSL, _COMPUTE, _VULKAN, _SPIRV, _NO_PROFILE, _RULES, _DEBUG_INFO = 1, 5, 1, 1, 1, 1 << 3 | 1 << 4, 1 << 10
_SPIRV_MINORS = (0, 3, 5, 6, 6)  # by Vulkan's minor version
_RESULTS = {
    "shader_create": c_void_p,
    "shader_get_preprocessed_code": c_char_p,
    "program_create": c_void_p,
    "program_SPIRV_get_ptr": c_void_p,
    "program_SPIRV_get_size": c_size_t,
}


class _Include(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("text", c_char_p), ("length", c_size_t))


_Find = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_char_p, c_size_t)
_Free = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p)


class _Input(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("language", "stage", "client", "client_version", "target", "version")),
        ("code", c_char_p),
        *((name, c_int) for name in ("default_version", "profile", "forced", "forward", "messages")),
        ("resources", POINTER(c_int)),
        ("find_system", _Find),
        ("find_local", _Find),
        ("free", _Free),
        ("context", c_void_p),
    )


class _Includer:
    """As the program does, it searches the folder of each file on the way here, and then those of -I."""

    def __init__(self, folders: list[bytes]) -> None:
        self._folders = folders
        self._way: list[bytes] = []
        self._found: list[_Include] = []  # glslang only borrows them

    def find(self, _: int, name: bytes, includer: bytes, depth: int) -> int | None:
        self._way[depth - 1 :] = [includer.rpartition(b"/")[0]]
        for folder in filter(None, (*reversed(self._way), *self._folders)):
            try:
                with open(path := b"%b/%b" % (folder, name), "rb") as file:  # noqa: PTH123  (pathlib is slow to load)
                    text = file.read()
            except OSError:
                continue
            self._found.append(_Include(path, text, len(text)))
            return ctypes.addressof(self._found[-1])
        return None


class Glslang:
    def __init__(self, library: str, limits_library: str) -> None:
        self._library = ctypes.CDLL(library)
        for name, result in _RESULTS.items():
            getattr(self._library, f"glslang_{name}").restype = result
        default_limits = ctypes.CDLL(limits_library).glslang_default_resource
        default_limits.restype = POINTER(c_int)
        self._limits = default_limits()
        self._library.glslang_initialize_process()

    def compile_text(
        self, text: bytes, name: bytes, defines: bytes, folders: list[bytes], vulkan_minor: int, lines: bool
    ) -> bytes | None:
        """None if it fails. Without `folders`, the text may include nothing."""
        api, messages = self._library, _RULES | _DEBUG_INFO * lines
        versions = _VULKAN, 1 << 22 | vulkan_minor << 12, _SPIRV, 1 << 16 | _SPIRV_MINORS[vulkan_minor] << 8
        includes = _Find(lambda *_: None), _Find(_Includer(folders).find), _Free(lambda *_: 0)
        request = _Input(
            _GLSL, _COMPUTE, *versions, text, 100, _NO_PROFILE, 0, 0, messages, self._limits, *includes
        )
        shader = c_void_p(api.glslang_shader_create(ctypes.byref(request)))
        program = c_void_p(api.glslang_program_create())
        try:
            api.glslang_shader_set_preamble(shader, defines)
            if folders:  # the C interface follows includes only in a pass of its own
                if not api.glslang_shader_preprocess(shader, ctypes.byref(request)):
                    return None
                text = api.glslang_shader_get_preprocessed_code(shader)
                if re.search(rb'(?m)^(?!#line ).*"', text):  # that pass spoils the escapes of a string
                    return None
                text = re.sub(rb"(?m)^(#line \d+) 0$", lambda line: b'%b "%b"' % (line[1], name), text)
                api.glslang_shader_set_preamble(shader, b"")
            api.glslang_shader_set_preprocessed_code(shader, text)
            if not api.glslang_shader_parse(shader, ctypes.byref(request)):
                return None
            api.glslang_program_add_shader(program, shader)
            if not (api.glslang_program_link(program, messages) and api.glslang_program_map_io(program)):
                return None
            api.glslang_program_set_source_file(program, _COMPUTE, name)
            options = bytes([lines]).ljust(256, b"\0")  # the first is generate_debug_info
            api.glslang_program_SPIRV_generate_with_options(program, _COMPUTE, options)
            words = api.glslang_program_SPIRV_get_size(program)
            return ctypes.string_at(api.glslang_program_SPIRV_get_ptr(program), 4 * words)
        finally:
            api.glslang_program_delete(program)
            api.glslang_shader_delete(shader)


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what the library prints stays out of them
    glslang = Glslang(*sys.argv[1:])
    while True:  # until EOFError, when the parent has gone
        request = marshal.load(sys.stdin.buffer)
        signal.alarm(_SECONDS)
        marshal.dump(glslang.compile_text(*request), replies)
        signal.alarm(0)
        replies.flush()


if __name__ == "__main__":
    main()
