"""HLSL, Slang and WGSL; the preamble; line information; files that were saved oddly."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from vkrun.ir.errors import ShaderError, UsageError
from vkrun.spirv.binary import Op, instructions, to_words
from vkrun.spirv.cache import load_shader
from vkrun.spirv.glslang import Source
from vkrun.spirv.other_compilers import find_compiler

HLSL = """
    Buffer<float> x : register(t0);
    RWStructuredBuffer<float> y : register(u0);
    cbuffer Values : register(b0) { uint count; float factor; };
    [numthreads(16, 1, 1)]
    void scale(uint3 id : SV_DispatchThreadID) { if (id.x < count) y[id.x] = x[id.x] * factor * ONE; }
"""
WAVE = """
    [[vk::binding(0)]] StructuredBuffer<float> x;
    [[vk::binding(1)]] RWStructuredBuffer<float> y;
    [numthreads(4, 1, 1)]
    void main(uint3 id : SV_DispatchThreadID) { float own = x[id.x]; y[id.x] = WaveReadLaneFirst(SUM); }
"""


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not on PATH")


def test_hlsl_whose_registers_would_collide(project):
    project.write("scale.hlsl", HLSL)
    project.check(project.scale(file="scale.hlsl", preamble='"#define ONE 1"'))
    assert "scale.hlsl:5: 'ONE'" in project.run(project.scale(file="scale.hlsl")).message
    assert "(known: scale)" in project.run(project.scale(file="scale.hlsl", entry="other")).message


def test_slang_with_a_module_that_changes(project):
    project.write("lib/my-math.slang", "float times(float a, float b) { return a * b; }")
    project.write(
        "scale.slang",
        """
        import my_math;
        [shader("compute")] [numthreads(16, 1, 1)]
        void scale(uint3 id : SV_DispatchThreadID, uniform float* x, uniform float* y, uniform uint count,
                   uniform float factor) { if (id.x < count) y[id.x] = times(x[id.x], factor); }
        """,
    )
    case = project.scale(file="scale.slang", include_dirs="lib")
    project.check(case)
    project.write("lib/my-math.slang", "float times(float a, float b) { return a + b; }")
    assert project.run(case).status == "fail"


@pytest.mark.parametrize(("suffix", "program"), [("slang", "slangc"), ("wgsl", "naga")])
def test_a_missing_compiler_is_named(project, monkeypatch, suffix, program):
    project.write(f"scale.{suffix}", "text")
    monkeypatch.setenv("PATH", str(project.folder))
    monkeypatch.setitem(sys.modules, "slangtorch", None)
    case = project.scale(file=f"scale.{suffix}")
    assert f"needs the program {program}, which is not on PATH" in project.run(case).message


@pytest.mark.parametrize("file", ["reverse.wgsl.spv", pytest.param("reverse.wgsl", marks=needs("naga"))])
def test_what_naga_makes_of_a_workgroup_array(project, file):
    project.check(f"""
        shader: {{file: {file}, groups: 1, bind: {{0: x, 1: y}}}}
        inputs: {{x: {{data: [1, 2, 3, 4]}}}}
        outputs: {{y: {{shape: [4]}}}}
        expect: {{y: {{data: [4, 3, 2, 1]}}}}
    """)


def test_a_capability_that_naga_declares_for_f16_is_not_asked_of_the_device(project):
    code, storage_input_output_16 = (
        (project.folder / "reverse.wgsl.spv").read_bytes(),
        b"\21\0\2\0\x54\x11\0\0",
    )
    (project.folder / "half.spv").write_bytes(code[:20] + storage_input_output_16 + code[20:])
    test_what_naga_makes_of_a_workgroup_array(project, "half.spv")


def test_hlsl_in_a_file_of_another_name(project):
    project.write("other.comp", HLSL.replace("ONE", "1"))
    assert "give language: hlsl" in project.run(project.scale(file="other.comp")).message
    project.check(project.scale(file="other.comp", language="HLSL"))
    with pytest.raises(UsageError, match="unknown language 'metal'"):
        project.load(project.scale(language="metal"))


@pytest.mark.parametrize(
    ("language", "operation"),
    [
        ("hlsl", "WaveActiveSum(own)"),
        ("slang", "WavePrefixSum(own) * 0 + WaveActiveSum(own)"),
        pytest.param("hlsl", "WaveActiveSum(own * countbits(WaveMatch(id.x).x))", marks=needs("dxc")),
    ],
)
def test_wave_operations(project, language, operation):
    project.write("wave.hlsl", WAVE)
    project.check(f"""
        shader:
          {{file: wave.hlsl, language: {language}, entry: main, groups: 1, defines: {{SUM: "{operation}"}}}}
        inputs: {{x: {{data: [1, 2, 4, 8]}}}}
        outputs: {{y: {{shape: [4]}}}}
        expect: {{y: {{fill: 15}}}}
    """)


def test_only_wave_operations_go_to_dxc(project, monkeypatch):
    project.write("dxc", "").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.folder}{os.pathsep}{os.environ['PATH']}")
    plain, wave = project.write("a.hlsl", HLSL), project.write("b.hlsl", WAVE)
    assert [Path(find_compiler(Source(file))[0]).name == "dxc" for file in (plain, wave)] == [False, True]


@pytest.mark.parametrize(
    ("preamble", "first_line"),
    [("#version 450\n", ""), ("", "#version 450"), ("#version 460\n", "#version 450")],
)
def test_a_preamble_moves_no_line(project, preamble, first_line):
    project.write("lib.glsl", "#define ONE 1.0")
    text = f"{first_line}\nlayout(binding = 0) buffer Y {{ float y; }};\nvoid main() {{ y = VALUE; }}\n"
    file = project.folder / "bare.comp"
    file.write_text(text)
    preamble += '#include "lib.glsl"\n'
    code = load_shader(Source(file, preamble=preamble + "#define VALUE ONE", lines=True)).module.code
    assert {operands[1] for opcode, operands in instructions(to_words(code)) if opcode == Op.LINE} == {3}
    assert bytes(file.resolve()) in code and b"vkrun-source" not in code


def test_an_error_names_its_line_in_the_preamble_or_in_the_file(project):
    file = project.write("bare.comp", "float one;\nvoid main() { float a = missing; }")
    with pytest.raises(ShaderError, match=r"bare\.comp:2: 'missing'"):
        load_shader(Source(file, preamble="#version 450\n\n\n#define A"))
    with pytest.raises(ShaderError, match="preamble:2: 'absent'"):
        load_shader(Source(file, preamble="#version 450\nfloat b = absent;"))


@pytest.mark.parametrize(
    ("name", "text", "encoding", "message"),
    [
        ("lib.glsl", "// é\nfloat\xa0one;", "utf-8", r"lib.glsl:2 has the character U\+00A0 NO-BREAK SPACE"),
        ("lib.glsl", "float größe;", "latin-1", r"lib.glsl:1 has the character U\+FFFD"),
        ("odd.comp", "void main() { uint a = gl_GlobalInvocationID.x; }", "utf-8", "has no #version"),
    ],
)
def test_a_compile_error_says_when_the_file_is_to_blame(project, name, text, encoding, message):
    file = project.write("odd.comp", '#version 450\n#include "lib.glsl"\nvoid main() {}\n')
    (project.folder / name).write_text(text, encoding=encoding)
    with pytest.raises(ShaderError, match=message):
        load_shader(Source(file))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_a_shader_and_its_includes_compile_however_they_were_saved(project, encoding):
    (project.folder / "parts").mkdir()
    texts = {
        "odd.comp": '#version 450\n#include "parts/lib.glsl"\nvoid main() {}\n',
        "parts/lib.glsl": '// größe\n#include "../size.glsl"\n',
        "size.glsl": "layout(local_size_x = SIZE) in;\n",
    }
    for name, text in texts.items():
        (project.folder / name).write_text(text, encoding=encoding, newline="\r\n")
    assert load_shader(Source(project.folder / "odd.comp", {"SIZE": "7"})).local_size() == (7, 1, 1)
    with pytest.raises(ShaderError, match=rf"compile: {project.folder}/parts/../size.glsl:1: 'SIZE'"):
        load_shader(Source(project.folder / "odd.comp"))


def test_an_include_is_sought_beside_the_file_and_then_in_each_folder_in_order(project):
    folders = [project.folder / name for name in ("own", "first", "second")]
    for size, folder in enumerate(folders, 1):
        folder.mkdir()
        (folder / "size.glsl").write_text(f"layout(local_size_x = {size}) in;\n")
    (file := folders[0] / "main.comp").write_text('#version 450\n#include "size.glsl"\nvoid main() {}\n')
    for size, folder in enumerate(folders, 1):
        assert load_shader(Source(file, include_dirs=tuple(folders[1:]))).local_size() == (size, 1, 1)
        (folder / "size.glsl").unlink()


def test_an_ordinary_error_blames_no_character(project):
    file = project.folder / "odd.comp"
    file.write_text("#version 450\nfloat a = b; // größe\nvoid main() {}\n", encoding="latin-1")
    with pytest.raises(ShaderError) as refusal:
        load_shader(Source(file))
    assert "character" not in str(refusal.value).replace(str(file), "")
