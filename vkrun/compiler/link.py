"""Joining the Plans of a Graph's nodes into one.

Barriers are placed first, and cut the steps into phases. Memory is then shared only between slots that
have no phase in common, so sharing never costs a barrier.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from vkrun.compiler.arenas import Life, arrange
from vkrun.compiler.parts import Part, reaching_wholes
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.graph import Graph, Node
from vkrun.ir.plan import Binding, Dispatch, Limits, Plan, Role, Slot

_READ_ONLY = (Role.INPUT, Role.PREPARED)


def link(
    graph: Graph, pieces: Sequence[tuple[Node, Plan]], parts: Mapping[str, Part], limits: Limits
) -> Plan:
    """`parts` are the tensors that lie inside others."""
    plans = [_in_graph(graph, node, plan) for node, plan in pieces]
    steps, lives = _in_phases(plans, parts)
    slots: dict[str, Slot] = {}
    results = {graph.storage[name] for name in graph.outputs}
    for own, slot in (item for plan in plans for item in plan.slots.items()):
        name = parts[own].whole if own in parts else own
        role = Role.SCRATCH if slot.role is Role.OUTPUT and name not in results else slot.role
        slots.setdefault(
            name, replace(slot, role=role, spec=graph.tensors[name] if own in parts else slot.spec)
        )
    if len(plans) == 1 and not parts:  # its scratch stays apart, where a verdict's guard bands can watch it
        return replace(plans[0], slots=slots, steps=steps)
    _check_joinable(slots)
    scratch = {
        name: life
        for name, life in lives.items()
        if slots[name].role is Role.SCRATCH and not slots[name].addresses  # which are written only once
    }
    places = arrange({name: slots[name].spec.nbytes for name in scratch}, scratch, limits.allocation_bytes)
    slots |= {name: replace(slots[name], place=place) for name, place in places.items()}
    preparation = tuple(reaching_wholes(step, parts) for plan in plans for step in plan.preparation)
    return Plan("linked", slots, tuple(reaching_wholes(step, parts) for step in steps), preparation)


def _in_graph(graph: Graph, node: Node, plan: Plan) -> Plan:
    """A node's Plan under the Graph's names. Weights that may change are prepared in every run."""
    ports = {own: graph.storage[name] for own, name in {**node.inputs, **node.outputs}.items()}
    if node.work and node.work.weights and ports[node.work.weights] not in graph.constants:
        scratch = {name: replace(slot, role=Role.SCRATCH) for name, slot in plan.named(Role.PREPARED).items()}
        plan = replace(
            plan, slots={**plan.slots, **scratch}, steps=plan.preparation + plan.steps, preparation=()
        )
    # A tensor has one writer, so the name of an output sets a node's own slots apart from all others.
    prefix = f"{next(iter(node.outputs.values()))}: " * (len(graph.nodes) > 1)
    names = {own: ports.get(own, prefix + own) for own in plan.slots}
    if all(own == name for own, name in names.items()):
        return plan
    return replace(
        plan,
        slots={names[own]: _renamed_slot(slot, names) for own, slot in plan.slots.items()},
        steps=tuple(_renamed(step, names) for step in plan.steps),
        preparation=tuple(_renamed(step, names) for step in plan.preparation),
    )


def _renamed_slot(slot: Slot, names: Mapping[str, str]) -> Slot:
    addresses = tuple(each._replace(slot=names[each.slot]) for each in slot.addresses)
    return replace(slot, starts_as=slot.starts_as and names[slot.starts_as], addresses=addresses)


def _renamed(step: Dispatch, names: Mapping[str, str]) -> Dispatch:
    def addresses(holder: Dispatch | Binding) -> tuple[tuple[int, str], ...]:
        return tuple((offset, names[name]) for offset, name in holder.addresses)

    bindings = tuple(
        replace(
            each,
            source=names[each.source] if isinstance(each.source, str) else each.source,
            addresses=addresses(each),
            mips=tuple(names[name] for name in each.mips),
        )
        for each in step.bindings
    )
    return replace(step, bindings=bindings, addresses=addresses(step))


def _in_phases(
    plans: Sequence[Plan], parts: Mapping[str, Part]
) -> tuple[tuple[Dispatch, ...], dict[str, Life]]:
    """The steps with their barriers, and the phases in which each slot is in use.

    A node's steps keep the barriers between them. Its first waits only if it reads what its phase writes.
    """
    steps: list[Dispatch] = []
    lives: dict[str, Life] = {}
    phase = 0
    written: list[Part] = []  # in this phase
    for plan in plans:
        used = [
            (parts.get(name, Part(name, 0, slot.spec.nbytes)), slot.role) for name, slot in plan.slots.items()
        ]
        for number, step in enumerate(plan.steps):
            waits = (
                step.barrier if number or not steps else any(a.overlaps(b) for a in written for b, _ in used)
            )
            if waits:
                phase, written = phase + 1, []
            steps.append(replace(step, barrier=waits))
            written += [part for part, role in used if role not in _READ_ONLY]
            for (name, *_), _ in used:
                lives[name] = Life(lives[name].first if name in lives else phase, phase)
    return tuple(steps), lives


def _check_joinable(slots: Mapping[str, Slot]) -> None:
    for name, slot in slots.items():
        if slot.image or slot.starts_as:
            raise UnsupportedError(
                f"{name} is an image, or is worked on in place, so its shader must run alone"
            )
