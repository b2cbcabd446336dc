"""What the expressions of one step can see."""

from collections.abc import Iterable, Mapping
from typing import Any

from vkrun.ir.errors import ProblemError, ShaderError, UnsupportedError
from vkrun.ir.expressions import evaluate, evaluate_number, names_in
from vkrun.ir.plan import Spec
from vkrun.ops.shader.step import Step
from vkrun.spirv.reflect import Reflection

_SUBGROUP_SIZE = "SUBGROUP_SIZE"


class Scope:
    """The case's sizes, parameters and tensors, and under them the step's own constants and defines.

    Making one raises UnsupportedError if the problem is outside what the step `requires`.
    """

    def __init__(
        self, step: Step, reflection: Reflection, numbers: Mapping[str, float], tensors: Mapping[str, Spec]
    ) -> None:
        self.numbers, self.tensors = numbers, tensors
        self._problem: dict[str, object] = {**tensors, **numbers}
        self._own: dict[str, object] = {_SUBGROUP_SIZE: step.subgroup_size or step.device_subgroup_size}
        self._own |= {
            name: int(text)
            for name, text in step.source.defines.items()
            if text.isdecimal() and len(text) < 20
        }
        # These first, since a constant's expression may count on them.
        self._require(text for text in step.requires if names_in(text) <= self._problem.keys())

        self.constants: dict[str, Any] = {}  # as `Reflection.pack_constants` takes them
        for name, constant in reflection.constants.items():
            if name != _SUBGROUP_SIZE or name not in step.constants:  # as in {SUBGROUP_SIZE: SUBGROUP_SIZE}
                self._own[name] = constant.default
            if name in numbers:
                self.constants[name] = numbers[name]
        for key, written in step.constants.items():
            constant = reflection.constant(key)
            for name in constant.names:
                self.constants.pop(name, None)
            value = self.evaluate(written, f"the constant {key}", not constant.type.is_float)
            self.constants[key] = value
            self._own |= dict.fromkeys(constant.names, value)
        self._require(step.requires)

    def evaluate(self, value: Any, subject: str, whole: bool = True) -> Any:
        if not isinstance(value, str):
            return value
        try:
            return (evaluate if whole else evaluate_number)(value, self._own | self._problem)
        except ProblemError as error:
            raise ShaderError(f"{subject}: {error}") from None

    def _require(self, conditions: Iterable[str]) -> None:
        for text in conditions:
            if not self.evaluate(text, "requires"):
                names = self._own | self._problem
                facts = [
                    f"{n} is {names[n]}"
                    for n in sorted(names_in(text))
                    if isinstance(names.get(n), int | float)
                ]
                raise UnsupportedError(
                    f"the shader requires {text}" + (f", but {' and '.join(facts)}" if facts else "")
                )
