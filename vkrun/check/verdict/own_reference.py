"""What the outputs of a shader with a Python reference are held to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vkrun.check.verdict.estimate import estimate
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.hooks import call_reference, trace_reference
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.intervals import Arithmetic, Expected
from vkrun.numerics.tracing import Stepwise, Untraceable, expect_formula, steps_taken

_MOST_STEPS = 30_000  # each takes some tens of microseconds
_WORK_OF_A_STEP = 64
_CALLS = 2  # of a traced reference, that take as long as an estimate
_MOST_ELEMENTS = 2**24  # of a tensor; each traced step holds 25 bytes for each


@dataclass(frozen=True)
class Derived:
    expected: dict[str, Expected]
    estimated: str = ""  # why the bound could not be derived
    work: int = 0  # the elements of a plain NumPy formula that would take as long


def expect_own(case: Case, sample: Sample, arithmetic: Arithmetic, estimated: str = "") -> Derived:
    """`estimated` is why an earlier trace failed, which spares another."""
    if case.shader is None or case.shader.reference is None:
        return Derived({})
    hook, params, steps = case.shader.reference, case.shader.params, 0
    outputs = {name: spec for name, spec in case.shader.outputs.items() if name not in case.expect}
    size = max((each.size for tensors in (sample.inputs, outputs) for each in tensors.values()), default=0)

    def formula(**traced: Any) -> dict[str, Any]:
        nonlocal steps
        results = _by_name(hook, outputs, trace_reference(hook, traced, params))
        steps = steps_taken()
        return {name: _shaped(hook, name, results[name], spec) for name, spec in outputs.items()}

    if size > _MOST_ELEMENTS:
        estimated = "its tensors are too large to trace"
    if not estimated:
        try:
            dtypes = {name: spec.dtype for name, spec in outputs.items()}
            expected = expect_formula(formula, sample.inputs, dtypes, arithmetic, _MOST_STEPS)
            return Derived(expected, work=steps * _WORK_OF_A_STEP)
        except Untraceable as reason:
            estimated, steps = str(reason), size * isinstance(reason, Stepwise)
        except (ShaderError, MemoryError):  # a reference that is at fault raises again, on plain arrays
            estimated = "it needs plain NumPy arrays"
    expected = estimate(case, partial(_answers, hook, params, outputs), sample, arithmetic)
    return Derived(expected, estimated, max(size * _CALLS, steps * _WORK_OF_A_STEP))


def _answers(
    hook: Hook, params: Mapping[str, float], outputs: Mapping[str, Spec], inputs: Mapping[str, Array]
) -> dict[str, Array]:
    results, answers = _by_name(hook, outputs, call_reference(hook, inputs, params)), {}
    for name, spec in outputs.items():
        array, is_complex = _shaped(hook, name, results[name], spec), type_of(spec.dtype).is_complex
        if type_of(array).is_complex and not is_complex:
            raise ShaderError(f"{hook} gave complex numbers for {name}, which is {spec.dtype}")
        answers[name] = array.astype(np.complex128) if is_complex else array
    return answers


def _by_name(hook: Hook, outputs: Mapping[str, Spec], result: Any) -> Mapping[str, Any]:
    if not isinstance(result, Mapping):
        if len(outputs) != 1:
            raise ShaderError(f"{hook} must give a dict of arrays, with the keys {', '.join(outputs)}")
        return dict.fromkeys(outputs, result)
    for name in outputs:
        if name not in result:
            raise ShaderError(
                f"{hook} gave no {name!r} (it gave: {', '.join(map(str, result)) or 'nothing'})"
            )
    return result


def _shaped(hook: Hook, name: str, array: Any, spec: Spec) -> Any:
    if [size for size in array.shape if size != 1] != [size for size in spec.shape if size != 1]:
        raise ShaderError(f"{hook} gave {name} the shape {list(array.shape)}, not {list(spec.shape)}")
    return array.reshape(spec.shape)
