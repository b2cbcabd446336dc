"""Finding out, by a small dispatch, which invocation holds which element of a fragment."""

import numpy as np

from vkrun.ir.errors import ShaderError
from vkrun.ir.executor import Executor
from vkrun.ir.plan import Array, Binding, Dispatch, MatrixShape, Plan, Role, Slot, Spec
from vkrun.spirv import library

MMA_SIDE, MMA_SUBGROUP = 16, 32


def has_mma_order(executor: Executor) -> bool:
    """Whether the device has 16x16x16 fragments, and those of every 16-bit float lie as in NVIDIA's mma."""
    limits = executor.limits
    types = [
        name
        for name in ("float16", "bfloat16")
        if MatrixShape(MMA_SIDE, MMA_SIDE, MMA_SIDE, name, "float32") in limits.matrix_shapes
    ]
    if not types or MMA_SUBGROUP not in limits.subgroup_sizes:
        return False
    try:
        return all(
            library.load(f"probe_fragments.{name}").module.features <= limits.features
            and np.array_equal(find_places(executor, name, MMA_SIDE, MMA_SUBGROUP), mma_places())
            for name in types
        )
    except ShaderError:  # a driver that refuses the probe still runs the other kernels
        return False


def find_places(executor: Executor, operand_type: str, side: int, subgroup: int) -> Array:
    """The row-major offset of each element, as [A, B, accumulator][invocation][element]."""
    return executor.execute(*probe_plan(operand_type, side, subgroup)).outputs["places"]


def probe_plan(operand_type: str, side: int, subgroup: int) -> tuple[Plan, dict[str, Array]]:
    """With its inputs."""
    reflection = library.load(f"probe_fragments.{operand_type}")
    offsets = np.arange(side * side, dtype=np.float32)
    inputs = {"operands": offsets.astype(operand_type), "sums": offsets}
    slots = {name: Slot(Role.INPUT, Spec.of(array)) for name, array in inputs.items()}
    slots["places"] = Slot(Role.OUTPUT, Spec((3, subgroup, offsets.size // subgroup), "float32"))
    dispatch = Dispatch(
        reflection.module,
        groups=(1, 1, 1),
        local_size=(subgroup, 1, 1),
        constants=reflection.pack_constants({"SIDE": side, "SUBGROUP": subgroup}),
        bindings=tuple(Binding(0, number, name) for number, name in enumerate(slots)),
        subgroup_size=subgroup,
    )
    return Plan("probe", slots, (dispatch,)), inputs


def mma_places() -> Array:
    """A fragment is four blocks of 8x8. Of each, an invocation holds two neighbours along the sum."""
    lane, element = np.indices((MMA_SUBGROUP, MMA_SIDE**2 // MMA_SUBGROUP))
    across, along = lane // 4, lane % 4 * 2 + element % 2
    inner_block, outer_block = element // 2 % 2 * 8, element // 4 * 8
    a = (across + outer_block) * MMA_SIDE + along + inner_block
    b = (along + inner_block) * MMA_SIDE + across + outer_block
    return np.stack([a, b, a])
