"""The flags of one MIOpenDriver command."""

import re
from collections.abc import Mapping, Sequence

from vkrun.frontends.layers import LeftOutError
from vkrun.ir.errors import unknown
from vkrun.ir.plan import Spec

# By long name: the short name and the driver's default. None marks a flag that only steers the run.
FlagTable = Mapping[str, tuple[str, str | None]]


def spatial_flags(name: str, letters: str, default: str) -> FlagTable:
    """One flag each for depth, height and width."""
    return {f"{name}_{axis}": (letter, default) for axis, letter in zip("dhw", letters, strict=True)}


def steering_flags(**letters: str) -> FlagTable:
    return {name: (letter, None) for name, letter in letters.items()}


COMMON_FLAGS: FlagTable = {
    "batchsize": ("n", "100"),
    "in_channels": ("c", "3"),
    "forw": ("F", "0"),
    "pad_mode": ("z", "default"),
    "pad_val": ("r", "0"),
    **steering_flags(iter="i", verify="V", time="t", wall="w", gpubuffer_check="", use_hip_graph=""),
}


class Flags(dict[str, str]):
    """By long name, in lower case."""

    def __init__(self, words: Sequence[str], table: FlagTable) -> None:
        super().__init__({name: default or "" for name, (_, default) in table.items()})
        names = {f"--{name}": name for name in table}
        names |= {f"-{letter}": name for name, (letter, _) in table.items() if letter}
        remaining = iter([part for word in words for part in word.split("=", 1)])
        for flag in remaining:
            if flag not in names:
                raise LeftOutError(unknown("flag", flag, names).partition("(known")[0].rstrip("; "))
            value = next(remaining, None)
            if value is None or value in names:
                raise LeftOutError(f"{flag} has no value")
            self[names[flag]] = value.lower()
        if self.number("pad_val"):
            raise LeftOutError(f"--pad_val {self['pad_val']}: vkrun pads with zero")

    def number(self, name: str) -> int:
        return self.numbers(name, [self[name]])[0]

    def numbers(self, name: str, texts: Sequence[str]) -> list[int]:
        for text in texts:
            if not re.fullmatch("[0-9]{1,18}", text):
                raise LeftOutError(f"--{name} takes a whole number that is not negative, not {text!r}")
        return list(map(int, texts))

    def choice(self, name: str, choices: Sequence[str]) -> str:
        if self[name] not in choices:
            raise LeftOutError(f"--{name} must be {' or '.join(choices)}, not {self[name]}")
        return self[name]

    def along(self, name: str, axes: str) -> list[int]:
        """A 2D line's depth flags are never read: logs give them values such as a stride of 0."""
        return [self.number(f"{name}_{axis}") for axis in axes]


def is_channels_first(name: str, layout: str, axes: str) -> bool:
    if layout not in ("", f"nc{axes}", f"n{axes}c"):
        raise LeftOutError(f"--{name} must be NC{axes.upper()} or N{axes.upper()}C, not {layout.upper()}")
    return not layout.endswith("c")


def laid_out(sizes: Sequence[int], channels_first: bool, dtype: str) -> Spec:
    """The driver gives sizes channels first, whatever the layout."""
    return Spec(tuple(sizes) if channels_first else (sizes[0], *sizes[2:], sizes[1]), dtype)
