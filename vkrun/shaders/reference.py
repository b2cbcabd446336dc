"""What the outputs of a shader with a Python reference are held to."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from vkrun.cases.case import Case
from vkrun.core.dtypes import type_of
from vkrun.core.errors import ShaderError
from vkrun.core.plan import Array, Spec
from vkrun.numerics.intervals import Expected, as_parts
from vkrun.numerics.tolerance import DEFAULT_TOLERANCE, around
from vkrun.shaders.hooks import call_reference
from vkrun.shaders.setup import Hook

_NUDGE = 2.0**-7  # relative; well above the rounding of a float16 input
_NUDGES = 3


def expect_own(case: Case, inputs: Mapping[str, Array]) -> dict[str, Expected]:
    if case.shader is None or case.shader.reference is None:
        return {}
    hook = case.shader.reference
    outputs = {name: spec for name, spec in case.shader.outputs.items() if name not in case.expect}
    wanted = _answers(hook, inputs, outputs)
    expected = {name: around(wanted[name], spec.dtype) for name, spec in outputs.items()}
    floats = {name: spec for name, spec in outputs.items() if type_of(spec.dtype).is_inexact}
    if floats and not case.tolerance:
        for name, scale in _term_sizes(hook, inputs, floats, wanted).items():
            working = type_of(floats[name].dtype).part.summed_in
            expected[name] = expected[name].widened(DEFAULT_TOLERANCE[working.name] * scale)
    return expected


def _term_sizes(
    hook: Hook, inputs: Mapping[str, Array], outputs: Mapping[str, Spec], wanted: Mapping[str, Array]
) -> dict[str, Array]:
    """The size of the terms behind each output, told by how far it moves when the inputs are nudged.

    A sum that cancels is small, but errs in proportion to its terms.
    """
    rng = np.random.default_rng(0)

    def nudged(array: Array) -> Array:
        if not type_of(array).is_inexact:
            return array
        return np.asarray(array * (1 + _NUDGE * rng.standard_normal(array.shape, np.float32)), array.dtype)

    sizes = {name: np.zeros(()) for name in outputs}
    with suppress(ShaderError):  # a reference may insist on the inputs as they were
        for _ in range(_NUDGES):
            for name, moved in _answers(hook, {n: nudged(a) for n, a in inputs.items()}, outputs).items():
                shift = np.abs(as_parts(moved).astype(np.float64) - as_parts(wanted[name])) / _NUDGE
                sizes[name] = np.maximum(sizes[name], np.nan_to_num(shift, posinf=0))
    return sizes


def _answers(hook: Hook, inputs: Mapping[str, Array], outputs: Mapping[str, Spec]) -> dict[str, Array]:
    result = call_reference(hook, inputs)
    if not isinstance(result, Mapping):
        if len(outputs) != 1:
            raise ShaderError(f"{hook} must give a dict of arrays, with the keys {', '.join(outputs)}")
        result = dict.fromkeys(outputs, result)
    answers = {}
    for name, spec in outputs.items():
        if name not in result:
            raise ShaderError(
                f"{hook} gave no {name!r} (it gave: {', '.join(map(str, result)) or 'nothing'})"
            )
        array, is_complex = result[name], type_of(spec.dtype).is_complex
        if array.squeeze().shape != tuple(size for size in spec.shape if size != 1):
            raise ShaderError(f"{hook} gave {name} the shape {list(array.shape)}, not {list(spec.shape)}")
        if type_of(array).is_complex and not is_complex:
            raise ShaderError(f"{hook} gave complex numbers for {name}, which is {spec.dtype}")
        answers[name] = (array.astype(np.complex128) if is_complex else array).reshape(spec.shape)
    return answers
