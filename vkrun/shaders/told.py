"""What a shader is told of its problem. Whatever it is not told, it may have built in."""

import re
from collections.abc import Collection, Iterator, Mapping

from vkrun.cases.case import Case
from vkrun.core.expressions import names_in
from vkrun.core.plan import Spec
from vkrun.shaders.bindings import choose_tensors, group_resources
from vkrun.shaders.running import setup_of, tensor_specs
from vkrun.shaders.step import Step, expressions_in
from vkrun.spirv.cache import load_shader
from vkrun.spirv.layout import Block, Series, Type

Axis = tuple[str, int]  # a tensor, and the number of one of its axes
Call = tuple[str, str, int]  # dim, stride or numel; a tensor; an axis from 0

_CALL = re.compile(r"\b(dim|stride|numel)\s*\(\s*(\w+)\s*(?:,\s*(-?\d+)\s*)?\)")


class Told:
    def __init__(self, case: Case) -> None:
        specs = tensor_specs(case)
        texts = [text for step in setup_of(case).steps for text in _expressions_told(step, specs)]
        self.names = {name for text in texts for name in names_in(text)}
        self.calls = [call for text in texts for call in size_calls(text, specs)]
        self.dims: set[Axis] = {(tensor, axis) for function, tensor, axis in self.calls if function == "dim"}
        self.texel_axes: set[Axis] = set()  # the channels of images, which the format fixes


def size_calls(expression: str, specs: Mapping[str, Spec]) -> list[Call]:
    return [
        (function, tensor, int(axis or 0) % len(specs[tensor].shape))
        for function, tensor, axis in _CALL.findall(expression)
        if tensor in specs and specs[tensor].shape
    ]


def _expressions_told(step: Step, tensors: Collection[str]) -> list[str]:
    """The expressions that reach the shader, and the names of the constants and members left to vkrun."""
    reflection = load_shader(step.source)
    written = list(expressions_in([step.grid, step.constants, step.push, step.push_default]))
    places = group_resources(reflection)
    for place, names in choose_tensors(places, step.bind, tensors).items():
        if any(resource.measured for resource in places[place]):
            written += [f"numel({name})" for name in names if name.isidentifier()]
    constants = reflection.constants.keys() - {
        name for key in step.constants for name in reflection.constant(key).names
    }
    members: set[str] = set()
    if not isinstance(step.push, list):
        blocks = [reflection.push, *(r.type for r in reflection.resources if r.uniform and r.used)]
        members = {name for block in blocks if block for name in _member_names(block)} - set(_keys(step.push))
    return written + sorted(name for name in constants | members if name.isupper() and name.isidentifier())


def _member_names(kind: Type) -> Iterator[str]:
    if isinstance(kind, Series):
        yield from _member_names(kind.element)
    elif isinstance(kind, Block):
        for name, member in kind.members.items():
            yield name
            yield from _member_names(member.type)


def _keys(value: object) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else ():
        yield str(key).rpartition(".")[2]
        yield from _keys(item)
