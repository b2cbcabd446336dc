"""The keys of a case file. A case is held to them once its defaults and sweep variables are filled in."""

import reprlib
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import ErrorDetails

from vkrun.errors import Location, ProblemError, unknown


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=str | float)]
Size = Annotated[Any, WithJsonSchema({"type": ["integer", "string"], "minimum": 0})]
Margin = Annotated[float, Field(ge=0)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class TensorModel(Model):
    """A tensor, with at most one of data, fill and file. With none, vkrun chooses its values."""

    shape: list[Size] | None = None
    """Sizes, or integer expressions."""
    dtype: str | None = None
    """A NumPy type name. The default is the case's type, or under expect the output's."""
    data: Any = None
    """The values, flat in row-major order or nested."""
    fill: Any = None
    """A number, or arange, normal, uniform, integers or special."""
    file: str | None = None
    """A .npy or .npz file, relative to the case file."""
    key: Text | None = None
    """Which array of a .npz file."""
    pack: str | None = None
    """For a shader: file.py:function, from the plain array to the layout in the buffer."""
    unpack: str | None = None
    """For a shader's output: file.py:function, from the layout in the buffer to the plain array."""


class ShaderModel(Model):
    """One dispatch of your own shader. Wherever a number goes, an integer expression may."""

    file: Text
    """GLSL or SPIR-V, relative to the case file."""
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
    """For a binding, or "SET.BINDING": a tensor, [input, output] in place, or null for a dummy."""
    requires: Any = None
    """Conditions on the problem. Outside them a case is skipped, and fuzzing stays inside."""
    defines: dict[str, Any] | None = None
    """Macros, as literal text."""
    include_dirs: Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=list[str] | str)] = []
    target_env: str | None = None
    """vulkan1.0 to vulkan1.4. The default is vulkan1.2."""
    entry: Text | None = None
    """The entry point, in a module that has several."""
    subgroup_size: Annotated[int, Field(ge=1)] | None = None
    """Required of the pipeline."""
    tune: dict[Any, Annotated[list[Any], Field(min_length=1)]] | None = None
    """For `vkrun tune`: the values to try for constants or defines."""


class ToleranceModel(Model):
    """Replaces the derived bound."""

    atol: Margin = 0.0
    rtol: Margin = 0.0
    ulp: Margin = 0.0


class CaseModel(Model):
    """One case, or with a sweep many."""

    name: Text
    op: str | None = None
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
    tags: Annotated[list[Text], BeforeValidator(_as_list, json_schema_input_type=list[Text] | str)] | None = (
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


class FileModel(Model):
    """A vkrun case file."""

    version: Literal[1] = 1
    defaults: dict[Any, Any] | None = None
    """Deep-merged under every case of the file."""
    cases: list[dict[Any, Any]]


M = TypeVar("M", bound=BaseModel)
_WANTED = {
    "model_type": "a map",
    "dict_type": "a map",
    "list_type": "a list",
    "string_type": "text",
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
}


def validate(model: type[M], data: object, where: Location = ()) -> M:
    """Hold data to a model. The first mistake is a ProblemError that says where it is."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling says more.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise ProblemError(_explain(model, first, where), (*where, *first["loc"])) from None


def _explain(model: type[BaseModel], details: ErrorDetails, where: Location) -> str:
    kind, keys, value = details["type"], details["loc"], reprlib.repr(details["input"])
    path = [str(key) for key in (*where, *keys)]
    subject, inside = ".".join(path) or "the file", f"in {'.'.join(path[:-1])}: " if path[1:] else ""
    if kind == "extra_forbidden":
        return inside + unknown("key", keys[-1], _keys_at(model, keys[:-1]))
    if kind == "missing":
        return f"{inside}the key {keys[-1]!r} is missing"
    if kind == "invalid_key" or path[-1:] == ["[key]"]:
        return f"a key must be a name, not {value}"
    value = "empty" if details["input"] is None else value
    if kind in _WANTED:
        return f"{subject} must be {_WANTED[kind]}, not {value}"
    return f"{subject} is {value}, but " + details["msg"].replace("Input should", "must").lower()


def _keys_at(model: type[BaseModel], keys: Location) -> list[str]:
    """The keys that are allowed at a place, by the model's JSON Schema."""
    schema = model.model_json_schema()

    def branches(node: Any) -> list[dict[str, Any]]:
        if not isinstance(node, dict):
            return []
        if "$ref" in node:
            return [schema["$defs"][node["$ref"].rpartition("/")[2]]]
        return [leaf for option in node["anyOf"] for leaf in branches(option)] if "anyOf" in node else [node]

    nodes = branches(schema)
    for key in keys:
        below = (
            n.get("properties", {}).get(key) or n.get("additionalProperties") or n.get("items") for n in nodes
        )
        nodes = [leaf for node in below for leaf in branches(node)]
    return [name for node in nodes for name in node.get("properties", {})]
