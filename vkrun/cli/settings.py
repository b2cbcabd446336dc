"""Options from outside the command line. A flag beats a variable, which beats vkrun.toml."""

from collections.abc import Mapping
from typing import Any

from typer.core import TyperGroup, TyperOption

from vkrun.host.paths import SETTINGS
from vkrun.ir.errors import UsageError, unknown

Options = Mapping[str, TyperOption]  # by long flag, less its dashes


def options_of(group: TyperGroup) -> dict[str, Options]:
    return {
        name: {
            max(option.opts, key=len).lstrip("-"): option
            for option in command.params
            if isinstance(option, TyperOption)
        }
        for name, command in group.commands.items()
    }


def name_variables(commands: Mapping[str, Options]) -> None:
    """Have `--update-baseline` read VKRUN_UPDATE_BASELINE, and so on."""
    for options in commands.values():
        for flag, option in options.items():
            option.envvar = "VKRUN_" + flag.upper().replace("-", "_")
            option.show_envvar = True


def read_defaults(commands: Mapping[str, Options]) -> dict[str, dict[str, Any]]:
    """Each command's defaults: the file's top-level keys, under those of the command's own table."""
    document = _read()
    tables = {key: value for key, value in document.items() if isinstance(value, dict)}
    shared = {key.replace("_", "-"): value for key, value in document.items() if key not in tables}
    every_flag = sorted({flag for options in commands.values() for flag in options})
    _check_names("command", tables, list(commands))
    _check_names("option", shared, every_flag)
    defaults = {}
    for name, options in commands.items():
        own = {key.replace("_", "-"): value for key, value in tables.get(name, {}).items()}
        _check_names(f"option of {name}", own, list(options))
        defaults[name] = {
            options[flag].name: _as_typed(flag, value, options[flag])
            for flag, value in (shared | own).items()
            if flag in options
        }
    return defaults


def _read() -> dict[str, Any]:
    if not SETTINGS.exists():
        return {}
    import tomllib

    try:
        return tomllib.loads(SETTINGS.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"{SETTINGS}: {error}") from None


def _check_names(kind: str, names: Mapping[str, object], known: list[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"{SETTINGS}: {unknown(kind, name, known)}")


def _as_typed(flag: str, value: object, option: TyperOption) -> str | list[str]:
    """The value as it would be typed after the flag, so that both get the same checks."""
    values = value if isinstance(value, list) and option.multiple else [value]
    if any(isinstance(item, list | dict) for item in values):
        raise UsageError(f"{SETTINGS}: {flag} takes a single value, not {value!r}")
    texts = [str(item) for item in values]
    return texts if option.multiple else texts[0]
