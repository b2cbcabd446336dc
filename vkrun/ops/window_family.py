"""What the families with a sliding window answer alike."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from vkrun.ir.expressions import names_in
from vkrun.ir.problem import Problem
from vkrun.ir.window import Window
from vkrun.numerics.chooser import Freedom
from vkrun.ops.family import Family, Fuzzing, Judging

_EQUALITY = re.compile(r"\w+(\s*==\s*\w+)+")


@dataclass(frozen=True)
class WindowProblem(Problem):
    window: Window


W = TypeVar("W", bound=WindowProblem)


class WindowJudging(Judging[W]):
    def axis_letters(self, problem: W, output: str) -> str:
        return problem.window.layout


class WindowFuzzing(Fuzzing[W]):
    def own_sizes(self, problem: W) -> dict[str, int]:
        lacking = set("DHW") - set(problem.window.letters.upper())
        return {name: size for name, size in self.family.sizes(problem).items() if name[-1] not in lacking}

    def freedom(
        self, problem: W, attrs: Mapping[str, object], told: set[str], conditions: Sequence[str]
    ) -> Freedom:
        sizes, letters = self.family.sizes(problem), problem.window.letters.upper()
        free = told & sizes.keys()
        # A size that must equal a given one is given too. As many rounds as a chain may have links.
        equal = [names_in(text) for text in conditions if _EQUALITY.fullmatch(text.strip())]
        for names in equal * len(equal):
            free |= names if names & free else set()
        if self._follows_outputs(problem, attrs, free):
            free.add(letters[0])
        # `same` would move the paddings that the shader is not told of.
        fixed = {f"PAD_{a}": sizes[f"PAD_{a}"] for a in letters if f"PAD_{a}" not in free}
        if "same" in str(attrs.get("padding")).lower():  # with no OH, a shader may count on the word
            free -= {f"PAD_{end}{a}" for a in letters for end in ("", "END_") if f"O{a}" not in told}
        return Freedom(frozenset(free), tuple(conditions), fixed)

    def _follows_outputs(self, problem: W, attrs: Mapping[str, object], told: set[str]) -> bool:
        """Whether the outermost axis may vary for a shader that is told only how many outputs it has.

        It needs no more if nothing lies beyond that axis in memory, and every window is inside it.
        """
        window, letter, names = (
            problem.window,
            problem.window.letters[0].upper(),
            self.family.size_names(problem),
        )
        outer = {"N": window.batch, **({"C": window.channels} if window.channels_first else {})}
        axis = window.axes[0]
        return (
            f"O{letter}" in told
            and any(f"O{letter}" in names.get(output, ()) for output in problem.outputs)
            and all(size == 1 for size in outer.values())
            and told.isdisjoint([*outer, f"PAD_{letter}", f"PAD_END_{letter}"])
            and not (attrs.get("padding") or attrs.get("rounding"))
            and (axis.outputs - 1) * axis.stride + (axis.taps - 1) * axis.dilation < axis.size
        )


class WindowFamily(Family[W]):
    size_attributes: Collection[str] = ("window", "stride", "dilation", "padding", "groups")


def image_size_names(window: Window) -> tuple[list[str], list[str]]:
    """Of the axes of the window's input, and of its output."""
    inputs = list(window.layout.upper())
    return inputs, [{"N": "N", "C": "K"}.get(name, f"O{name}") for name in inputs]
