"""The JSON Schema of case files, for editors."""

from typing import Any

from vkrun.frontends.cases.model import CaseModel, FileModel
from vkrun.ops.registry import signatures

_VARIABLE = {"type": "string", "pattern": r"\$", "description": "A sweep variable."}


def json_schema() -> dict[str, Any]:
    """The models describe a case once it is merged and filled in. This describes it as it is written."""
    case = CaseModel.model_json_schema()
    definitions = case.pop("$defs")
    keys = case["properties"]
    keys["op"] = {"enum": [*signatures(), None]}
    attributes = dict.fromkeys(name for signature in signatures().values() for name in signature.attributes)
    keys["attrs"] = {
        "type": ["object", "null"],
        "description": keys["attrs"]["description"],
        "properties": {name: {} for name in attributes},
        "additionalProperties": False,
    }
    for model in (case, *definitions.values()):
        model.pop("required", None)  # the defaults may give any key
        _allow_variables(model)

    file = FileModel.model_json_schema()
    file["properties"]["defaults"]["anyOf"] = [{"$ref": "#/$defs/Case"}, {"type": "null"}]
    file["properties"]["cases"] |= {"items": {"$ref": "#/$defs/Case"}, "minItems": 1}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **file,
        "title": "vkrun case file",
        "$defs": {**definitions, "Case": case, "Variable": _VARIABLE},
    }


def _allow_variables(schema: dict[str, Any]) -> None:
    """Let a variable stand for any value inside this one."""

    def widened(value: dict[str, Any]) -> dict[str, Any]:
        _allow_variables(value)
        notes: dict[str, Any] = {key: value.pop(key) for key in ("description", "default") if key in value}
        value.pop("title", None)
        return {**notes, "anyOf": [value, {"$ref": "#/$defs/Variable"}]} if value else notes

    for option in schema.get("anyOf", ()):
        _allow_variables(option)
    for name, value in schema.get("properties", {}).items():
        schema["properties"][name] = widened(value)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = widened(schema[key])
