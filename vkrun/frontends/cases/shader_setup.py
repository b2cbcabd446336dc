"""What a case says about the user's own shader."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from vkrun.frontends.cases.block_formats import BlockFormat
from vkrun.frontends.cases.layouts import Layout
from vkrun.frontends.cases.structs import Structs
from vkrun.frontends.cases.texel_formats import TexelFormat
from vkrun.ir.plan import Spec
from vkrun.ops.shader.step import Step

Packing = Layout | BlockFormat | TexelFormat


@dataclass(frozen=True)
class Hook:
    """A Python function, as `file.py:function`."""

    file: Path
    function: str
    pickled: bytes | None = field(default=None, repr=False)  # the function itself, if a program gave it

    def __str__(self) -> str:
        return f"{self.file.name}:{self.function}"


@dataclass(frozen=True)
class ShaderSetup:
    steps: tuple[Step, ...]
    tune: Mapping[str, tuple[Any, ...]]
    outputs: Mapping[str, Spec]  # as they are judged
    buffers: Mapping[str, Spec]  # of the outputs and the scratch, as the shader writes them
    fills: Mapping[str, Any]  # the buffers that start as a number, not as poison
    pack: Mapping[str, Hook]
    unpack: Mapping[str, Hook]
    reference: Hook | None
    # The steps and the tensors, with their expressions, to write the case out again.
    written: Mapping[str, Any]
    layouts: Mapping[str, Packing] = field(default_factory=dict)  # built in, in place of pack and unpack
    # The buffers of structs that the module was found to have, by the tensors that they were found for.
    structs: dict[Hashable, list[Structs]] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )
    params: Mapping[str, int | float] = field(default_factory=dict)
    # The lowest and the highest of a parameter, a size or an axis ("dim(x, 1)"): two ints or two floats.
    fuzz: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
