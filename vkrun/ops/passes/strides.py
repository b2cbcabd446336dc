"""Reshapes and transposes of a transposed tensor, worked out on its strides to be one copy at most."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from vkrun.ops.axes import RANK_LIMIT
from vkrun.ops.passes.values import Value, transpose, view


class _Run(NamedTuple):
    size: int
    stride: int  # in the tensor that was transposed


def copies(value: Value) -> bool:
    """Whether it is a transpose that moves an axis longer than 1."""
    if value.op != "transpose":
        return False
    long = [axis for axis in value.attrs["axes"] if value.x.shape[axis] != 1]
    return long != sorted(long)


def reshaped(value: Value, shape: Sequence[int]) -> Value:
    """A view. Where that is again a transpose of the same memory, the transpose comes last."""
    plain = view(value, shape)
    if (axes := _runs_by_axis(plain)) is None or any(len(runs) > 1 for runs in axes):
        return plain
    return _transpose_of(plain.x.x, [runs[0] if runs else _Run(1, 0) for runs in axes])


def reordered(value: Value, axes: Sequence[int]) -> Value:
    """A transpose, which takes in an earlier one even across a view."""
    plain = transpose(value, axes)
    if not copies(plain) or (by_axis := _runs_by_axis(plain.x)) is None:
        return plain
    runs = _joined(run for axis in plain.attrs["axes"] for run in by_axis[axis])
    return reshaped(_transpose_of(plain.x.x.x, runs), plain.shape) if len(runs) <= RANK_LIMIT else plain


def _runs_by_axis(value: Value) -> list[list[_Run]] | None:
    """Of a view of a transpose. None for any other Value, or if an axis ends amid a row of a run."""
    if value.op != "view" or value.x.op != "transpose" or not value.spec.size:
        return None
    dense = value.x.x.spec
    left = _joined(_Run(dense.shape[axis], dense.strides[axis]) for axis in value.x.attrs["axes"])
    axes: list[list[_Run]] = []
    for wanted in value.shape:
        axes.append([])
        while wanted > 1:
            size, stride = left.pop(0)
            if max(size, wanted) % (taken := min(size, wanted)):
                return None
            axes[-1].append(_Run(taken, stride * size // taken))
            left[:0] = [_Run(size // taken, stride)] * (size > taken)
            wanted //= taken
    return axes


def _joined(runs: Iterable[_Run]) -> list[_Run]:
    joined: list[_Run] = []
    for run in runs:
        if joined and joined[-1].stride == run.size * run.stride:
            joined[-1] = _Run(joined[-1].size * run.size, run.stride)
        elif run.size > 1:
            joined.append(run)
    return joined


def _transpose_of(dense: Value, runs: Sequence[_Run]) -> Value:
    """With one axis for each run. Those of size 1 stay where they are."""
    long = iter(sorted((a for a, run in enumerate(runs) if run.size > 1), key=lambda a: -runs[a].stride))
    order = [next(long) if run.size > 1 else axis for axis, run in enumerate(runs)]
    return transpose(view(dense, [runs[axis].size for axis in order]), np.argsort(order).tolist())
