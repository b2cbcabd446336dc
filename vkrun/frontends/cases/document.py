"""A YAML file as plain data, within limits, and the line of every value in it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.scanner import Scanner

from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.errors import Location, UsageError

BYTE_LIMIT = 4 * 2**20
DEPTH_LIMIT = 64
VALUE_LIMIT = 2_000_000  # with every alias expanded


@dataclass(frozen=True)
class Document:
    path: Path | None  # None: a program gave the data
    data: Any
    root: Node | None
    functions: Mapping[str, Hook] = field(default_factory=dict)

    def place(self, line: int) -> str:
        return f"{self.path}:{line}" if self.path else "the dict"

    def find(self, where: Location) -> tuple[int, int]:
        """Follow keys as far as the file has them: how many it has, and the line that they reach."""
        node, line = self.root, _line(self.root)
        for depth, key in enumerate(where):
            if isinstance(node, SequenceNode) and isinstance(key, int) and key < len(node.value):
                node = node.value[key]
                line = _line(node)
            elif isinstance(node, MappingNode) and (
                pairs := [p for p in node.value if p[0].value == str(key)]
            ):
                name, node = pairs[-1]  # merged keys come first, and lose
                line = _line(name)
            else:
                return depth, line
        return len(where), line


def read_document(path: Path, text_places: Iterable[str] = ()) -> Document:
    """At each place, a path of keys as "cases.*.file", a value is text even if it looks like a number."""
    try:
        with path.open("rb") as file:
            content = file.read(BYTE_LIMIT + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > BYTE_LIMIT:
        raise UsageError(
            f"{path}: the file is past the limit of {BYTE_LIMIT >> 20} MiB; "
            "split it, use a sweep, or keep data in .npy files"
        )
    # The pure loader, because the C one crashes on deep nesting.
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner, yaml.Constructor = _Scanner, _Constructor
    yaml.max_depth = DEPTH_LIMIT
    yaml.composer.warn_double_anchors = False
    try:
        root = yaml.compose(content)
        if root is None:
            return Document(path, None, None)
        _measure(root, {})
        for place in text_places:
            root = _with_text(root, place.split("."))
        return Document(path, yaml.constructor.construct_document(root), root)
    except MaxDepthExceededError as error:
        raise UsageError(f"{path}:{error.problem_mark.line + 1}: {_TOO_DEEP}") from None
    except MarkedYAMLError as error:
        pasted = "; the file has no-break spaces, which YAML takes for letters" * ("\xa0".encode() in content)
        raise UsageError(f"{path}:{_explain(error)}{pasted}") from None
    except YAMLError as error:
        cause = str(error).splitlines()[0]
        raise UsageError(f"{path}: not text in UTF-8 or UTF-16: {cause}") from None
    except (AssertionError, ValueError, OverflowError) as error:  # a bad %YAML directive or \U escape
        raise UsageError(f"{path}: not valid YAML: {error}") from None


_TOO_DEEP = f"the nesting is past the limit of {DEPTH_LIMIT} levels"


class _Scanner(Scanner):
    def fetch_flow_collection_start(self, *args: Any, **kwargs: Any) -> None:
        # The scanner reads far ahead of the depth check, at a cost that grows with the open brackets.
        if self.flow_level > DEPTH_LIMIT:
            raise MaxDepthExceededError(problem_mark=self.reader.get_mark())
        super().fetch_flow_collection_start(*args, **kwargs)


class _Constructor(SafeConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
            if isinstance(value, int):
                str(value)  # Python reads hexadecimal digits without a limit, but has one when it prints
            return value
        except (ValueError, LookupError):  # as from "!!int x", or a number of 5,000 digits
            raise _refuse(
                node, f"{str(node.value)[:40]!r} is no valid {node.tag.rpartition(':')[2]}"
            ) from None


# A case named 2024-01-31 is text, not a date.
for _tag in ("timestamp", "value"):
    _Constructor.add_constructor(f"tag:yaml.org,2002:{_tag}", _Constructor.construct_yaml_str)


def _with_text(node: Node, keys: list[str]) -> Node:
    """The node, with the values under these keys marked as text. Lists on the way are looked into."""
    if isinstance(node, SequenceNode):  # a copy, since an alias may use the same values as numbers
        items = [_with_text(item, keys) for item in node.value]
        return SequenceNode(node.tag, items, node.start_mark, node.end_mark)
    if isinstance(node, MappingNode) and keys:
        for place, (key, value) in enumerate(node.value):
            if key.value in ("<<", keys[0]) or keys[0] == "*":
                node.value[place] = key, _with_text(value, keys if key.value == "<<" else keys[1:])
    elif isinstance(node, ScalarNode) and not keys and str(node.tag).endswith((":int", ":float", ":bool")):
        return ScalarNode("tag:yaml.org,2002:str", node.value, node.start_mark, node.end_mark)
    return node


def _line(node: Node | None) -> int:
    return int(node.start_mark.line) + 1 if node else 1


def _refuse(node: Node, problem: str) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=node.start_mark)


def _explain(error: MarkedYAMLError) -> str:
    message = f"{(error.problem_mark or error.context_mark).line + 1}: {error.problem}"
    if error.context and error.context_mark:
        message += f" ({error.context}, from line {error.context_mark.line + 1})"
    if "'\\t'" in message:
        message += "; YAML is indented with spaces, not tabs"
    return message


def _measure(node: Node, measured: dict[int, tuple[int, int] | None]) -> tuple[int, int]:
    """The values under a node and their depth, as if its aliases were expanded, without expanding them."""
    if isinstance(node, ScalarNode):
        return 1, 1
    if id(node) in measured:
        if (result := measured[id(node)]) is None:
            raise _refuse(node, "an alias refers to the value that holds it")
        return result
    measured[id(node)] = None
    if isinstance(node, MappingNode):
        _check_keys(node)
    values = depth = 1
    for child in node.value:
        below = _measure(child[1] if isinstance(node, MappingNode) else child, measured)
        values, depth = values + below[0], max(depth, below[1] + 1)
    if values > VALUE_LIMIT:
        raise _refuse(
            node, f"with its aliases expanded, the file is past the limit of {VALUE_LIMIT:,} values"
        )
    if depth > DEPTH_LIMIT:
        raise _refuse(node, _TOO_DEEP)
    measured[id(node)] = values, depth
    return values, depth


def _check_keys(mapping: MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        if not isinstance(key, ScalarNode):
            raise _refuse(key, "a key must be a name, not a list or a map")
        if key.value in lines:
            raise _refuse(key, f"duplicate key {key.value!r}, first on line {lines[key.value]}")
        lines[key.value] = _line(key)
