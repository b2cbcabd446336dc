"""What the outputs of a shader with a Python reference are held to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from vkrun.check.verdict.answers import Reference
from vkrun.check.verdict.estimate import estimate
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.numerics.intervals import Arithmetic, Expected
from vkrun.numerics.tolerance import DEFAULT_TOLERANCE, typical_size
from vkrun.numerics.tracing import Stepwise, Untraceable, as_weight, expect_formula, longest_sum, steps_taken

_MOST_STEPS = 30_000  # each takes some tens of microseconds
_RECURRENCE = 40  # steps, from which on a formula may feed its results back
_WORK_OF_A_STEP = 64
_LARGE = 16  # times the usual size, which is more than the leeway of a step covers
_CALLS = 2  # of a traced reference, that take as long as an estimate
_MOST_ELEMENTS = 2**24  # of a tensor; each traced step holds 25 bytes for each


@dataclass(frozen=True)
class Derived:
    expected: dict[str, Expected]
    estimated: str = ""  # why the bound could not be derived
    work: int = 0  # the elements of a plain NumPy formula that would take as long
    longest_sum: int = 0  # the terms of one, if the reference was traced


def expect_own(case: Case, sample: Sample, arithmetic: Arithmetic, estimated: str = "") -> Derived:
    """`estimated` is why an earlier trace failed, which spares another."""
    if case.shader is None or case.shader.reference is None:
        return Derived({})
    reference, steps, terms = Reference(case), 0, 0
    outputs = reference.outputs
    size = max((each.size for tensors in (sample.inputs, outputs) for each in tensors.values()), default=0)

    def formula(**traced: Any) -> dict[str, Any]:
        nonlocal steps, terms
        results = reference.traced(traced | {name: as_weight(traced[name]) for name in _weights(sample)})
        steps, terms = steps_taken(), longest_sum()
        return results

    if size > _MOST_ELEMENTS:
        estimated = "its tensors are too large to trace"
    if not estimated:
        try:
            dtypes = {name: spec.dtype for name, spec in outputs.items()}
            expected = expect_formula(formula, sample.inputs, dtypes, arithmetic, _MOST_STEPS)
            if sample.varied or steps < _RECURRENCE or not _have_run_away(expected.values(), arithmetic):
                return Derived(expected, work=steps * _WORK_OF_A_STEP, longest_sum=terms)
            estimated, steps = "it is a recurrence, in which intervals grow far faster than errors", 0
        except Untraceable as reason:
            estimated, steps = str(reason), size * isinstance(reason, Stepwise)
        except (ShaderError, MemoryError):  # a reference that is at fault raises again, on plain arrays
            estimated = "it hands an array to code outside NumPy, such as PyTorch's"
    expected = estimate(case, reference, sample, arithmetic)
    return Derived(expected, estimated, max(size * _CALLS, steps * _WORK_OF_A_STEP))


def _weights(sample: Sample) -> list[str]:
    """The inputs that stay as they were while a regime makes another large."""
    floats = (sample.inputs[name] for name in sample.varied if type_of(sample.inputs[name]).is_float)
    has_large = any(np.abs(each).max(initial=0) > _LARGE for each in floats)
    return [name for name in sample.inputs if has_large and name not in sample.varied]


def _have_run_away(intervals: Iterable[Expected], arithmetic: Arithmetic) -> bool:
    """Intervals forget that errors cancel, so they can grow without end where a recurrence is stable."""
    wide = max(0.01, 20 * DEFAULT_TOLERANCE[arithmetic.working])
    for each in intervals:
        if type_of(each.want).is_float and each.want.size:
            radius = (each.high.astype(np.float64) - each.low) / 2
            if np.mean(radius > wide * (np.abs(each.want) + typical_size(each.want))) > 0.1:
                return True
    return False
