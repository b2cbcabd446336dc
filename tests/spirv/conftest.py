from textwrap import dedent

import pytest

from vkrun.spirv.cache import load_shader
from vkrun.spirv.glslang import Source


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def reflect(tmp_path):
    def reflect(text, **options):
        (tmp_path / "shader.comp").write_text("#version 460\n" + dedent(text))
        return load_shader(Source(tmp_path / "shader.comp", **options))

    return reflect
