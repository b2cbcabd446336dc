"""Case files as pytest items. pytest loads this in every project, so it does nothing until asked."""

from pathlib import Path

import pytest

_OPTIONS = {
    "device": "an index or part of a name (default: the best device)",
    "kernel": "auto, all or a kernel's name (default: auto)",
    "seed": "the seed of generated data (default: 0)",
    "timeout": "seconds, for a case with none of its own",
    "baseline": "a file of known failures",
}
_TYPES = {"seed": int, "timeout": float, "baseline": Path}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("vkrun")
    group.addoption("--vkrun", action="store_true", help="collect every .yaml and .yml file as vkrun cases")
    for name, text in _OPTIONS.items():
        group.addoption(f"--vkrun-{name}", type=_TYPES.get(name, str), metavar=name.upper(), help=text)
    group.addoption("--vkrun-validate", action="store_true", help="add the Khronos validation layer")
    parser.addini("vkrun_files", "patterns of files to collect as vkrun cases, as cases/*.yaml", type="args")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    config = parent.config
    if file_path.suffix.lower() not in (".yaml", ".yml"):
        return None
    if not config.getoption("vkrun") and not any(map(file_path.match, config.getini("vkrun_files"))):
        return None
    baseline = config.getoption("vkrun_baseline")
    if baseline and (config.invocation_params.dir / baseline).resolve() == file_path.resolve():
        return None
    from vkrun.pytest_items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)
