"""What a shader is told of its problem. Whatever it is not told, it may have built in."""

import math
import re
from collections.abc import Iterator, Mapping

from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import setup_of, shader_work, structs_of, tensor_specs
from vkrun.ir.errors import ShaderError, UnsupportedError
from vkrun.ir.expressions import names_in
from vkrun.ir.plan import Role, Slot, Spec
from vkrun.ops.shader.bindings import choose_tensors, group_resources
from vkrun.ops.shader.step import Step, expressions_in
from vkrun.ops.shader.texels import texel_slot
from vkrun.spirv.cache import load_shader
from vkrun.spirv.images import ImageType
from vkrun.spirv.layout import Block, Series, Type

Axis = tuple[str, int]  # a tensor, and the number of one of its axes
Call = tuple[str, str, int]  # dim, stride or numel; a tensor; an axis from 0

_CALL = re.compile(r"\b(dim|stride|numel)\s*\(\s*(\w+)\s*(?:,\s*(-?\d+)\s*)?\)")


class Told:
    def __init__(self, case: Case) -> None:
        self._setup, self._specs = setup_of(case), tensor_specs(case)
        self._texels: list[
            tuple[str, ImageType, int]
        ] = []  # a plain tensor, its binding's type, its channels
        self._members = {structs.name: structs.members for structs in structs_of(case)}
        steps = shader_work(case).steps if self._members else self._setup.steps
        texts = [text for step in steps for text in self._expressions(step)]
        self.names = {name for text in texts for name in names_in(text)}
        self.calls = [call for text in texts for call in size_calls(text, self._specs)]
        self.dims: set[Axis] = {(tensor, axis) for function, tensor, axis in self.calls if function == "dim"}
        self.texel_axes: set[Axis] = {  # the channels of images, which their format fixes
            (name, len(self._specs[name].shape) - 1)
            for name, _, channels in self._texels
            if self._specs[name].shape[-1:] == (channels,)
        }

    def keeps_formats(self, specs: Mapping[str, Spec]) -> bool:
        """Whether tensors of these shapes make texels like the case's own."""
        try:
            return all(
                self._texel_shape(name, specs[name], kind)[-1] == count for name, kind, count in self._texels
            )
        except (ShaderError, UnsupportedError):
            return False

    def _expressions(self, step: Step) -> Iterator[str]:
        """Those that reach the shader, and the names of the constants and members that are left to vkrun."""
        reflection = load_shader(step.source)
        yield from expressions_in([step.grid, step.constants, step.push, step.push_default])
        places = group_resources(reflection)
        for place, names in choose_tensors(places, step.bind, self._specs).items():
            is_measured = any(resource.measured for resource in places[place])
            of_structs = (
                name for bound in names for name in self._members.get(bound, ()) if self._specs[name].shape
            )
            yield from (f"dim({name}, 0)" for name in of_structs if is_measured and name.isidentifier())
            for name in self._specs.keys() & names:
                sides = self._image_sides(name, places[place][0].type)
                if name.isidentifier() and is_measured:
                    yield from [f"dim({name}, {axis})" for axis in sides] or [f"numel({name})"]
        constants = reflection.constants.keys() - {
            name for key in step.constants for name in reflection.constant(key).names
        }
        members: set[str] = set()
        if not isinstance(step.push, list):
            blocks = [reflection.push, *(r.type for r in reflection.resources if r.uniform and r.used)]
            members = {name for block in blocks if block for name in _member_names(block)} - set(
                _keys(step.push)
            )
        yield from sorted(name for name in constants | members if name.isupper() and name.isidentifier())

    def _image_sides(self, name: str, kind: Type) -> range:
        """The axes of a tensor that are the sides of its image. Notes its texels on the way."""
        kind = kind.element if isinstance(kind, Series) else kind
        if not isinstance(kind, ImageType) or name in self._setup.pack or name in self._setup.layouts:
            return range(0)
        shape = self._specs[name].shape
        *sides, channels = self._texel_shape(name, self._specs[name], kind)
        self._texels.append((name, kind, channels))
        end = len(shape) - (shape[-1:] == (channels,))
        start = max(end - len(sides), 0)
        return range(start, end) if kind.image and math.prod(shape[:start]) == 1 else range(0)

    def _texel_shape(self, name: str, spec: Spec, kind: ImageType) -> tuple[int, ...]:
        stated = next((step.formats[name] for step in self._setup.steps if name in step.formats), None)
        return texel_slot(name, Slot(Role.INPUT, spec, format=stated), kind).spec.shape


def size_calls(expression: str, specs: Mapping[str, Spec]) -> list[Call]:
    return [
        (function, tensor, int(axis or 0) % len(specs[tensor].shape))
        for function, tensor, axis in _CALL.findall(expression)
        if tensor in specs and specs[tensor].shape
    ]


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
