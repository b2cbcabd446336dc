"""What a Python reference gives, by output and in the outputs' shapes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.hooks import call_reference, trace_reference
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.jitter import Probe


class Reference:
    """Of a case that has one. It answers for the outputs that `expect` does not state."""

    def __init__(self, case: Case) -> None:
        assert case.shader and case.shader.reference
        self._hook, self._params = case.shader.reference, case.shader.params
        self.outputs = {name: spec for name, spec in case.shader.outputs.items() if name not in case.expect}

    def plain(self, inputs: Mapping[str, Array], probe: Probe | None = None) -> dict[str, Array]:
        answers = self._by_name(call_reference(self._hook, inputs, self._params, probe))
        for name, spec in self.outputs.items():
            if type_of(spec.dtype).is_complex:
                answers[name] = answers[name].astype(np.complex128)
            elif type_of(answers[name]).is_complex:
                raise ShaderError(f"{self._hook} gave complex numbers for {name}, which is {spec.dtype}")
        return answers

    def traced(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return self._by_name(trace_reference(self._hook, inputs, self._params))

    def _by_name(self, result: Any) -> dict[str, Any]:
        hook, outputs = self._hook, self.outputs
        if not isinstance(result, Mapping):
            arrays = result if isinstance(result, tuple) else (result,)
            if len(outputs) == 1 < len(arrays) and len({each.shape for each in arrays}) == 1:
                arrays = (np.stack(arrays),)
            if len(arrays) != len(outputs):
                raise ShaderError(f"{hook} must give a dict of arrays, with the keys {', '.join(outputs)}")
            result = dict(zip(outputs, arrays, strict=True))
        for name in outputs:
            if name not in result:
                gave = ", ".join(map(str, result)) or "nothing"
                raise ShaderError(f"{hook} gave no {name!r} (it gave: {gave})")
        return {name: _shaped(hook, name, result[name], spec) for name, spec in outputs.items()}


def _shaped(hook: Hook, name: str, array: Any, spec: Spec) -> Any:
    if [size for size in array.shape if size != 1] != [size for size in spec.shape if size != 1]:
        raise ShaderError(f"{hook} gave {name} the shape {list(array.shape)}, not {list(spec.shape)}")
    return array.reshape(spec.shape)
