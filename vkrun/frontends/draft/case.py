"""A first case for a shader, guessed from its interface, for `vkrun inspect --case`."""

import json
import re
from collections.abc import Iterator, Mapping

from vkrun.frontends.draft.guessed_tensors import Port, find_ports, guess_problem, is_pointer, with_own_names
from vkrun.frontends.draft.guessed_values import guess_value
from vkrun.host.text import one_line
from vkrun.ir.problem import Problem
from vkrun.ops.registry import problem_sizes
from vkrun.ops.shader.members import leaves
from vkrun.spirv.layout import ADDRESS, Scalar, Series, Type
from vkrun.spirv.reflect import Reflection
from vkrun.spirv.source import DEFAULT_TARGET_ENV, Source

_PLAIN = re.compile(r"(?!null$|true$|false$)[A-Za-z_]([\w.*/() -]*[\w)])?", re.ASCII | re.IGNORECASE)
_LOCAL_SIZES = {1: (64, 1, 1), 2: (8, 8, 1), 3: (8, 8, 1)}  # by how many axes are left to constants


def draft_case(source: Source, reflection: Reflection) -> str:
    """The text of a case file that lies in the current folder."""
    return "\n".join(_Draft(source, reflection).lines())


class _Draft:
    _problem: Problem | None

    def __init__(self, source: Source, reflection: Reflection) -> None:
        self._source, self._reflection = source, reflection
        ports = find_ports(reflection)
        guess = guess_problem((source.file.name.partition(".")[0], reflection.module.entry), ports)
        self._problem, self._attrs, self._ports = guess or (None, {}, with_own_names(ports))
        self._sizes = problem_sizes(self._problem)
        self._outputs = [port for port in self._ports if port.written and port.tensor]
        self._first = self._outputs[0] if self._outputs else Port((), True, tensor="y")
        self._count = _blocks(f"numel({self._first.tensor})", self._first.channels)

    def lines(self) -> Iterator[str]:
        name = self._source.file.stem
        inputs = [port for port in self._ports if not port.written]
        yield "# Guessed from the shader's names and types. Check each line, and fill in each null."
        yield from ("cases:", f"  - name: {_yaml(name)}")
        if self._problem:
            yield f"    op: {self._problem.op}"
        else:
            signature = one_line(", ".join(str(port.tensor) for port in inputs))
            yield f"    reference: {_yaml(f'{name}.py:reference')}  # takes ({signature}); or give an op"
        yield "    shader:"
        yield from (f"      {line}" for line in self._shader())
        for section, ports in (("inputs", inputs), ("outputs", self._outputs or [self._first])):
            tensors = {str(port.tensor): keys for port in ports if (keys := self._tensor(port))}
            yield from [f"    {section}:"] * bool(tensors)
            yield from (f"      {_yaml(tensor)}: {_yaml(keys)}" for tensor, keys in tensors.items())
        if self._attrs:
            yield f"    attrs: {_yaml(self._attrs)}"

    def _shader(self) -> Iterator[str]:
        source = self._source
        keys = {
            "file": source.file.as_posix(),
            "language": source.stated_language,
            "entry": source.entry,
            "preamble": source.preamble,
            "defines": source.defines,
            "include_dirs": [path.as_posix() for path in source.include_dirs],
            "target_env": source.target_env != DEFAULT_TARGET_ENV and source.target_env,
            "threads": self._threads(),
            "constants": self._constants(),
        }
        yield from (f"{key}: {_yaml(value)}" for key, value in keys.items() if value)
        bound = [
            f"{port.key}: {_yaml([port.tensor] if port.is_array else port.tensor)}"
            for port in self._ports
            if port.key and port.tensor not in port.names
        ]
        yield from [f"bind: {{{', '.join(bound)}}}"] * bool(bound)
        members = dict(leaf for block in self._reflection.member_blocks for leaf in leaves(block))
        lines = [line for path, kind in members.items() if (line := self._member(path, kind))]
        yield from ["push:", *lines] * bool(lines)

    def _threads(self) -> list[str]:
        reflection = self._reflection
        (width, height, _), (width_id, height_id, _) = reflection.local_size(), reflection.local_size_ids
        flat = (width > 1 or width_id is not None) and height == 1 and height_id is None
        if self._sizes and not flat:
            return ["OW", "OH", f"N * {_blocks('K', self._first.channels)}"]
        if image := self._first.image and not self._sizes and self._first.image.image:
            return [f"dim({self._first.tensor}, {axis})" for axis in range(image.dimensions + image.arrayed)][
                ::-1
            ]
        return [self._count]

    def _constants(self) -> dict[str | int, object]:
        ids = self._reflection.local_size_ids
        local = dict(zip(ids, _LOCAL_SIZES.get(3 - ids.count(None), (1, 1, 1)), strict=True))
        values: dict[str | int, object] = {}
        for constant in self._reflection.all_constants:
            name = constant.names[0] if constant.names else ""
            if constant.has_two_defaults:
                values[name or constant.id] = constant.default
            elif constant.id in local and constant.default == 1:
                values[name or constant.id] = local[constant.id]
            elif name not in self._sizes and (guess := self._guess(name, constant.type)):
                values[name] = guess
        return values

    def _member(self, path: str, kind: Type) -> str | None:
        """None for one that vkrun fills in unasked."""
        name = path.rpartition(".")[2]
        value: object = self._guess(name, kind)
        if is_pointer(path, kind):
            tensor = next(port.tensor for port in self._ports if port.names == (path,) and not port.key)
            if tensor == name and kind == ADDRESS:
                return None
            value = f"address({tensor})" if tensor else 0
        elif name in self._sizes:
            return None
        return f"  {_yaml(path)}: {_yaml(value)}" + f"  # {one_line(str(kind))}" * (value is None)

    def _guess(self, name: str, kind: Type) -> str | list[str] | None:
        element, length = (kind.element, kind.length) if isinstance(kind, Series) else (kind, None)
        if not isinstance(element, Scalar) or "int" not in element.name:
            return None
        guess = guess_value(name, length, self._sizes, self._count)
        in_blocks = {size: _blocks(size, self._first.channels) for size in ("C", "K")}  # as the shader counts
        if isinstance(guess, list):
            return [in_blocks.get(size, size) for size in guess]
        return guess and in_blocks.get(guess, guess)

    def _tensor(self, port: Port) -> dict[str, object]:
        keys: dict[str, object] = {}
        if self._problem is None:
            image = port.image and port.image.image
            keys["shape"] = [*[8] * (image.dimensions + image.arrayed), port.channels] if image else [1000]
        elif not port.written:
            keys["shape"] = list(self._problem.inputs[str(port.tensor)].shape)
        supplied = self._problem.outputs.get(str(port.tensor)) if self._problem else None
        if port.dtype != (supplied.dtype if supplied else "float32"):
            keys["dtype"] = port.dtype
        if self._sizes and port.channels == 4:
            keys["pack"] = self._layout(port)
        return keys

    def _layout(self, port: Port) -> str | None:
        """Engines agree on how to lay out an image in fours, but not its weights."""
        assert self._problem
        spec = {**self._problem.inputs, **self._problem.outputs}[str(port.tensor)]
        if len(spec.shape) == 1:
            return "C 4c"
        if spec.shape[0] != self._sizes["N"]:
            return None
        return "nhc4w4" if port.image and port.image.dimensionality == "2D" else "nc4hw4"


def _blocks(count: str, channels: int) -> str:
    return count if channels == 1 else f"ceil_div({count}, {channels})"


def _yaml(value: object) -> str:
    """On one line."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_yaml(key)}: {_yaml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    if isinstance(value, str):
        return (
            value
            if _PLAIN.fullmatch(value)
            else one_line(json.dumps(value.replace("$", "$$"), ensure_ascii=False))
        )
    return json.dumps(value)
