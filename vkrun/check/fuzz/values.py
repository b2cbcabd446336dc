"""Random values for the inputs of a user's shader, beyond those that a verdict chooses."""

from vkrun.frontends.cases.case import Case
from vkrun.ir.dtypes import DType, type_of
from vkrun.numerics.chooser import Chooser, Pick
from vkrun.numerics.fills import NEAR, SIGNS, RangedFill
from vkrun.ops.registry import family_of, signature_of

_SQUARES_FIT = 56  # float32 holds a long sum of products of numbers up to 2 to this power
_WIDTHS = (1, 4, 16, 2048)  # how many powers of two the values of one tensor span


def why_values_stay(case: Case, name: str) -> str | None:
    source = case.inputs[name]
    row = type_of(source.spec.dtype)
    if source.fill is not None:
        return "the case gives a fill"
    if row.is_integer and not case.problem:
        return "its integers may be indices"
    if row.is_bool or (case.problem and name in signature_of(case.problem.op).positions):
        return "its ordinary values are all that there are"
    return None


def draw_fills(pick: Pick, case: Case, is_elementwise: bool) -> dict[str, str]:
    """For about half of the problems. An input that is left out gets the verdict's own data."""
    chooser = Chooser(pick, [1])
    style = chooser.pick([None, None, None, "apart", "apart", "alike", NEAR, "masked"])
    floats = [
        name
        for name, source in case.inputs.items()
        if type_of(source.spec.dtype).is_float and not why_values_stay(case, name)
    ]
    masked = chooser.pick(floats or [""])
    fills: dict[str, RangedFill] = {}
    for name, source in case.inputs.items():
        if why_values_stay(case, name):
            continue
        row = type_of(source.spec.dtype)
        fill = _draw_fill(chooser, row, *_exponents(case, row, is_elementwise), near=style == NEAR)
        is_ordinary = chooser.pick([True, False, False], used=bool(fills))
        alike = [fills[other] for other in fills if case.inputs[other].spec.dtype == row.name]
        if style == "apart" and not (fills and is_ordinary):
            fills[name] = fill
        elif style in ("alike", NEAR):
            fills[name] = alike[0] if alike else fill
    if style == "masked" and masked and _takes_infinity(case, masked):
        return {masked: "masked"}
    return {name: str(fill) for name, fill in fills.items()}


def _takes_infinity(case: Case, name: str) -> bool:
    """Not where GLSL promises nothing even for large numbers, as for a divisor."""
    if case.problem is None:
        return True
    fuzzing, row = family_of(case.problem.op).fuzzing, type_of(case.inputs[name].spec.dtype)
    return (
        fuzzing.takes_extremes(case.attrs)
        and fuzzing.fuzzed_exponents(case.problem, row.name) == row.exponents
    )


def _draw_fill(chooser: Chooser, row: DType, least: int, most: int, near: bool) -> RangedFill:
    """The greatest magnitude is as often large as of any size, and now and then the very largest."""
    exponents = sorted(range(least + 1, most + 1), key=abs)
    large = [exponent for exponent in exponents if exponent > 0]
    top = chooser.pick(chooser.pick([large[:20], large, exponents, large[-2:]]))
    kind, width = chooser.pick([*SIGNS, "negative"]), chooser.pick(_WIDTHS)
    if near:
        return RangedFill(NEAR, (min(SIGNS[kind]) * 0.75 * 2.0**top,))
    return RangedFill(kind, (2.0 ** max(top - width, least), 2.0 ** (top - 1) * (2 - 2**-52)))


def _exponents(case: Case, row: DType, is_elementwise: bool) -> tuple[int, int]:
    if row.is_integer:
        return 0, int(row.range[1]).bit_length()
    if case.problem:
        least, most = family_of(case.problem.op).fuzzing.fuzzed_exponents(case.problem, row.name)
    else:  # a Python reference does not flush denormals, nor say where a sum may overflow
        least, most = row.exponents[0] + row.digits - 1, row.exponents[1]
    if row.is_complex or not (case.problem or is_elementwise):
        return max(least, -_SQUARES_FIT), min(most, _SQUARES_FIT)
    return least, most
