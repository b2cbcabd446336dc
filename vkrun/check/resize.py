"""Random problems like a given one: the same rank, types, layout, activation and inputs, in other sizes."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from hypothesis import strategies as st

from vkrun.cases.case import Case
from vkrun.check.draw import SIZES, Chooser, Document, broadcast_pair, per_axis
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.window import AXIS_LETTERS, Axis

Condition = Callable[[Mapping[str, int]], bool]


@st.composite
def resized(
    draw: st.DrawFn, case: Case, free: Collection[str] | None = None, allows: Condition | None = None
) -> Document:
    """The case's inputs and attrs, with the `free` sizes (N, KH, PAD_W, ...) drawn anew; by default, all.

    `allows` is asked about the sizes drawn so far, at each draw.
    """
    problem, attrs = case.problem, dict(case.attrs)
    assert problem is not None
    if isinstance(problem, Conv | Pool):
        budgets = (2**6, 2**12, 2**17, 2**21) if isinstance(problem, Conv) else (2**6, 2**12, 2**16)
        shapes = _windowed(_Resizer(draw, budgets, free, allows), problem, attrs)
    else:
        ranks = [len(problem.inputs[name].shape) for name in "ab"]
        pair = broadcast_pair(Chooser(draw, (2**4, 2**10, 2**16)), ranks)
        shapes = {name: tensor["shape"] for name, tensor in pair.items()}
    inputs = {
        name: {"shape": shapes[name], "dtype": source.spec.dtype}
        | ({} if source.fill is None else {"fill": source.fill})
        for name, source in case.inputs.items()
    }
    return {"inputs": inputs, "attrs": attrs}


class _Resizer(Chooser):
    def __init__(
        self,
        draw: st.DrawFn,
        budgets: tuple[int, ...],
        free: Collection[str] | None,
        allows: Condition | None,
    ) -> None:
        super().__init__(draw, budgets)
        self._free, self._allows = free, allows
        self._drawn: dict[str, int] = {}

    def is_free(self, *names: str) -> bool:
        return self._free is None or any(name in self._free for name in names)

    def size_or(self, name: str, given: int, share: float, unit: int = 1) -> int:
        """A multiple of `unit`."""
        return (
            self.size_of({name: unit}, share) * unit
            if self.is_free(name)
            else self.spend(self._keep(name, given))
        )

    def size_of(self, units: Mapping[str, int], share: float) -> int:
        """One size, of which each named size is a multiple. Past the budget if none within it is allowed."""
        allowed = [s for s in SIZES if self._is_allowed({name: s * unit for name, unit in units.items()})]
        size = self.pick([s for s in allowed if s <= self.left**share] or allowed[:1] or [1])
        self._drawn |= {name: size * unit for name, unit in units.items()}
        return self.spend(size)

    def pick_or(self, name: str, given: int, choices: Collection[int]) -> int:
        if self.is_free(name):
            given = self.pick(
                [c for c in sorted({*choices, given}) if self._is_allowed({name: c})] or [given]
            )
        return self._keep(name, given)

    def _keep(self, name: str, size: int) -> int:
        self._drawn[name] = size
        return size

    def _is_allowed(self, sizes: Mapping[str, int]) -> bool:
        return self._allows is None or self._allows({**self._drawn, **sizes})


def _windowed(resizer: _Resizer, problem: Conv | Pool, attrs: Document) -> dict[str, list[int]]:
    window = problem.window
    letters = AXIS_LETTERS[len(window.axes)]
    axes = [
        _window_axis(resizer, letter, axis) for letter, axis in zip(letters.upper(), window.axes, strict=True)
    ]
    if isinstance(problem, Conv):
        groups, channels, filters = _conv_channels(resizer, problem)
    else:
        channels = resizer.size_or("C", window.channels, 0.4)
    sizes = [
        resizer.size_or(letter, axis.size, 1 / left)
        for letter, axis, left in zip(letters.upper(), axes, range(len(axes), 0, -1), strict=True)
    ]
    batch = resizer.pick_or("N", window.batch, (1, 2, 3))
    shapes = {"x": [batch, channels, *sizes] if window.channels_first else [batch, *sizes, channels]}

    attrs["stride"] = per_axis([axis.stride for axis in axes])
    if "dilation" in attrs or any(axis.dilation > 1 for axis in axes):
        attrs["dilation"] = per_axis([axis.dilation for axis in axes])
    pairs = [[axis.before, axis.after] for axis in axes]
    if pairs != [[axis.before, axis.after] for axis in window.axes]:
        attrs["padding"] = pairs
    if isinstance(problem, Pool):
        attrs["window"] = per_axis([axis.taps for axis in axes])
        return shapes
    if "groups" in attrs or groups > 1:
        attrs["groups"] = groups
    w = {"o": filters, "i": channels // groups} | {key: a.taps for key, a in zip(letters, axes, strict=True)}
    one_slope = "alpha" in problem.inputs and problem.inputs["alpha"].size == 1
    return shapes | {
        "w": [w[key] for key in problem.weight_layout],
        "bias": [filters],
        "alpha": list(problem.inputs["alpha"].shape) if one_slope else [filters],
    }


def _window_axis(resizer: _Resizer, letter: str, axis: Axis) -> Axis:
    taps = resizer.spend(resizer.pick_or(f"K{letter}", axis.taps, (1, 2, 3, 4, 5)))
    before = resizer.pick_or(f"PAD_{letter}", axis.before, range(taps))
    # A shader that is told only of the padding before takes it to be the same after.
    after = before if axis.before == axis.after else axis.after
    return replace(
        axis,
        taps=taps,
        stride=resizer.pick_or(f"STRIDE_{letter}", axis.stride, (1, 2, 3)),
        dilation=resizer.pick_or(f"DILATION_{letter}", axis.dilation, (1, 2, 3)),
        before=before,
        after=resizer.pick_or(f"PAD_END_{letter}", after, range(taps)),
    )


def _conv_channels(resizer: _Resizer, conv: Conv) -> tuple[int, int, int]:
    """Groups, channels and filters."""
    channels, filters = conv.window.channels, conv.filters
    if conv.groups == channels > 1:  # depthwise stays so
        units = {"G": 1, "C": 1, "K": conv.group_filters}
        groups = resizer.size_of(units, 0.5) if resizer.is_free(*units) else channels
        return groups, groups, groups * conv.group_filters
    groups = resizer.pick_or("G", conv.groups, (1, 2, 3, 4))
    return groups, resizer.size_or("C", channels, 0.35, groups), resizer.size_or("K", filters, 0.4, groups)
