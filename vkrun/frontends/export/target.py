"""What a Plan relies on in the device that it was made for, and its weights as that device wants them."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from vkrun.backends.c.bundle import Probe, Target
from vkrun.backends.sim.device import Simulator
from vkrun.backends.vulkan import open_device
from vkrun.backends.vulkan.fragments import MMA_SIDE, MMA_SUBGROUP, mma_places, probe_plan
from vkrun.compiler.fit import check_fits
from vkrun.ir.errors import NoDeviceError, UnsupportedError
from vkrun.ir.executor import Executor
from vkrun.ir.plan import Array, Dispatch, Limits, Plan, Role

Planner = Callable[[Limits], Plan]

_CAPPED_LOOP_PASSES = 65535  # of the lavapipes that vkrun.h refuses for long loops


def target_of(executor: Executor, make: Planner, robust: bool = False) -> Target:
    """A Plan relies on a fact if its steps would differ without it."""
    limits = executor.limits
    steps = make(limits).steps

    def steps_with(**facts: Any) -> tuple[Dispatch, ...] | None:
        changed = replace(limits, **facts)
        try:
            return steps if changed == limits else make(changed).steps
        except UnsupportedError:
            return None

    assumes_size = not any(step.subgroup_size for step in steps) and (
        steps_with(subgroup_size=1 if limits.subgroup_size > 1 else 2, subgroup_sizes=()) is None
    )
    return Target(
        executor.info.name,
        limits,
        probes=list(_fragment_probes(steps)) if steps_with(mma_order=False) != steps else (),
        subgroup_size=limits.subgroup_size if assumes_size else None,
        long_loops=steps_with(loop_passes=limits.loop_passes or _CAPPED_LOOP_PASSES) != steps,
        half_packing_to_nearest=steps_with(packs_to_nearest=False) != steps,
        robust=robust,
    )


def prepared(
    executor: Executor, make: Planner, constants: Mapping[str, Array], results: set[str]
) -> tuple[Plan, dict[str, Array]]:
    """The Plan with its preparation done, and the constants that it then needs. `results` are kept too."""
    plan = make(executor.limits)
    values = {**constants, **_packed(executor, make, constants)} if plan.preparation else constants
    used = reached(plan) | results
    slots = {
        name: replace(slot, role=Role.INPUT) if slot.role is Role.PREPARED else slot
        for name, slot in plan.slots.items()
        if name in used or (slot.role is Role.INPUT and name not in constants)
    }
    return Plan(plan.kernel, slots, plan.steps), {name: values[name] for name in used if name in values}


def _packed(executor: Executor, make: Planner, constants: Mapping[str, Array]) -> dict[str, Array]:
    # Without the shortcut of one driver, the preparation gives the same bytes on any device.
    plan = make(replace(executor.limits, packs_to_nearest=False))
    inputs = {name: constants[name] for name in plan.named(Role.INPUT) if name in constants}
    roles = dict.fromkeys(inputs, Role.INPUT) | dict.fromkeys(plan.named(Role.PREPARED), Role.OUTPUT)
    slots = {name: replace(slot, role=roles.get(name, Role.SCRATCH)) for name, slot in plan.slots.items()}
    packing = Plan(plan.kernel, slots, plan.preparation)
    if isinstance(executor, Simulator) and not any(map(_has_fragments, packing.steps)):
        with suppress(NoDeviceError, UnsupportedError), open_device() as gpu:  # which is far quicker
            check_fits(packing, gpu.limits)
            return gpu.execute(packing, inputs).outputs
    return executor.execute(packing, inputs).outputs


def reached(plan: Plan) -> set[str]:
    """The slots that a run needs."""
    names = {name for step in plan.steps for _, name in step.addresses} | set(plan.named(Role.OUTPUT))
    names |= {name for step in plan.steps for binding in step.bindings for name in binding.slots}
    waiting = list(names)
    while waiting:
        slot = plan.slots[waiting.pop()]
        more = {*(each.slot for each in slot.addresses), *filter(None, [slot.starts_as])} - names
        names |= more
        waiting += more
    return names


def _has_fragments(step: Dispatch) -> bool:
    return "cooperativeMatrix" in step.module.features


def _fragment_probes(steps: tuple[Dispatch, ...]) -> Iterator[Probe]:
    types = {
        "bfloat16" if "shaderBFloat16CooperativeMatrix" in step.module.features else "float16"
        for step in filter(_has_fragments, steps)
    }
    crc32 = zlib.crc32(mma_places().astype(np.float32).tobytes())
    for name in sorted(types):
        expects = f"the layout of NVIDIA's mma for {MMA_SIDE}x{MMA_SIDE} fragments of {name}"
        yield Probe(expects, *probe_plan(name, MMA_SIDE, MMA_SUBGROUP), crc32)
