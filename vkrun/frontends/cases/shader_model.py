"""The keys under `shader` in a case file."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from vkrun.frontends.cases.validation import Model, Text, as_list

Texts = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=list[str] | str)]


class SamplerModel(Model):
    """How a sampled image is read."""

    filter: Literal["nearest", "linear"] = "nearest"
    address: Literal["border", "edge", "repeat", "mirror"] = "border"
    """What lies outside the image. A border is of zeros."""
    mip_filter: Literal["nearest", "linear"] = "nearest"
    """Between levels."""


class BoundModel(Model):
    """What stands behind a descriptor, with one of tensor, levels and members."""

    tensor: Texts = Field(default=[])
    """A tensor, or [input, output] in place."""
    offset: Annotated[int, Field(ge=0)] | str = 0
    """In bytes, into the tensor."""
    size: Annotated[int, Field(ge=1)] | str | None = None
    """In bytes. The default is the rest of the tensor."""
    levels: Texts = Field(default=[])
    """The tensors of a sampled image's mip levels, from the largest."""
    members: dict[Any, Texts] = Field(default={})
    """For members of the buffer's structs: a tensor, or [input, output] in place."""


class ShaderModel(Model):
    """One dispatch of your own shader. Wherever a number goes, an expression may."""

    file: Text
    """GLSL, SPIR-V, .hlsl, .slang or .wgsl, relative to the case file."""
    language: str | None = None
    """glsl, hlsl, slang or wgsl, for a file whose name does not tell it."""
    threads: Any = None
    """Invocations along x, y and z, rounded up to whole workgroups."""
    groups: Any = None
    """Workgroups along x, y and z, in place of threads."""
    constants: dict[Any, Any] | None = None
    """Specialization constants, by name or id."""
    push: Any = None
    """Push-constant and uniform-block members: a map by name or block.member, or a list in order."""
    push_default: Any = None
    """The value of every member that is left out."""
    bind: dict[Any, Any] | None = None
    """For a binding, or "SET.BINDING": a tensor, [input, output] in place, an array's tensors, or null.
    In place of a tensor, a map of tensor, offset and size; of levels; or of members."""
    addresses: dict[str, dict[Annotated[int, Field(ge=0)], str] | list[str]] | None = None
    """For a tensor that holds addresses: each by its offset in bytes, or all in a list."""
    formats: dict[str, str] | None = None
    """For a tensor that holds the bits of texels: their format, as rgba8 or B8G8R8A8_SRGB."""
    samplers: dict[Any, SamplerModel] | None = None
    """By binding, or by the tensor that is sampled."""
    requires: Any = None
    """Conditions on the problem. Outside them a case is skipped, and fuzzing stays inside."""
    defines: dict[str, Any] | None = None
    """Macros, as literal text."""
    preamble: str | None = None
    """Text placed before the file, and after its #version."""
    include_dirs: Texts = Field(default=[])
    target_env: str | None = None
    """vulkan1.0 to vulkan1.4. The default is vulkan1.2."""
    entry: Text | None = None
    """The entry point, in a module that has several."""
    subgroup_size: Annotated[int, Field(ge=1)] | None = None
    """Required of the pipeline."""
    subgroup_sizes: Annotated[list[Annotated[int, Field(ge=1, le=128)]], Field(min_length=1)] | None = None
    """The sizes that the shader is meant for. The default is 8 to 64, or its subgroup_size."""
    allow: Texts = Field(default=[])
    """Findings to waive: a kind, or KIND:FILE:LINE."""
    tune: dict[Any, Annotated[list[Any], Field(min_length=1)]] | None = None
    """For `vkrun tune`: the values to try for constants or defines."""
