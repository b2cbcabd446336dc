"""The reference of an elementwise program: each step's formula in turn."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules, in_blocks, stored, ulp
from vkrun.ops.elementwise.problem import FIRST_RESULT, INPUTS, Elementwise, Instruction
from vkrun.ops.elementwise.steps import STEPS


def expect_elementwise(problem: Elementwise, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    return in_blocks(partial(_expect, problem, rules), *(inputs[name] for name in problem.places))


def _expect(problem: Elementwise, rules: Rules, *inputs: Array) -> Expected:
    dtype = problem.outputs["y"].dtype
    want = evaluate(problem, *(x.astype(np.float64) if type_of(x).is_float else x for x in inputs))
    want = np.broadcast_to(want, inputs[0].shape)
    if not type_of(dtype).is_float:
        return Expected.exactly(want.astype(dtype))
    result = replace(Expected.exactly(want), nan=np.isneginf(inputs[0]))
    return stored(result.widened(8 * ulp(want, "float32")), dtype, rules)


def evaluate(problem: Elementwise, *inputs: Any) -> Any:
    registers: dict[int, Any] = dict(enumerate(inputs))
    for place, (value, dtype) in enumerate(problem.numbers, len(INPUTS)):
        registers[place] = np.array([value], np.float64 if type_of(dtype).is_float else dtype)
    for place, instruction in enumerate(problem.instructions, FIRST_RESULT):
        registers[place] = _apply(instruction, *(registers[each] for each in instruction.operands))
    return registers[place]


def _apply(instruction: Instruction, *operands: Any) -> Any:
    source, target = type_of(instruction.operand_type), type_of(instruction.result_type)
    if instruction.step == "div" and source.is_integer:  # toward zero
        a, b = operands
        return a // b + ((a % b != 0) & ((a < 0) != (b < 0)))
    if instruction.step != "cast":
        return STEPS[instruction.step].formula(*operands)
    (x,) = operands
    if target.is_float:
        return x.astype(np.float32).astype(target.name).astype(np.float64)
    if source.is_float and target.is_integer:
        size = np.where(np.abs(x) < 2.0**64, np.abs(x), 0).astype(np.uint64)
        return np.where(x < 0, -size, size).astype(target.name)
    return x.astype(target.name)
