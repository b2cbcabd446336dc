"""Compiling: the built-in modules, the cache of users' shaders, and the commands."""

import shutil

import pytest
from typer.testing import CliRunner

from vkrun.cli.app import app
from vkrun.ir.errors import ShaderError, UsageError
from vkrun.spirv import cache, other_compilers
from vkrun.spirv.build import build_stale, find_stale
from vkrun.spirv.glslang import Source

MANIFEST = """
[wide]
source = "kernels/wide.comp"
[wide.variants]
two = {WIDTH = 2}
four = {WIDTH = 4}
[plain]
source = "kernels/plain.comp"
"""


@pytest.fixture
def glsl(tmp_path):
    (tmp_path / "glsl/kernels").mkdir(parents=True)
    for name, text in {
        "modules.toml": MANIFEST,
        "kernels/wide.comp": '#version 450\n#include "near.glsl"\nvoid main() {}\n',
        "kernels/near.glsl": '#include "common.glsl"\n',
        "common.glsl": "layout(local_size_x = WIDTH) in;\n",
        "kernels/plain.comp": "#version 450\nvoid main() {}\n",
    }.items():
        (tmp_path / "glsl" / name).write_text(text)
    return tmp_path / "glsl"


def test_the_committed_modules_are_current(monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = CliRunner().invoke(app, ["compile", "--check"])
    assert result.exit_code == 0, result.output


def test_what_makes_a_module_stale(glsl, tmp_path):
    built = tmp_path / "built"
    assert build_stale(glsl, built).built == ["wide.two", "wide.four", "plain"]
    moved = shutil.copytree(glsl, tmp_path / "moved")
    (moved / "common.glsl").write_bytes(b"layout(local_size_x = WIDTH) in;\r\n")
    assert find_stale(moved, built) == {}

    (moved / "common.glsl").write_text("layout(local_size_y = WIDTH) in;\n")
    assert list(find_stale(moved, built)) == ["wide.four", "wide.two"]
    (glsl / "modules.toml").write_text(MANIFEST.replace("= 2", "= 3").replace("four", "more"))
    (built / "plain.spv").write_bytes(b"edited")
    assert find_stale(glsl, built) == {
        "plain": "has changed since it was built",
        "wide.four": "is not in the manifest",
        "wide.more": "is not built",
        "wide.two": "was built from other sources or flags",
    }
    assert build_stale(glsl, built).removed == ["wide.four"]
    assert find_stale(glsl, built) == {}


def test_a_build_goes_on_past_failures(glsl, tmp_path):
    (glsl / "common.glsl").write_text("\nfloat broken = nothing;\n")
    build = build_stale(glsl, tmp_path / "built")
    assert build.built == ["plain"] and list(build.failed) == ["wide.two", "wide.four"]
    assert "common.glsl:2: 'nothing'" in build.failed["wide.two"]


def test_two_constants_with_one_id_are_refused(glsl, tmp_path):
    constants = "layout(constant_id = 3) const int A = 1;\nlayout(constant_id = WIDTH + 1) const int B = 1;\n"
    (glsl / "common.glsl").write_text(constants)
    build = build_stale(glsl, tmp_path / "built")
    assert list(build.failed) == ["wide.two"] and "id already used" in build.failed["wide.two"]


def test_any_folder_may_have_a_manifest_but_a_name_is_listed_once(glsl, tmp_path):
    (glsl / "kernels/modules.toml").write_text('[other]\nsource = "kernels/plain.comp"')
    assert find_stale(glsl, tmp_path)["other"] == "is not built"
    (glsl / "kernels/modules.toml").write_text('[plain]\nsource = "kernels/plain.comp"')
    with pytest.raises(UsageError, match="another manifest lists plain too"):
        find_stale(glsl, tmp_path)


def test_line_numbers_hold_whatever_stands_around_the_version(glsl):
    text = '/*\n#version 100\n*/\n#version 450 core /* a\nb */\n#include "common.glsl"\nint a = b;'
    (glsl / "odd.comp").write_text(text, encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(ShaderError, match=r"odd\.comp:7: 'b' : undeclared"):
        cache.load_shader(Source(glsl / "odd.comp", {"WIDTH": "1"}))


def test_users_shaders_are_cached_by_content(glsl, tmp_path, monkeypatch):
    compiled, compile_glsl = [], other_compilers.compile_glsl
    monkeypatch.setattr(
        other_compilers, "compile_glsl", lambda source: compiled.append(source) or compile_glsl(source)
    )

    def load(folder, width):
        source = Source(folder / "kernels/wide.comp", {"WIDTH": width}, (folder,))
        return cache.load_shader(source).local_size(), len(compiled)

    assert load(glsl, "2") == ((2, 1, 1), 1)
    assert load(shutil.copytree(glsl, tmp_path / "copy"), "2") == ((2, 1, 1), 1)
    assert load(glsl, "4") == ((4, 1, 1), 2)
    (glsl / "common.glsl").write_text("layout(local_size_y = WIDTH) in;\n")
    assert load(glsl, "4") == ((1, 4, 1), 3)
    (glsl / "kernels/common.glsl").write_text("layout(local_size_z = WIDTH) in;\n")  # it hides the other
    assert load(glsl, "4") == ((1, 1, 4), 4)
    for entry in (tmp_path / "cache").glob("*/shaders*/*"):
        entry.write_bytes(entry.read_bytes()[:-4])
    assert load(glsl, "4") == ((1, 1, 4), 5)
    monkeypatch.setenv("PATH", "")
    assert load(glsl, "4") == ((1, 1, 4), 5)


def test_a_cache_that_cannot_be_written_does_no_harm(glsl, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(glsl / "modules.toml"))
    assert cache.load_shader(Source(glsl / "kernels/plain.comp")).local_size() == (1, 1, 1)


def test_compile_then_inspect(glsl):
    source, module = glsl / "kernels/wide.comp", glsl / "kernels/wide.spv"
    runner = CliRunner()
    failed = runner.invoke(app, ["compile", str(source)])
    assert failed.exit_code == 2 and "near.glsl:1" in failed.output and not module.exists()
    assert runner.invoke(app, ["compile", str(source), "-D", "WIDTH=7", "-I", str(glsl)]).exit_code == 0
    assert "7 x 1 x 1" in runner.invoke(app, ["inspect", str(module)]).output
    assert "would replace" in runner.invoke(app, ["compile", str(module)]).output
