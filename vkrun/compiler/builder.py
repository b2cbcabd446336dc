"""Putting together the Plan of a built-in kernel."""

import struct
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache

from vkrun.compiler.fit import fold, longest_loop
from vkrun.compiler.pacing import LONGEST_STRETCH
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Binding, Descriptor, Dispatch, Limits, Plan, Role, Slot, Spec, Spread, ceil_div
from vkrun.ir.problem import ELEMENT_LIMIT, Problem
from vkrun.ir.window import Window
from vkrun.spirv import library

Numbers = Mapping[str, int]
THREADS = 128  # what every device allows
_SIZE_PREFIX = "fixed_"  # see SIZE in glsl/common/prelude.glsl
_SIZE_IDS = 64


def module_name(shader: str, *dtypes: str) -> str:
    """A shader's variant for the type of its inputs, and that of its output."""
    stored = (type_of(dtype).stored_as.name for dtype in dtypes)
    return f"{shader}.{'_'.join(dict.fromkeys(stored))}"


def window_sizes(window: Window) -> dict[str, int]:
    """For glsl/common/window.glsl."""
    return window.named_sizes | {"CHANNELS_FIRST": int(window.channels_first)}


@cache
def _size_ids(module: str) -> dict[str, int]:
    constants = library.load(module).constants
    return {n.removeprefix(_SIZE_PREFIX): c.id for n, c in constants.items() if n.startswith(_SIZE_PREFIX)}


@dataclass
class Builder:
    limits: Limits
    specialize: bool
    slots: dict[str, Slot] = field(default_factory=dict)
    steps: list[Dispatch] = field(default_factory=list)
    preparation: list[Dispatch] = field(default_factory=list)
    spread: Spread | None = None

    def declare(self, problem: Problem) -> None:
        self.slots |= {name: Slot(Role.INPUT, spec) for name, spec in problem.inputs.items()}
        self.slots |= {name: Slot(Role.OUTPUT, spec) for name, spec in problem.outputs.items()}

    def scratch(self, name: str, elements: int, dtype: str, role: Role = Role.SCRATCH) -> str:
        """Add a slot, and give its name."""
        if elements >= ELEMENT_LIMIT:
            raise UnsupportedError(f"the {name} would be past the limit of 2^31 elements")
        while name in self.slots:  # as when a Plan has several convs
            name += "'"
        self.slots[name] = Slot(role, Spec((elements,), dtype))
        return name

    def stretches(self, rounds: int, passes_each: int = 1) -> Iterator[Numbers]:
        """The parts of a loop that may be too long for one dispatch."""
        longest = min(longest_loop(self.limits, passes_each), LONGEST_STRETCH)
        for begin in range(0, max(rounds, 1), longest):
            yield {"BEGIN": begin, "END": min(begin + longest, rounds)}

    def dispatch(
        self,
        module: str,
        invocations: int,
        sizes: Numbers,
        arguments: Mapping[str, object],
        constants: Numbers | None = None,
        *,
        fixed: Collection[str] = (),
        subgroup_size: int | None = None,
        prepares: bool = False,
    ) -> None:
        """Add a step.

        `sizes` may hold more than the shader asks for, constants too. A generic pipeline reads all but the
        `fixed` ones at run time. `arguments` are push constants, with a slot's name for an address. A step
        that `prepares` depends on the weights alone, and runs too seldom to be worth a pipeline of its own.
        """
        reflection = library.load(module)
        values: dict[str, int] = {
            "THREADS": THREADS,
            "PACKS_TO_NEAREST": self.limits.packs_to_nearest,
            **(constants or {}),
        }
        values |= {name: sizes[name] for name in sizes.keys() & reflection.constants.keys() - values.keys()}
        groups = fold(ceil_div(invocations, values["THREADS"]), self.limits)
        values["IS_WHOLE_LINE"] = groups[1] == 1
        table = [0] * _SIZE_IDS
        for name, number in _size_ids(module).items():
            if sizes[name] >= 0 and (name in fixed or (self.specialize and not prepares)):
                values[_SIZE_PREFIX + name] = sizes[name]
            else:  # a negative size wraps around
                table[number] = sizes[name] % 2**32
        packed = reflection.pack_constants(values)

        block = reflection.push
        assert block is not None
        members = {name: arguments.get(name, 0) for name in block.members}
        slots = {name: slot for name, slot in members.items() if isinstance(slot, str)}
        (self.preparation if prepares else self.steps).append(
            Dispatch(
                reflection.module,
                groups=groups,
                local_size=reflection.local_size(packed),
                constants=packed,
                bindings=(Binding(0, 0, struct.pack(f"<{_SIZE_IDS}I", *table), Descriptor.UNIFORM_BUFFER),),
                push=block.pack(members | dict.fromkeys(slots, 0)),
                addresses=tuple((block.members[name].offset, slot) for name, slot in slots.items()),
                shared_bytes=reflection.shared_bytes(packed),
                subgroup_size=subgroup_size,
            )
        )

    def plan(self, kernel: str) -> Plan:
        return Plan(kernel, self.slots, tuple(self.steps), tuple(self.preparation), self.spread)
