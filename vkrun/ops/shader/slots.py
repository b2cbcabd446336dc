"""The slots of a shader's Plan, as the steps put them to use: in place, as images, through addresses."""

from collections.abc import Mapping
from dataclasses import replace

from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Role, Slot
from vkrun.ops.shader.texels import as_texels, dummy_texel
from vkrun.spirv.images import ImageType


class Slots:
    """Tell it of all work in place first: that holds for every step."""

    def __init__(self, slots: Mapping[str, Slot]) -> None:
        self._declared = slots
        self._moved: dict[str, str] = {}  # where each input that is overwritten lives
        self._uses: dict[str, str] = {}  # what each slot is first used as, for a message
        self._viewed: set[str] = set()  # those that have the shape of texels
        self.slots = dict(slots)

    def share(self, subject: str, names: tuple[str, ...]) -> None:
        """Two names mean that an output takes the place of an input."""
        if len(names) < 2:
            return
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
        name = self._moved.get(tensor, tensor)
        self._use(name, "a buffer", self.slots[name].image is not None)
        return name

    def as_texels(self, tensor: str, declared: ImageType) -> str:
        name = self._moved.get(tensor, tensor)
        slot, spec = self.slots[name], as_texels(name, self._declared[name].spec, declared)
        use = f"{f'a {declared.image} image' if declared.image else 'a buffer'} of {list(spec.shape)}"
        self._use(name, use, slot.image != declared.image or (name in self._viewed and slot.spec != spec))
        self._viewed.add(name)
        self.slots[name] = replace(slot, spec=spec, image=declared.image)
        return name

    def dummy(self, declared: ImageType) -> str:
        name = f"the dummy {declared}"
        self.slots[name] = Slot(Role.SCRATCH, dummy_texel(declared), image=declared.image)
        return name

    def unused_outputs(self) -> list[str]:
        return [
            name for name, slot in self.slots.items() if slot.role is Role.OUTPUT and name not in self._uses
        ]

    def _use(self, name: str, use: str, differs: bool) -> None:
        if name in self._uses and differs:
            raise ShaderError(f"{name} cannot be both {self._uses[name]} and {use}; give each its own tensor")
        self._uses.setdefault(name, use)
