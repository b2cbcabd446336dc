"""The types that a user's shader computes in, from its module and from what its case declares."""

from dataclasses import dataclass
from functools import lru_cache

from vkrun.frontends.cases.case import Case
from vkrun.ir.dtypes import type_of
from vkrun.ir.plan import Plan, Role
from vkrun.numerics.intervals import Arithmetic, is_narrow
from vkrun.spirv.binary import Op, instructions, to_words

# The numbers are those of the SPIR-V specification.
_ROUNDING = {129, 131, 133, 136, *range(140, 149), 350, 352, 6035}  # arithmetic, also in groups and atomics
_EXTENDED, _STORE, _CONVERT, _MATRIX_TYPE = 12, 62, 115, 4456
_EXACT_EXTENDED = {1, 2, 3, 4, 6, 8, 9, 37, 40, 43, 62, 79, 80, 81}  # roundings, abs, min, max, clamp, unpack
_TRIGONOMETRY = {*range(13, 19), 25}
_TO_INTEGER = {109, 110}
_PACK_HALVES, _UNPACK_HALVES = 58, 62
_CHAINS = {65, 66}
_MOVES = {Op.LOAD, 79, 80, 81, 82, 83, 169, 245}  # composites, copies, selections and phis


@dataclass(frozen=True)
class _Floats:
    computed: frozenset[str]
    staged: frozenset[str]  # a value is narrowed to it, and used again
    has_matrices: bool
    has_trigonometry: bool
    has_coordinates: bool


def arithmetic_of(case: Case, plan: Plan) -> Arithmetic:
    """Elementwise steps count in the narrowest type, and sums in float32 unless the case says otherwise."""
    if case.shader is None:
        return Arithmetic()
    modules = [_floats(step.module.code) for step in plan.steps]
    tensors = {each.spec.dtype for each in case.inputs.values()} | {
        s.dtype for s in case.shader.outputs.values()
    }
    types = {dtype for module in modules for dtype in module.computed}
    if any(map(is_narrow, tensors)):  # among wider tensors, a narrow cast is a loss that must be declared
        types |= {dtype for module in modules for dtype in module.staged}
        types |= {slot.spec.dtype for slot in plan.named(Role.SCRATCH).values() if is_narrow(slot.spec.dtype)}
    declared = str(case.attrs.get("acc_dtype") or "").strip().lower()
    declared = declared if declared in ("float16", "bfloat16", "float32", "float64") else ""
    types |= {"float16"} if declares_half(case) else set()
    types |= {declared} if declared and is_narrow(declared) else set()
    working = min(
        types or {"float64" if "float64" in tensors else "float32"}, key=lambda t: type_of(t).digits
    )
    return Arithmetic(
        working,
        declared or type_of(working).summed_in.name,
        truncates=any(module.has_matrices for module in modules),
        has_trigonometry=any(module.has_trigonometry for module in modules),
        has_coordinates=any(module.has_coordinates for module in modules),
    )


def declares_half(case: Case) -> bool:
    return str(case.attrs.get("math")).lower() == "half"


def uses_float16(plan: Plan) -> bool:
    """For more than its inputs and outputs."""
    modules = [_floats(step.module.code) for step in plan.steps]
    is_scratch = any(slot.spec.dtype == "float16" for slot in plan.named(Role.SCRATCH).values())
    return is_scratch or any("float16" in module.computed | module.staged for module in modules)


@lru_cache(256)
def _floats(code: bytes) -> _Floats:
    listing = list(instructions(to_words(code)))
    types: dict[int, str] = {}  # of scalars, vectors and matrices
    computed, has_matrices = set(), False
    for opcode, operands in listing:
        if opcode == Op.TYPE_FLOAT and operands[1] > 8:
            types[operands[0]] = "bfloat16" if operands[2:] else f"float{operands[1]}"
        elif opcode in (Op.TYPE_VECTOR, Op.TYPE_MATRIX, _MATRIX_TYPE) and operands[1] in types:
            types[operands[0]] = types[operands[1]]
            if opcode == _MATRIX_TYPE:
                computed.add(types[operands[1]])
                has_matrices = True
        elif opcode in _ROUNDING or (opcode == _EXTENDED and operands[3] not in _EXACT_EXTENDED):
            computed.add(types.get(operands[0], ""))
    return _Floats(
        frozenset(computed - {""}),
        _staged(listing, types),
        has_matrices,
        any(opcode == _EXTENDED and operands[3] in _TRIGONOMETRY for opcode, operands in listing),
        any(opcode in _TO_INTEGER for opcode, _ in listing),
    )


def _staged(listing: list[tuple[int, tuple[int, ...]]], types: dict[int, str]) -> frozenset[str]:
    narrowed: dict[int, str] = {}  # values, and the variables that hold one
    roots: dict[int, int] = {}
    staged = set()
    for opcode, operands in listing * 2:  # a loop may load what it stores further down
        if opcode in _CHAINS:
            roots[operands[1]] = roots.get(operands[2], operands[2])
        elif opcode == _CONVERT and is_narrow(types.get(operands[0], "float32")):
            narrowed[operands[1]] = types[operands[0]]
        elif opcode == _CONVERT and operands[2] in narrowed:
            staged.add(narrowed[operands[2]])
        elif opcode == _EXTENDED and operands[3] == _PACK_HALVES:
            narrowed[operands[1]] = "float16"
        elif opcode == _EXTENDED and operands[3] == _UNPACK_HALVES and operands[4] in narrowed:
            staged.add("float16")
        elif opcode == _STORE and operands[1] in narrowed:
            narrowed[roots.get(operands[0], operands[0])] = narrowed[operands[1]]
        elif opcode in _MOVES:
            sources = {roots.get(each, each) for each in operands[2:]}
            for source in narrowed.keys() & sources:
                narrowed[operands[1]] = narrowed[source]
    return frozenset(staged)
