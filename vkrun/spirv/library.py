"""The built modules of the built-in kernels. Using them needs no compiler."""

from functools import cache
from pathlib import Path

from vkrun.ir.errors import ShaderError
from vkrun.spirv.reflect import Reflection

BUILT = Path(__file__).parent / "built"


@cache
def load(name: str) -> Reflection:
    """A module of a manifest under glsl/, as "conv_naive.float32"."""
    path = BUILT / f"{name}.spv"
    if not path.is_file():
        raise ShaderError(f"the module {name} is not built: run `vkrun compile`")
    return Reflection(name, path.read_bytes())


@cache
def code(module: str, name: str) -> int:
    """The number that stands for a name, as "relu", in a module. See CODE in glsl/common/prelude.glsl."""
    return int(load(module).constant(f"code_{name.upper()}").default)
