"""Case files as pytest items. pytest loads this in every project, so it does nothing until asked."""

from pathlib import Path

import pytest

_OPTIONS = {
    "device": "an index, part of a name, or sim:NAME (default: the best device)",
    "kernel": "auto, all or a kernel's name (default: auto)",
    "seed": "the seed of generated data (default: 0)",
    "timeout": "seconds, for a case with none of its own",
    "baseline": "a file of known failures",
    "sanitize": "auto, always, sample or never: when to look for races and stray accesses (default: auto)",
    "coverage": "a file for the shader lines that ran, in LCOV's format",
}
_TYPES = {"seed": int, "timeout": float, "baseline": Path, "coverage": Path}
_SWITCHES = {
    "validate": "add the Khronos validation layer",
    "strict": "a warning fails its case",
    "printf": "show what shaders print with debugPrintfEXT",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vkrun")
    group.addoption("--vkrun", action="store_true", help="collect every .yaml and .yml file as vkrun cases")
    for name, text in _OPTIONS.items():
        group.addoption(f"--vkrun-{name}", type=_TYPES.get(name, str), metavar=name.upper(), help=text)
    for name, text in _SWITCHES.items():
        group.addoption(f"--vkrun-{name}", action="store_true", help=text)
    parser.addini("vkrun_files", "patterns of files to collect as vkrun cases, as cases/*.yaml", type="args")


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("vkrun") or config.getini("vkrun_files"):
        from vkrun.pytest_plugin.items import start

        start(config)
