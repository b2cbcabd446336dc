import pytest

from vkrun.compiler.fit import check_fits
from vkrun.host import paths
from vkrun.ir.plan import Binding, Dispatch, Plan, Role, Slot, Spec
from vkrun.spirv.glslang import Source, compile_glsl
from vkrun.spirv.reflect import Reflection

_MAP = """#version 460
{header}
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer X {{ uint x[]; }};
layout(binding = 1) writeonly buffer Y {{ uint y[]; }};
void main() {attribute} {{ uint i = gl_GlobalInvocationID.x; y[i] = {expression}; }}
"""


@pytest.fixture
def map_words(tmp_path):
    """Have a device compute an expression of x[i] for each word, whose count is a multiple of 64."""

    def map_words(gpu, words, expression, header="", attribute=""):
        file = tmp_path / "map.comp"
        file.write_text(_MAP.format(header=header, attribute=attribute, expression=expression))
        module = Reflection("map", compile_glsl(Source(file, include_dirs=(paths.GLSL,)))).module
        bindings = (Binding(0, 0, "x"), Binding(0, 1, "y"))
        slots = {"x": Slot(Role.INPUT, Spec.of(words)), "y": Slot(Role.OUTPUT, Spec.of(words))}
        plan = Plan("map", slots, (Dispatch(module, (words.size // 64, 1, 1), (64, 1, 1), (), bindings),))
        check_fits(plan, gpu.limits)
        outcome = gpu.execute(plan, {"x": words})
        assert not outcome.faults
        return outcome.outputs["y"]

    return map_words
