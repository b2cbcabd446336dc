"""Holding plain data to a model, and saying in plain words where it differs."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WithJsonSchema
from pydantic_core import ErrorDetails

from vkrun.ir.errors import Location, ProblemError, unknown
from vkrun.ir.shown import shown


def _as_text(value: object) -> object:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


def as_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


Text = Annotated[str, Field(min_length=1), BeforeValidator(_as_text, json_schema_input_type=str | float)]
Size = Annotated[Any, WithJsonSchema({"type": ["integer", "string"], "minimum": 0})]
Margin = Annotated[float, Field(ge=0)]


class Model(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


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
    kind, keys, value = details["type"], details["loc"], shown(details["input"])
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
