"""glslang's library stands in for its program, and nobody can tell."""

from dataclasses import replace
from pathlib import Path

import pytest

from vkrun.host import paths
from vkrun.spirv import glslang, resident
from vkrun.spirv.binary import Op, instructions, to_words
from vkrun.spirv.build import read_manifest
from vkrun.spirv.glslang import Source, compile_glsl, find_glslang

MODULE_PROCESSED = 330  # the program notes its flags in these
PLAIN = Source(paths.CONFIGS / "examples/conv.comp", {"WEIGHT": "float"}, lines=True, preamble="int unused;")
NESTED = read_manifest()["movement_copy.16"]


@pytest.fixture(autouse=True)
def library():
    if not (Path(find_glslang()).resolve().parents[1] / "lib/libglslang.so.16").exists():
        pytest.skip("this glslang has no shared library of release 16")


def meaning(code):
    """Columns do not count."""
    found = instructions(to_words(code))
    kept = [(op, tuple(rest[:2] if op == Op.LINE else rest)) for op, rest in found if op != MODULE_PROCESSED]
    return code[:20], kept


@pytest.mark.parametrize(
    "source",
    [replace(PLAIN, target_env="vulkan1.0"), NESTED, replace(NESTED, lines=True, target_env="vulkan1.3")],
    ids=["plain", "includes", "includes-and-lines"],
)
def test_both_make_the_same_module(source, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("vkrun.spirv.programs.run", lambda *_: pytest.fail("the program ran"))
        quick = compile_glsl(source)
    monkeypatch.setattr(glslang, "compile_resident", lambda *_: None)
    assert meaning(quick) == meaning(compile_glsl(source))


def test_a_string_keeps_its_escapes_beside_an_include(tmp_path):
    (tmp_path / "print.glsl").write_text("#extension GL_EXT_debug_printf : require\n")
    text = '#version 450\n#include "print.glsl"\nvoid main() { debugPrintfEXT("a\\\\n"); }\n'
    (tmp_path / "print.comp").write_text(text)
    assert b"a\\n" in compile_glsl(Source(tmp_path / "print.comp"))


def test_a_server_that_died_costs_nothing():
    before = compile_glsl(NESTED)
    for servers in resident._idle.values():
        for server in servers:
            server.kill()
    assert compile_glsl(NESTED) == compile_glsl(NESTED) == before
