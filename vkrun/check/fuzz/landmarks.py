"""The sizes that a shader has built in. Its faults tend to begin where a problem outgrows one."""

from functools import lru_cache

from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import setup_of
from vkrun.spirv.binary import Op, instructions, to_words
from vkrun.spirv.cache import load_shader

_LEAST, _MOST = 6, 2**14
_LOCAL_SIZE = 17  # the execution mode


def landmarks(case: Case) -> tuple[int, ...]:
    """Its arrays' lengths, its workgroup's size, its constants, and what an array holds per invocation."""
    sizes: set[int] = set()
    for step in setup_of(case).steps:
        given = {value for value in step.constants.values() if type(value) is int}
        lengths, widths, constants = _built_in(load_shader(step.source).module.code)
        shares = {
            length // width
            for length in lengths
            for width in {*widths, *given, *constants}
            if width > 0 and length % width == 0
        }
        sizes |= {*given, *lengths, *widths, *constants, *shares}
    return tuple(sorted(size for size in sizes if _LEAST <= size <= _MOST))


@lru_cache(64)
def _built_in(code: bytes) -> tuple[set[int], set[int], set[int]]:
    integer_types, integers, lengths, widths = set(), {}, set(), set()
    for opcode, operands in instructions(to_words(code)):
        if opcode == Op.TYPE_INT:
            integer_types.add(operands[0])
        elif opcode in (Op.CONSTANT, Op.SPEC_CONSTANT) and operands[0] in integer_types:
            integers[operands[1]] = operands[2]
        elif opcode == Op.TYPE_ARRAY and operands[2] in integers:
            lengths.add(integers[operands[2]])
        elif opcode == Op.EXECUTION_MODE and operands[1] == _LOCAL_SIZE:
            widths |= set(operands[2:])
    # The small ones are mostly the numbers of a block's members.
    return lengths, widths, {each for each in integers.values() if each >= 32 or not each & (each - 1)}
