"""The built-in inputs of a compute shader, by their numbers in SPIR-V."""

from collections.abc import Callable

import numpy as np

from vkrun.backends.sim.lanes import Batch, coordinates
from vkrun.backends.sim.values import Value
from vkrun.ir.plan import Array, Grid


def _point(numbers: Array, sizes: Grid) -> tuple[Value, ...]:
    """An axis of one is the same for all lanes, which spares arithmetic on arrays."""
    return tuple(
        0 if size == 1 else axis for axis, size in zip(coordinates(numbers, sizes), sizes, strict=True)
    )


def _workgroup(batch: Batch) -> tuple[Value, ...]:
    return _point(batch.workgroups[batch.workgroup_of], batch.grid)


def _local(batch: Batch) -> tuple[Value, ...]:
    return _point(batch.local_index % batch.invocations, batch.local_size)


def _global(batch: Batch) -> Value:
    return tuple(
        w * size + at for w, size, at in zip(_workgroup(batch), batch.local_size, _local(batch), strict=True)
    )


def _subgroup_mask(comparison: np.ufunc) -> Callable[[Batch], Value]:
    def mask(batch: Batch) -> Value:
        size, numbers = batch.subgroup_size, np.arange(128)
        bits = comparison(numbers, np.arange(size)[:, None]) & (numbers < size)
        return tuple(np.packbits(bits, axis=1, bitorder="little").view(np.uint32)[batch.lanes % size].T)

    return mask


BUILT_INS: dict[int, Callable[[Batch], Value]] = {
    24: lambda batch: batch.grid,
    26: _workgroup,
    27: _local,
    28: _global,
    29: lambda batch: batch.local_index,
    36: lambda batch: batch.subgroup_size,
    38: lambda batch: batch.stride // batch.subgroup_size,
    40: lambda batch: batch.local_index // batch.subgroup_size,
    41: lambda batch: batch.lanes % batch.subgroup_size,
    4416: _subgroup_mask(np.equal),
    4417: _subgroup_mask(np.greater_equal),
    4418: _subgroup_mask(np.greater),
    4419: _subgroup_mask(np.less_equal),
    4420: _subgroup_mask(np.less),
    4438: lambda batch: 0,  # the index of the device
}
