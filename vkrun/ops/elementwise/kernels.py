"""The kernels of elementwise programs: glsl/elementwise."""

import struct
from itertools import groupby
from math import prod

from vkrun.compiler.builder import Builder, Numbers
from vkrun.compiler.kernel import Kernel, combinations
from vkrun.ir.dtypes import Category, type_of
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ops.axes import RANK_LIMIT, broadcast_strides
from vkrun.ops.elementwise.problem import INPUTS, MOST_NUMBERS, MOST_STEPS, Elementwise, Instruction
from vkrun.spirv import library

_CATEGORIES = (Category.UNSIGNED, Category.SIGNED, Category.FLOAT, Category.BOOL)
_GATES = ("sigmoid", "silu", "gelu", "gelu_tanh")
_PROGRAM = ("INPUTS", "TYPES", "STEPS", *(f"STEP_{number}" for number in range(MOST_STEPS)))


def _type_code(dtype: str) -> int:
    """See types.glsl."""
    row = type_of(dtype)
    category = 3 if dtype == "bfloat16" else _CATEGORIES.index(row.category)
    return category * 4 + row.itemsize.bit_length() - 1


def _code(step: str) -> int:
    return library.code("elementwise_naive.32", step)


def _word(instruction: Instruction) -> int:
    """See steps.glsl. An operand that the step lacks repeats its first, so that no register is read unset."""
    operands = (*instruction.operands, *instruction.operands[:1] * 2)[:3]
    word = _code(instruction.step)
    word |= sum(register << 7 + 5 * place for place, register in enumerate(operands))
    return word | _type_code(instruction.operand_type) << 22 | _type_code(instruction.result_type) << 26


def _register(value: float, dtype: str) -> tuple[int, ...]:
    bits = struct.pack("<fI", value, 0) if type_of(dtype).is_float else struct.pack("<Q", int(value) % 2**64)
    return struct.unpack("<2I", bits)


def _broadcasting(problem: Elementwise) -> dict[str, int]:
    """The axes, the innermost first. Neighbours along which the same inputs vary are one axis."""
    shape = problem.outputs["y"].shape
    strides = [broadcast_strides(problem.inputs[name].shape, len(shape)) for name in problem.places]
    varying = [
        (size, sum(bool(each[axis]) << 8 * place for place, each in enumerate(strides)))
        for axis, size in enumerate(shape)
        if size > 1
    ]
    axes = [
        (prod(size for size, _ in run), mask) for mask, run in groupby(varying[::-1], lambda axis: axis[1])
    ]
    masks = sum(mask << number for number, (_, mask) in enumerate(axes))
    sizes = {f"AXIS_{number}": axes[number][0] if number < len(axes) else 1 for number in range(RANK_LIMIT)}
    return sizes | {"RANK": max(len(axes), 1), "ABC_AXES": masks % 2**24, "DEF_AXES": masks >> 24}


def _itemsizes(problem: Elementwise) -> list[int]:
    return [spec.itemsize for spec in (*problem.inputs.values(), problem.outputs["y"])]


def _narrowest_bits(problem: Elementwise) -> int:
    return 8 * min(*_itemsizes(problem), 4)


def _ends_in_float16_gate(problem: Elementwise) -> bool:
    """No later step may magnify what the cheaper activations lose."""
    *others, last = (instruction.step in _GATES for instruction in problem.instructions)
    return (
        last
        and not any(others)
        and problem.outputs["y"].dtype == "float16"
        and _narrowest_bits(problem) == 16
    )


def _dispatch(
    builder: Builder, problem: Elementwise, module: str, constants: Numbers, fixed: tuple[str, ...]
) -> None:
    y = problem.outputs["y"]
    types = {place: problem.inputs[name].dtype for place, name in enumerate(problem.places)} | {
        len(INPUTS): y.dtype
    }
    words = [_word(instruction) for instruction in problem.instructions]
    sizes = {
        **_broadcasting(problem),
        "COUNT": y.size,
        "INPUTS": len(problem.inputs),
        "TYPES": sum(_type_code(dtype) << 4 * place for place, dtype in types.items()),
        "STEPS": len(words),
        **{f"STEP_{number}": word for number, word in enumerate(words + [0] * (MOST_STEPS - len(words)))},
    }
    numbers = [_register(*number) for number in problem.numbers]
    arguments = {
        **dict(zip(INPUTS, problem.places, strict=False)),
        "y": "y",
        "numbers": numbers + [(0, 0)] * (MOST_NUMBERS - len(numbers)),
    }
    builder.dispatch(
        module, ceil_div(y.size, constants.get("LANES", 1)), sizes, arguments, constants, fixed=fixed
    )


def _build_naive(builder: Builder, problem: Elementwise, _: Numbers) -> None:
    _dispatch(builder, problem, f"elementwise_naive.{_narrowest_bits(problem)}", {}, fixed=())


def _build_vector(builder: Builder, problem: Elementwise, schedule: Numbers) -> None:
    used = sum({1 << _code(instruction.step) for instruction in problem.instructions})
    constants = {f"USED_{word}": used >> 32 * word & 2**32 - 1 for word in range(3)}
    constants["LANES"] = 16 // max(_itemsizes(problem))
    variant = "float16" if _ends_in_float16_gate(problem) else _narrowest_bits(problem)
    _dispatch(builder, problem, f"elementwise_vector.{variant}", {**schedule, **constants}, _PROGRAM)


def _choose(_: Elementwise, limits: Limits) -> Numbers:
    return {"THREADS": min(256, limits.invocations, limits.local_size[0])}


KERNELS = (
    Kernel("vector", _build_vector, _choose, lambda *_: combinations(THREADS=(128, 256, 512, 1024))),
    Kernel("naive", _build_naive),
)
