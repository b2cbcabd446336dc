"""The slots of a shader's Plan, as the steps put them to use: in place, as images, through addresses."""

from collections.abc import Mapping
from dataclasses import replace

from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Address, Role, Slot
from vkrun.ops.shader.texels import dummy_texel, texel_slot
from vkrun.spirv.images import ImageType


class Slots:
    """Tell it of all work in place first: that holds for every step."""

    def __init__(self, slots: Mapping[str, Slot]) -> None:
        self._declared = dict(slots)
        self._moved: dict[str, str] = {}  # where each input that is overwritten lives
        self._uses: dict[str, str] = {}  # what each slot is first used as, for a message
        self._viewed: set[str] = set()  # those that have the shape of texels
        self.slots = dict(slots)

    def share(self, subject: str, names: tuple[str, ...]) -> None:
        """Two names mean that an output takes the place of an input."""
        if len(names) < 2:
            return
        for name in names:
            self._slot_of(name)
        slots, subject = self.slots, f"{subject} has {' and '.join(names)}"
        inputs = [name for name in names if slots[name].role is Role.INPUT]
        if len(names) != 2 or len(inputs) != 1:
            raise ShaderError(
                f"{subject}, but one buffer holds one tensor, or in place an input and an output"
            )
        (source,), (target,) = inputs, set(names) - set(inputs)
        if self._moved.setdefault(source, target) != target or slots[target].starts_as not in (None, source):
            raise ShaderError(f"{subject} in place, but one of them is in place with another tensor too")
        if slots[source].spec.nbytes != slots[target].spec.nbytes:
            raise ShaderError(
                f"{subject} in place, but {source} takes {slots[source].spec.nbytes} bytes "
                f"and {target} takes {slots[target].spec.nbytes}"
            )
        slots[target] = replace(slots[target], starts_as=source)

    def as_buffer(self, tensor: str) -> str:
        """The name of the slot that holds the tensor."""
        name = self._slot_of(tensor)
        self._use(name, "a buffer", self.slots[name].image is not None)
        return name

    def as_texels(self, tensor: str, declared: ImageType) -> str:
        name = self._slot_of(tensor)
        slot, viewed = self.slots[name], texel_slot(name, self._declared[name], declared)
        use = f"{f'a {declared.image} image' if declared.image else 'a buffer'} of {list(viewed.spec.shape)}"
        was_otherwise = name in self._viewed and (slot.spec, slot.format) != (viewed.spec, viewed.format)
        self._use(name, use, slot.image != declared.image or was_otherwise)
        self._viewed.add(name)
        self.slots[name] = replace(slot, spec=viewed.spec, image=viewed.image, format=viewed.format)
        self._declared[name] = replace(self._declared[name], format=viewed.format)  # for those who sample it
        return name

    def set_format(self, tensor: str, format_name: str) -> None:
        name = self._slot_of(tensor)
        self._declared[name] = replace(self._declared[name], format=format_name)

    def put_address(self, holder: str, at: int, tensor: str, offset: int) -> None:
        name = self.as_buffer(holder)
        slot = self.slots[name]
        if at < 0 or at % 4 or at + 8 > slot.spec.nbytes:
            raise ShaderError(
                f"addresses: {holder} has {slot.spec.nbytes} bytes, and no place for one at {at}"
            )
        address = Address(at, self.as_buffer(tensor), offset)
        if any(abs(other.at - at) < 8 and other != address for other in slot.addresses):
            raise ShaderError(f"addresses: {holder} is given two at {at}")
        self.slots[name] = replace(slot, addresses=tuple(dict.fromkeys([*slot.addresses, address])))

    def dummy(self, declared: ImageType) -> str:
        name = f"the dummy {declared}"
        self.slots[name] = dummy_texel(declared)
        return name

    def unused_outputs(self) -> list[str]:
        return [
            name for name, slot in self.slots.items() if slot.role is Role.OUTPUT and name not in self._uses
        ]

    def _slot_of(self, tensor: str) -> str:
        if tensor not in self.slots:
            raise ShaderError(f"{tensor} is a member of a struct, so it cannot be bound by itself too")
        return self._moved.get(tensor, tensor)

    def _use(self, name: str, use: str, differs: bool) -> None:
        if name in self._uses and differs:
            raise ShaderError(f"{name} cannot be both {self._uses[name]} and {use}; give each its own tensor")
        self._uses.setdefault(name, use)
