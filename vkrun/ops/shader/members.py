"""Filling push constants and uniform blocks from what a case says under `push`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from vkrun.ir.errors import ShaderError, unknown
from vkrun.ir.plan import round_up
from vkrun.ir.shown import shown
from vkrun.ops.shader.scope import Scope
from vkrun.ops.shader.step import Step
from vkrun.spirv.layout import ADDRESS, Block, Scalar, Series, Type

_ADDRESS_OF = re.compile(r"\s*address\s*\(([^()]*)\)\s*([+-].*)?", re.DOTALL)
_CALLS_ADDRESS = re.compile(r"\baddress\s*\(")
_HOLDS_ADDRESS = (ADDRESS, Scalar("uint64"), Scalar("int64"), Series(Scalar("uint32"), 2, 4))


@dataclass(frozen=True)
class MemberBlock:
    """A push-constant or uniform block."""

    block: Block
    instance: str
    used: bool = True  # an unused one needs no values

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(name for name in (self.instance, self.block.name) if name)


@dataclass(frozen=True)
class Filled:
    contents: bytes
    # Where an address goes, and whose: a tensor's, or that of an input and an output in place.
    addresses: tuple[tuple[int, tuple[str, ...]], ...] = ()


def fill_blocks(blocks: Sequence[MemberBlock], step: Step, scope: Scope) -> list[Filled]:
    given = {} if isinstance(step.push, list) else step.push
    filler = _Filler(given, step.push_default, scope)
    values: list[Any] = [None] * len(blocks)
    if isinstance(step.push, list):  # it runs on from one block to the next
        members = [(name, m.type) for p in blocks for name, m in p.block.members.items()]
        remaining = iter(_spread(step.push, members, "push"))
        values = [[next(remaining) for _ in p.block.members] for p in blocks]
    packed = [filler.fill(target, value) for target, value in zip(blocks, values, strict=True)]
    known = list(dict.fromkeys(name for p in blocks for name in _dotted_names(p.block, "")))
    for key in given:
        if key not in filler.taken:
            raise ShaderError(unknown("push or uniform member", key, known))
    if filler.missing:
        raise ShaderError(
            f"no value for the member{'s' * (len(filler.missing) > 1)} {', '.join(filler.missing)}: "
            f"add to push, or set push_default (members: {', '.join(known)})"
        )
    return packed


def read_address(text: str, scope: Scope, subject: str) -> tuple[tuple[str, ...], int]:
    """Its tensor, or two in place, and the bytes that are added."""
    if not (call := _ADDRESS_OF.fullmatch(text)):
        raise ShaderError(
            f"{subject}: an address reads address(TENSOR) or address(TENSOR) + BYTES, not {text!r}"
        )
    names = tuple(dict.fromkeys(name.strip() for name in call[1].split(",")))
    for name in names:
        if name not in scope.tensors:
            raise ShaderError(f"{subject}: {unknown('tensor', name, scope.tensors)}")
    added = int(scope.evaluate(f"0 {call[2] or ''}", subject))
    if abs(added) >= 2**32:
        raise ShaderError(f"{subject}: {added:,} bytes lie outside any tensor")
    return names, added


class _Filler:
    """None stands for a value that is not given."""

    def __init__(self, given: Mapping[str, Any], default: Any, scope: Scope) -> None:
        self._given, self._default, self._scope = given, default, scope
        self.taken: set[str] = set()
        self.missing: list[str] = []

    def fill(self, target: MemberBlock, value: Any) -> Filled:
        self._addresses: list[tuple[int, tuple[str, ...]]] = []
        self._bytes = bytearray(round_up(target.block.size, 4))
        before = len(self.missing)
        whole = self._look_up([name for name in target.names if name not in target.block.members])
        parts = self._parts(target.block, value if whole is None else whole, str(target.block))
        for (name, member), part in zip(target.block.members.items(), parts, strict=True):
            keys = [*(f"{block}.{name}" for block in target.names), name]
            self._write(member.type, member.offset, keys, part)
        if not target.used:
            del self.missing[before:]
        return Filled(bytes(self._bytes), tuple(self._addresses))

    def _look_up(self, keys: Sequence[str]) -> Any:
        found = [key for key in keys if key in self._given]
        self.taken.update(found)
        return self._given[found[0]] if found else None

    def _write(self, kind: Type, offset: int, keys: Sequence[str], value: Any) -> None:
        """`keys` are the ways to spell this place; the last is the plainest."""
        own, path = self._look_up(keys), keys[-1]
        value, name = own if value is None else value, path.rpartition(".")[2]
        if value is None and kind == ADDRESS and name in self._scope.tensors:
            self._addresses.append((offset, (name,)))
            return
        if isinstance(value, str) and _CALLS_ADDRESS.search(value):
            self._write_address(kind, offset, value, path)
            return
        if isinstance(kind, Block | Series):
            before = len(self.missing)
            children = list(_children(kind))
            for (suffix, start, child), part in zip(children, self._parts(kind, value, path), strict=True):
                self._write(child, offset + start, [key + suffix for key in keys], part)
            if self.missing[before:] == [path + suffix for suffix, _, _ in children]:
                self.missing[before:] = [path]
            return
        if value is None:
            value = self._scope.numbers.get(name, self._default)
        if value is None:
            self.missing.append(path)
        else:
            subject = f"the member {path}"
            whole = not (isinstance(kind, Scalar) and kind.is_float)
            kind.write(self._bytes, offset, self._scope.evaluate(value, subject, whole), subject)

    def _write_address(self, kind: Type, offset: int, text: str, path: str) -> None:
        if kind not in _HOLDS_ADDRESS:
            raise ShaderError(f"the member {path} is {kind}, but an address needs a pointer or 64 bits")
        names, added = read_address(text, self._scope, f"the member {path}")
        self._addresses.append((offset, names))
        Scalar("int64").write(self._bytes, offset, added, f"the offset in {path}")

    @staticmethod
    def _parts(kind: Block | Series, value: Any, path: str) -> list[Any]:
        """A value for each child."""
        if isinstance(kind, Block) and isinstance(value, Mapping):
            by_name = {str(key): part for key, part in value.items()}
            for name in sorted(by_name.keys() - kind.members.keys()):
                raise ShaderError(unknown(f"member of {path}", name, kind.members))
            return [by_name.get(name) for name in kind.members]
        if value is not None and not isinstance(value, list):
            takes = (
                f"a map of {', '.join(kind.members)}"
                if isinstance(kind, Block)
                else f"a list of {kind.length}"
            )
            raise ShaderError(f"the member {path} is {kind}, so it takes {takes}, not {shown(value)}")
        return _spread(
            value or [], [(suffix.lstrip("."), child) for suffix, _, child in _children(kind)], path
        )


def _children(kind: Block | Series) -> Iterator[tuple[str, int, Type]]:
    """What each adds to the name and to the offset, and its type."""
    if isinstance(kind, Block):
        return ((f".{name}", member.offset, member.type) for name, member in kind.members.items())
    return ((f"[{index}]", index * kind.stride, kind.element) for index in range(kind.length or 0))


def _scalars(kind: Type) -> int:
    return sum(_scalars(child) for _, _, child in _children(kind)) if isinstance(kind, Block | Series) else 1


def _spread(values: list[Any], children: Sequence[tuple[str, Type]], subject: str) -> list[Any]:
    """A list has a value for each child in order, or is flat, with one for each scalar."""
    if len(values) <= len(children):
        return values + [None] * (len(children) - len(values))
    counts = [_scalars(kind) for _, kind in children]
    if len(values) != sum(counts):
        named = [name for name, _ in children if not name.startswith("[")]
        listed = f" ({', '.join(named)})" if named else ""
        raise ShaderError(f"{subject} has {len(values)} values, but the shader takes {len(children)}{listed}")
    remaining = iter(values)
    return [
        [next(remaining) for _ in range(count)] if isinstance(kind, Block | Series) else next(remaining)
        for (_, kind), count in zip(children, counts, strict=True)
    ]


def leaves(block: Block, prefix: str = "") -> Iterator[tuple[str, Type]]:
    """The members that are no struct, each by its dotted name."""
    for name, member in block.members.items():
        if isinstance(member.type, Block):
            yield from leaves(member.type, f"{prefix}{name}.")
        else:
            yield prefix + name, member.type


def _dotted_names(block: Block, prefix: str) -> Iterator[str]:
    for name, member in block.members.items():
        yield prefix + name
        if isinstance(member.type, Block):
            yield from _dotted_names(member.type, f"{prefix}{name}.")
