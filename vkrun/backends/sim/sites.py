"""The places in a compiled shader at which something may go wrong, with the words to say so."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass

from vkrun.spirv.code import Instruction, Location


class Unmodelled(Exception):
    """The simulator cannot execute an instruction, or cannot as it is used here."""

    def __init__(self, instruction: Instruction, detail: str = "") -> None:
        super().__init__(f"{instruction.name} {detail}".strip())
        self.location = instruction.location


@dataclass(frozen=True)
class Name:
    """What a pointer points to, in the words of the source."""

    template: str = ""  # as "tile[3][{0}].x", with a field for each of an event's details
    lengths: tuple[int | None, ...] = ()  # of the array that each of those indexes
    exceeded: int | None = None  # the length of an array that a constant index leaves

    def at(self, details: Sequence[int]) -> str:
        return self.template.format(*details).lstrip(".") or "an unnamed variable"

    def exceeded_at(self, details: Sequence[int]) -> int | None:
        """The length of the array that an index leaves."""
        pairs = zip(details, self.lengths, strict=False)
        return self.exceeded or next((length for n, length in pairs if length and not 0 <= n < length), None)


@dataclass(frozen=True)
class Site:
    """Functions are inlined, so an instruction has a site for each chain of calls."""

    location: Location
    calls: tuple[Location, ...] = ()  # the innermost first
    phrase: str = ""  # what happens here, with a field for each detail, as "divides {0} by {1}"
    kinds: Sequence[str] = ()  # of those details, as struct's letters
    kind: str = "undefined"  # of the finding, if the phrase is an error. Of an access: "address" or "image".
    name: Name = Name()
    traits: int = 0

    def says(self, details: Sequence[int]) -> str:
        shown = [
            struct.unpack(kind, struct.pack("q", n))[0] for kind, n in zip(self.kinds, details, strict=False)
        ]
        # Nine digits tell any two float32 apart, as the operand of an acos that is just past 1.
        numbers = [f"{each:.9g}" if isinstance(each, float) else each for each in shown]
        return self.phrase.format(*numbers, *details[len(shown) :])
