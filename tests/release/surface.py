"""The public surface of whichever vkrun is imported. As a script, it prints stored/surface.json."""

import dataclasses
import inspect
import json
from typing import Literal, get_args, get_origin, get_type_hints

import typer
from _pytest.config.argparsing import Parser

import vkrun
from vkrun import pytest_plugin
from vkrun.cli.app import app


def parameters(function):
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "default": None if each.default is each.empty else repr(each.default),
        }
        for each in inspect.signature(function).parameters.values()
    ]


def functions():
    """With the methods of the classes. An attribute that is not called has no parameters."""
    found = {}
    for name in vkrun.__all__:
        export = getattr(vkrun, name)
        found[name] = parameters(export) if inspect.isfunction(export) else None
        if inspect.isclass(export) and not issubclass(export, Exception):
            fields = (
                [each.name for each in dataclasses.fields(export)] if dataclasses.is_dataclass(export) else []
            )
            found |= {f"{name}.{field}": None for field in fields if not field.startswith("_")}
            for member, value in inspect.getmembers(export):
                if not member.startswith("_") or member in ("__enter__", "__exit__", "__array__"):
                    found[f"{name}.{member}"] = parameters(value) if inspect.isfunction(value) else None
    return found | {"Device.__init__": parameters(vkrun.Device.__init__)}


def choices(command, name):
    hint = get_type_hints(inspect.unwrap(command.callback))[name]
    return list(get_args(hint)) if get_origin(hint) is Literal else []


def commands():
    """Each command's arguments, by position, and each spelling of its flags."""
    group, found = typer.main.get_command(app), {}
    for name, command in {"": group, **group.commands}.items():
        position = 0
        for each in command.params:
            is_flag = each.param_type_name == "option"
            position += not is_flag
            for spelling in (*each.opts, *each.secondary_opts) if is_flag else [f"argument {position}"]:
                found[f"{name} {spelling}".strip()] = {
                    "default": repr(each.default),
                    "required": each.required,
                    "repeats": each.multiple or each.nargs == -1,
                    "switch": is_flag and each.is_flag,
                    "choices": choices(command, each.name),
                }
        found[name or "vkrun"] = None
    return found


def pytest_options():
    parser = Parser(_ispytest=True)
    pytest_plugin.pytest_addoption(parser)
    return [name for option in parser.getgroup("vkrun").options for name in option.names()] + [
        *parser._inidict
    ]


if __name__ == "__main__":
    parts = {"functions": functions(), "commands": commands(), "pytest": dict.fromkeys(pytest_options())}
    lines = {
        part: ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in items.items())
        for part, items in parts.items()
    }
    print("{\n" + ",\n".join(f' "{part}": {{\n{text}\n }}' for part, text in lines.items()) + "\n}")
