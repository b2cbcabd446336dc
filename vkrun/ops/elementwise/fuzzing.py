"""Random elementwise problems, and random programs."""

from collections.abc import Mapping
from typing import Any

from vkrun.ir.dtypes import type_of
from vkrun.numerics.chooser import Chooser, Document
from vkrun.ops.axes_fuzzing import AxesFuzzing, draw_shape, draw_stretched
from vkrun.ops.elementwise.problem import INPUTS, SIGNATURES, Elementwise
from vkrun.ops.elementwise.steps import ALL, STEPS


class ElementwiseFuzzing(AxesFuzzing[Elementwise]):
    def draw(self, op: str, dtype: str, chooser: Chooser) -> tuple[Document, Document]:
        shape, signature = draw_shape(chooser), SIGNATURES[op]
        if op == "elementwise":
            others = INPUTS[1 : chooser.pick(range(1, len(INPUTS) + 1))]
            types = {"a": dtype} | {name: chooser.rarely(dtype, ALL) for name in others}
            inputs = {name: {"shape": draw_stretched(chooser, shape), "dtype": types[name]} for name in types}
            return inputs, {"program": _draw_program(chooser, types)}
        if op == "where":
            return {name: {"shape": draw_stretched(chooser, shape)} for name in signature.inputs}, {}
        if op == "cast":
            return {"x": {"shape": shape}}, {"to": chooser.pick(ALL)}
        numbers = (None, 0.25, 1, 1.5, -2) if type_of(dtype).is_float else (None, 1, 3)
        return {"x": {"shape": shape}}, {name: chooser.pick(numbers) for name in signature.attributes}

    def takes_extremes(self, attrs: Mapping[str, Any]) -> bool:
        return "program" not in attrs


def _draw_program(chooser: Chooser, types: Mapping[str, str]) -> object:
    """A chain from `a`, which the other inputs and numbers join. Each link takes at most four steps."""

    def operand(dtype: str) -> object:
        name = chooser.pick([*types, None])
        if name is None:
            return chooser.pick([True] if dtype == "bool" else [2, 0, 3])
        return name if types[name] == dtype else ["cast", name, dtype]

    program: object = "a"
    dtype = types["a"]
    for _ in range(chooser.pick([1, 2, 3, 4])):
        takers = [name for name, step in STEPS.items() if dtype in step.types]
        name = chooser.pick(chooser.pick([[name for name in takers if STEPS[name].operands > 1], takers]))
        if name == "cast":
            dtype = chooser.pick(ALL)
            program = [name, program, dtype]
        elif name == "where":
            program = [name, operand("bool"), program, operand(dtype)]
        else:
            program = [name, program, *(operand(dtype) for _ in range(STEPS[name].operands - 1))]
            dtype = "bool" if STEPS[name].gives_bool else dtype
    return program
