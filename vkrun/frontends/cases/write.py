"""Writing case files that read like hand-written ones."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from vkrun.host.files import write_atomically

_ONE_LINE_EACH = ("inputs", "outputs", "scratch", "expect", "shader")


def write_cases(path: Path, documents: Iterable[Mapping[str, object]], comment: str = "") -> None:
    """Write cases given as plain data, which may also hold tuples, arrays, complex numbers and paths."""
    yaml = YAML()
    yaml.width = 2**20
    yaml.indent(mapping=2, sequence=4, offset=2)
    text = io.StringIO()
    text.writelines(f"# {line}\n" for line in comment.splitlines())
    yaml.dump({"version": 1, "cases": [_styled(plain(document)) for document in documents]}, text)
    write_atomically(path, text.getvalue())


def plain(value: Any) -> Any:
    """The same data, in the types that YAML has."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, complex):
        return f"{value.real}{value.imag:+}j"
    return str(value) if isinstance(value, PurePath) else value


def _styled(case: Mapping[str, Any]) -> dict[str, Any]:
    def by_line(value: Any) -> Any:
        if isinstance(value, list):
            return [by_line(item) for item in value]
        return {key: _inline(item) for key, item in value.items()} if isinstance(value, dict) else value

    return {key: by_line(value) if key in _ONE_LINE_EACH else _inline(value) for key, value in case.items()}


def _inline(value: Any) -> Any:
    if not isinstance(value, dict | list):
        return value
    styled = CommentedMap(value) if isinstance(value, dict) else CommentedSeq(value)
    styled.fa.set_flow_style()
    return styled
