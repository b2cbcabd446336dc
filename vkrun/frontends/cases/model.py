"""The keys of a case file. A case is held to them once its defaults and sweep variables are filled in."""

from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    SkipValidation,
)

from vkrun.frontends.cases.shader_model import ShaderModel
from vkrun.frontends.cases.validation import Margin, Model, Size, Text, as_list


class TensorModel(Model):
    """A tensor, with at most one of data, fill and file. With none, vkrun chooses its values."""

    shape: list[Size] | None = None
    """Sizes, or integer expressions."""
    dtype: str | None = None
    """A NumPy type name. The default is the case's type, or under expect the output's."""
    data: Any = None
    """The values, flat in row-major order or nested."""
    fill: Any = None
    """A number, or arange, normal, uniform, integers, special, between(LOW, HIGH),
    magnitudes(LEAST, MOST), positive(LEAST, MOST), negative(LEAST, MOST) or near(VALUE)."""
    file: str | None = None
    """A .npy or .npz file, relative to the case file."""
    key: Text | None = None
    """Which array of a .npz file."""
    pack: str | None = None
    """For a shader: a layout or a format, as nc4hw4, q4_K or rgba8; or file.py:function, from the plain
    array to the buffer's."""
    unpack: str | None = None
    """For a shader's output: file.py:function, from the layout in the buffer to the plain array."""


class ToleranceModel(Model):
    """Replaces the derived bound."""

    atol: Margin = 0.0
    rtol: Margin = 0.0
    ulp: Margin = 0.0


class CaseModel(Model):
    """One case, or with a sweep many."""

    name: Text
    op: str | None = None
    model: Text | None = None
    """In place of an op: an ONNX file, relative to the case file."""
    sweep: dict[str, Any] | list[dict[str, Any]] | None = None
    """Variables and their values; every combination is a case. Write $NAME to use one."""
    dtype: str | None = None
    """The type of every input that names none. The default is float32."""
    inputs: dict[str, TensorModel | None] = Field(default_factory=dict)
    attrs: dict[str, Any] | None = None
    """The operation's attributes."""
    expect: dict[str, TensorModel | None] | None = None
    """The right values of outputs. An output that is not listed is held to the reference."""
    expect_error: Text | None = None
    """The case passes only if it is refused with this text in the message."""
    tolerance: ToleranceModel | None = None
    allow: list[Literal["weak"]] | None = None
    """With weak, a case that would be unproven passes with a warning."""
    tags: Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=list[Text] | str)] | None = (
        None
    )
    seed: Annotated[int, Field(ge=0)] | None = None
    """Replaces the run's seed."""
    kernel: str | None = None
    """The built-in kernel to run."""
    timeout: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    """In seconds."""
    # Each step is validated by itself, so that a mistake is not reported once for each side of the union.
    shader: SkipValidation[ShaderModel | list[ShaderModel] | None] = None
    """Your own shader, or a list of steps."""
    outputs: dict[str, TensorModel | None] | None = None
    """A shader's outputs. With an op, only those whose buffer has another type or layout."""
    scratch: dict[str, TensorModel | None] | None = None
    """Buffers that pass between a shader's steps."""
    reference: str | None = None
    """For a shader with no op: file.py:function, from the inputs by name to a dict of arrays."""
    params: dict[str, Any] | None = None
    """For a shader: numbers by name, for expressions, members, constants and hooks."""
    fuzz: dict[str, Any] | None = None
    """For a shader: [lowest, highest] of each parameter, size or "dim(TENSOR, AXIS)" that is to vary."""


class FileModel(Model):
    """A vkrun case file."""

    version: Literal[1] = 1
    defaults: dict[Any, Any] | None = None
    """Deep-merged under every case of the file."""
    cases: list[dict[Any, Any]]
