"""What the outputs of a shader with a Python reference are held to."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from vkrun.check.verdict.estimate import estimate
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.hooks import call_reference, trace_reference
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.intervals import Arithmetic, Expected
from vkrun.numerics.tracing import Untraceable, expect_formula

_MOST_STEPS = 30_000  # each takes some tens of microseconds
_MOST_ELEMENTS = 2**24  # of a tensor; each traced step holds 25 bytes for each


@dataclass(frozen=True)
class Derived:
    expected: dict[str, Expected]
    estimated: str = ""  # why the bound could not be derived


def expect_own(
    case: Case, inputs: Mapping[str, Array], arithmetic: Arithmetic, estimated: str = ""
) -> Derived:
    """`estimated` is why an earlier trace failed, which spares another."""
    if case.shader is None or case.shader.reference is None:
        return Derived({})
    hook, params = case.shader.reference, case.shader.params
    outputs = {name: spec for name, spec in case.shader.outputs.items() if name not in case.expect}
    if any(each.size > _MOST_ELEMENTS for tensors in (inputs, outputs) for each in tensors.values()):
        estimated = "its tensors are too large to trace"
    if not estimated:
        try:
            return Derived(_traced(hook, params, outputs, inputs, arithmetic))
        except Untraceable as reason:
            estimated = str(reason)
        except (ShaderError, MemoryError):  # a reference that is at fault raises again, on plain arrays
            estimated = "it needs plain NumPy arrays"
    return Derived(estimate(case, partial(_answers, hook, params, outputs), inputs, arithmetic), estimated)


def _traced(
    hook: Hook,
    params: Mapping[str, float],
    outputs: Mapping[str, Spec],
    inputs: Mapping[str, Array],
    arithmetic: Arithmetic,
) -> dict[str, Expected]:
    def formula(**traced: Any) -> dict[str, Any]:
        results = _by_name(hook, outputs, trace_reference(hook, traced, params))
        return {name: _shaped(hook, name, results[name], spec) for name, spec in outputs.items()}

    dtypes = {name: spec.dtype for name, spec in outputs.items()}
    return expect_formula(formula, inputs, dtypes, arithmetic, _MOST_STEPS)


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
