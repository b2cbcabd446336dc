"""One step of a user's shader to a Dispatch."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Binding, Descriptor, Dispatch, Grid, Spec, ceil_div, round_up
from vkrun.ops.shader.bindings import Place, by_place, choose_samplers, choose_tensors, group_resources, label
from vkrun.ops.shader.members import Filled, MemberBlock, fill_blocks, read_address
from vkrun.ops.shader.scope import Scope
from vkrun.ops.shader.slots import Slots
from vkrun.ops.shader.step import Bound, Step
from vkrun.ops.shader.texels import check_levels
from vkrun.spirv.images import ImageType
from vkrun.spirv.layout import Block
from vkrun.spirv.reflect import Reflection

_DUMMY_BYTES = 256


class BoundStep:
    """A step whose module has met the case: its constants and members have values, its bindings tensors."""

    def __init__(
        self, step: Step, reflection: Reflection, numbers: Mapping[str, float], tensors: Mapping[str, Spec]
    ) -> None:
        self._step, self._reflection = step, reflection
        self.places = group_resources(reflection)
        self._scope = Scope(step, reflection, numbers, tensors)
        self._tensors = choose_tensors(self.places, step.bind, tensors)
        self._bounds = by_place(self.places, step.bind)
        self._samplers = choose_samplers(self.places, self._tensors, step.samplers)
        self._constants = reflection.pack_constants(self._scope.constants)
        self._push, self._uniforms = self._fill_members()
        self._held_addresses = {
            (holder, at): read_address(text, self._scope, f"addresses: {holder}")
            for holder, texts in step.addresses.items()
            for at, text in texts.items()
        }

    def sharing(self) -> Iterator[tuple[str, tuple[str, ...]]]:
        """The tensors that each binding or address stands for."""
        for place, resources in self.places.items():
            yield from ((label(resources), bound.tensors) for bound in self._given(place))
        yield from (("an address", names) for names, _ in self._held_addresses.values())
        for filled in (self._push, *self._uniforms.values()):
            yield from (("an address", names) for _, names in filled.addresses)

    def dispatch(self, slots: Slots) -> Dispatch:
        local_size = self._reflection.local_size(self._constants)
        if 0 in local_size:
            raise ShaderError(f"with these constants, the local size is {list(local_size)}")
        for tensor, format_name in self._step.formats.items():
            slots.set_format(tensor, format_name)
        for (holder, at), (names, offset) in self._held_addresses.items():
            slots.put_address(holder, at, names[0], offset)
        bindings: list[Binding] = []
        for place, resources in self.places.items():
            try:
                bindings += self._bindings(place, slots)
            except ShaderError as error:
                raise ShaderError(f"{label(resources)}: {error}") from None
        return Dispatch(
            self._reflection.module,
            self._groups(local_size),
            local_size,
            self._constants,
            tuple(bindings),
            self._push.contents,
            _addresses(self._push, slots),
            shared_bytes=self._reflection.shared_bytes(self._constants),
            subgroup_size=self._step.subgroup_size,
        )

    def _fill_members(self) -> tuple[Filled, dict[Place, Filled]]:
        """The push constants, and each uniform block that holds no tensor."""
        push = self._reflection.push
        uniforms = {
            place: MemberBlock(first.type, first.name, first.used)
            for place, (first, *_) in self.places.items()
            if isinstance(first.type, Block)
            and first.uniform
            and not (first.is_array or self._tensors[place])
        }
        pushed = [MemberBlock(push, self._reflection.push_name)] if push else []
        filled = fill_blocks([*pushed, *uniforms.values()], self._step, self._scope)
        return filled.pop(0) if push else Filled(b""), dict(zip(uniforms, filled, strict=True))

    def _bindings(self, place: Place, slots: Slots) -> Iterator[Binding]:
        resources, sampler = self.places[place], self._samplers.get(place)
        first, exact = resources[0], any(resource.measured for resource in resources)
        kind, declared = Descriptor(str(first.kind)), first.type
        least = round_up(max(resource.type.size for resource in resources), 16)
        if filled := self._uniforms.get(place):
            yield Binding(
                *place, filled.contents.ljust(least, b"\0"), kind, addresses=_addresses(filled, slots)
            )
            return
        if isinstance(declared, ImageType):
            if not first.used and not self._tensors[place]:
                return
            if sampler and sampler.blends and not type_of(declared.component).is_float:
                raise ShaderError("a linear filter needs floats, but the image holds integers")
        for element, bound in enumerate(self._elements(place)):
            source: str | bytes
            tensor = (*bound.tensors, "")[0]
            if isinstance(declared, ImageType):
                source = slots.as_texels(tensor, declared) if tensor else slots.dummy(declared)
            elif isinstance(declared, Block):
                source = slots.as_buffer(tensor) if tensor else bytes(max(least, _DUMMY_BYTES))
            else:
                source = b""
            binding = Binding(*place, source, kind, exact, element, sampler)
            if bound.mips:
                if not isinstance(declared, ImageType) or declared.storage:
                    raise ShaderError(f"it is a {kind}, but only a sampled image takes levels")
                binding = replace(binding, mips=tuple(slots.as_texels(name, declared) for name in bound.mips))
                check_levels({name: slots.slots[name] for name in binding.slots})
            if bound.offset or bound.size is not None:
                binding = self._within(binding, bound, slots.slots[str(source)].spec)
            yield binding

    def _within(self, binding: Binding, bound: Bound, spec: Spec) -> Binding:
        if binding.kind.is_image:
            raise ShaderError("an image takes no offset or size")
        offset, size = self._scope.evaluate(bound.offset, "offset"), self._scope.evaluate(bound.size, "size")
        binding = replace(binding, offset=int(offset), size=None if size is None else int(size))
        covered = binding.range(spec.nbytes)
        if not 0 <= offset < offset + covered <= spec.nbytes:
            raise ShaderError(
                f"{bound.tensors[0]} has {spec.nbytes} bytes, and no range of {covered} at offset {offset}"
            )
        if binding.kind.is_texel_buffer and covered % (texel := spec.itemsize * spec.shape[-1]):
            raise ShaderError(f"a range of {covered} bytes holds no whole number of texels of {texel}")
        return binding

    def _given(self, place: Place) -> tuple[Bound, ...]:
        return self._bounds.get(place) or (Bound(self._tensors[place]),)

    def _elements(self, place: Place) -> tuple[Bound, ...]:
        """One for each descriptor of the binding."""
        given, resources = self._given(place), self.places[place]
        if not resources[0].is_array:
            return given
        length = max(self._reflection.array_length(r, self._constants) or len(given) for r in resources)
        if len(given) > length:
            raise ShaderError(f"it is an array of {length}, but bind gives it {len(given)} tensors")
        return given + (Bound(),) * (length - len(given))

    def _groups(self, local_size: Grid) -> Grid:
        key = "threads" if self._step.in_threads else "groups"
        counts = [int(self._scope.evaluate(count, key)) for count in (*self._step.grid, 1, 1)[:3]]
        if min(counts) < 0:
            raise ShaderError(f"{key} comes to {counts}, but a count cannot be negative")
        x, y, z = map(ceil_div, counts, local_size) if self._step.in_threads else counts
        return x, y, z


def _addresses(filled: Filled, slots: Slots) -> tuple[tuple[int, str], ...]:
    return tuple((offset, slots.as_buffer(names[0])) for offset, names in filled.addresses)
