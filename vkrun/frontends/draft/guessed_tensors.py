"""Which op a shader is likely to compute, and which tensor each of its bindings and pointers takes."""

import keyword
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from vkrun.frontends.draft.guessed_values import words_of
from vkrun.ir.dtypes import TYPES, type_of
from vkrun.ir.errors import ProblemError
from vkrun.ir.plan import Spec
from vkrun.ir.problem import Problem
from vkrun.ops.family import Signature
from vkrun.ops.registry import make_problem, signatures
from vkrun.ops.shader.bindings import group_resources, yaml_key
from vkrun.ops.shader.members import leaves
from vkrun.spirv.images import ImageType
from vkrun.spirv.layout import ADDRESS, Block, Scalar, Series, Type
from vkrun.spirv.reflect import Reflection

_OUTPUT_WORDS = {"y", "out", "output", "dst", "dest", "result", "target"}
_WEIGHT_WORDS = {"w", "weight", "weights", "kernel", "filter"}
_ADDRESS_WORDS = {"addr", "address", "ptr", "pointer"}
_FILLER = re.compile(
    r"d|f|fp|i|my|main|cs|comp|compute|shader|kernel|op|naive|simple|tiled|direct|pack|vec|buf|buffer"
    r"|image|texture|float|half|int|nchw|nhwc"
)


@dataclass(frozen=True)
class Port:
    """A place where a shader takes a tensor."""

    names: tuple[str, ...]
    written: bool
    key: str | None = None  # under `bind`; a pointer has none
    dtype: str = "float32"
    channels: int = 1  # the numbers in one element
    image: ImageType | None = None
    is_array: bool = False
    tensor: str | None = None  # None: a dummy

    @property
    def words(self) -> set[str]:
        return {word for name in self.names for word in words_of(name)}


def find_ports(reflection: Reflection) -> list[Port]:
    ports = []
    for resources in group_resources(reflection).values():
        first = resources[0]
        if first.used and not first.uniform and isinstance(first.type, Block | ImageType):
            dtype, channels = _element(first.type)
            image = first.type if isinstance(first.type, ImageType) and first.type.image else None
            written = any(resource.written for resource in resources)
            ports.append(Port(first.names, written, yaml_key(first), dtype, channels, image, first.is_array))
    for block in reflection.member_blocks:
        pointers = [path for path, kind in leaves(block) if is_pointer(path, kind)]
        ports += [Port((path,), bool(_OUTPUT_WORDS.intersection(words_of(path)))) for path in pointers]
    if ports and not any(port.written for port in ports):
        ports[-1] = replace(ports[-1], written=True)
    # A sampled image may hold floats of any width, and most likely has that of the output.
    halves = any(port.written and port.dtype == "float16" for port in ports)
    open_width = [p for p in ports if halves and p.image and not p.image.format and p.dtype == "float32"]
    return [replace(port, dtype="float16") if port in open_width else port for port in ports]


def is_pointer(name: str, kind: Type) -> bool:
    return kind == ADDRESS or (kind == Scalar("uint64") and not _ADDRESS_WORDS.isdisjoint(words_of(name)))


def guess_problem(
    titles: Sequence[str], ports: Sequence[Port]
) -> tuple[Problem, dict[str, int], list[Port]] | None:
    """The op that the titles name, if the ports can serve it; its attributes; and the ports, bound."""
    inputs, outputs = [p for p in ports if not p.written], [p for p in ports if p.written]
    guesses = []
    for op in _named_ops(titles):
        signature = signatures()[op]
        if not len(signature.inputs) <= len(inputs) <= len(signature.all_inputs):
            continue
        named = _name_inputs(inputs, signature)
        specs = {str(p.tensor): Spec(_shape(str(p.tensor), signature), p.dtype) for p in named}
        attrs = {"window": 3} if "window" in signature.attributes else {}
        with suppress(ProblemError):
            problem = make_problem(op, specs, attrs, any_types=True)
            names, (first, *_) = iter(problem.outputs), problem.outputs.values()
            if type_of(first.dtype).is_float and not type_of(outputs[0].dtype).is_float:
                continue
            guesses.append((problem, attrs, named + [replace(p, tensor=next(names, None)) for p in outputs]))
    return min(guesses, key=lambda guess: len(guess[0].outputs) != len(outputs), default=None)


def with_own_names(ports: Sequence[Port]) -> list[Port]:
    """For a case with no op."""
    named: list[Port] = []
    for number, port in enumerate(ports):
        usable = (name for name in port.names if name.isidentifier() and not keyword.iskeyword(name))
        free = [name for name in usable if all(name != other.tensor for other in named)]
        fallback = f"{'output' if port.written else 'input'}{number}"
        named.append(replace(port, tensor=min(free, key=lambda name: name[0].isupper(), default=fallback)))
    return named


def _element(kind: Type) -> tuple[str, int]:
    if isinstance(kind, ImageType):
        return kind.texel or (kind.component, 4 if kind.image else 1)
    if isinstance(kind, Block) and kind.members:
        return _element([*kind.members.values()][-1].type)
    if isinstance(kind, Series):
        dtype, channels = _element(kind.element)
        return dtype, kind.length if channels == 1 and kind.length in (2, 3, 4) else channels
    return str(kind) if str(kind) in TYPES else "float32", 1


def _named_ops(titles: Sequence[str]) -> list[str]:
    """A title must be an op's name, but for words that say nothing of what it computes: mul_mm is no mul."""
    names = {"".join(word for word in words_of(title) if not _FILLER.fullmatch(word)) for title in titles}
    names = {name.replace("olution", "").replace("average", "avg") for name in names if name}
    if len(names) > 1:
        return []
    return [op for op in signatures() if op.removesuffix("_with_argmax").replace("_", "") in names]


def _name_inputs(inputs: Sequence[Port], signature: Signature) -> list[Port]:
    """By name where a name tells, and the rest in order."""
    chosen: dict[str, Port] = {}
    for name in signature.all_inputs:
        known = _WEIGHT_WORDS if name == signature.weights else {name}
        if port := next((p for p in inputs if p.words & known and p not in chosen.values()), None):
            chosen[name] = port
    rest = [port for port in inputs if port not in chosen.values()]
    chosen |= zip([name for name in signature.all_inputs if name not in chosen], rest, strict=False)
    return [replace(chosen[name], tensor=name) for name in signature.all_inputs if name in chosen]


def _shape(name: str, signature: Signature) -> tuple[int, ...]:
    """Small, and with sizes that differ, so that a mix-up of two shows."""
    if "stride" not in signature.attributes:
        return (1000,)
    return (8, 3, 3, 8) if name == signature.weights else (1, 9, 7, 8) if name in signature.inputs else (8,)
