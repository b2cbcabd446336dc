"""The reference of an elementwise program: each step's formula in turn."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Expected, Rules, in_blocks
from vkrun.numerics.tracing import with_error
from vkrun.ops.elementwise.problem import FIRST_RESULT, INPUTS, Elementwise, Instruction
from vkrun.ops.elementwise.steps import STEPS
from vkrun.ops.formulas import expect_of

_GATED = ("gelu", "gelu_tanh", "silu", "hardswish", "mish")


def expect_elementwise(problem: Elementwise, inputs: Mapping[str, Array], rules: Rules) -> Expected:
    exact = not any(map(_rounds, problem.instructions))
    dtype, formula = problem.outputs["y"].dtype, partial(_evaluate, problem, rules)

    def of_block(*blocks: Array) -> Expected:
        expected = expect_of(formula, dict(zip(problem.places, blocks, strict=True)), dtype, rules, exact)
        if problem.op in _GATED:  # at minus infinity, the limit is as right as the formula's NaN
            ends = (np.where(blocks[0] == -np.inf, np.zeros_like(end), end) for end in expected.arrays[1:3])
            expected = expected.including(*ends)
        return expected.map(
            lambda each: np.broadcast_to(each, blocks[0].shape)
        )  # numbers alone give one value

    return in_blocks(of_block, *(inputs[name] for name in problem.places))


def _rounds(instruction: Instruction) -> bool:
    return type_of(instruction.result_type).is_float and STEPS[instruction.step].ulps != 0


def _evaluate(problem: Elementwise, rules: Rules, **inputs: Any) -> Any:
    registers = dict(enumerate(inputs[name] for name in problem.places))
    for place, (value, dtype) in enumerate(problem.numbers, len(INPUTS)):
        registers[place] = np.array([value], np.float64 if type_of(dtype).is_float else dtype)
    for place, instruction in enumerate(problem.instructions, FIRST_RESULT):
        step, operands = STEPS[instruction.step], [registers[each] for each in instruction.operands]
        if step.ulps and instruction.operands[0] < len(INPUTS) and not rules.vulkan:
            result = with_error(step.formula, operands[0], step.ulps)
        else:
            result = _apply(instruction, *operands)
        # A register overflows as float32 does.
        registers[place] = (
            result.astype(np.float32).astype(np.float64)
            if _rounds(instruction) and not rules.vulkan
            else result
        )
    return result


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
