"""One run of a Plan on one set of data, and all that is wrong with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from vkrun.check.verdict import expectation
from vkrun.check.verdict.diagnosis import Mismatch
from vkrun.check.verdict.expectation import output_specs
from vkrun.check.verdict.naive import expect_naive
from vkrun.check.verdict.own_reference import Derived, expect_own
from vkrun.check.verdict.precision import arithmetic_of, declares_half
from vkrun.check.verdict.result import CheckOptions
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import as_read, as_stored, run_packed
from vkrun.ir.dtypes import type_of
from vkrun.ir.executor import Executor, Outcome
from vkrun.ir.findings import Finding
from vkrun.ir.plan import Array, Plan, Role, Slot
from vkrun.numerics.intervals import Expected, Rules, as_parts
from vkrun.numerics.tolerance import Tolerance, around, typical_size, with_tolerance
from vkrun.ops import reference
from vkrun.ops.registry import family_of, signature_of

_ANGLE_LIMIT = 2**-6  # radians


@dataclass(frozen=True)
class Examination:
    outputs: dict[str, Array]
    expected: dict[str, Expected]
    faults: list[str]
    mismatches: list[Mismatch]
    notes: list[str]
    findings: tuple[Finding, ...]
    printed: str

    @property
    def right(self) -> bool:
        return not self.faults and not self.mismatches


def examine(
    case: Case,
    executor: Executor,
    plan: Plan,
    sample: Sample,
    options: CheckOptions,
    derived: Derived | None = None,
) -> Examination:
    outcome = _run(case, executor, plan, sample.inputs)
    derived = derived or derive(case, executor, plan, sample, options)
    expected = held_to(case, derived, sample, options.seed)
    mismatches, looks_unwritten = _compare(outcome.outputs, expected, _poison)
    if mismatches and case.expect:
        expected = held_to(case, derived, sample, options.seed, expectation.as_typed(case, sample.inputs))
        mismatches, looks_unwritten = _compare(outcome.outputs, expected, _poison)
    if looks_unwritten and not mismatches:
        outcome = _run(case, executor, plan, sample.inputs, other_poison=True)
        mismatches, _ = _compare(outcome.outputs, expected, _other_poison)

    faults = outcome.faults + ([] if mismatches else _norm_faults(outcome.outputs, expected))
    notes = [
        f"vkrun's reference agrees with the kernel on {each.name}: check the case's expect"
        for each in mismatches
        if each.name in case.expect and each.name in derived.expected
        if derived.expected[each.name].admits(each.got).all()
        if not each.unwritten.any() and not case.tolerance
    ]
    problem, wrong_outputs = case.problem, [each.name for each in mismatches]
    if problem and (hint := family_of(problem.op).judging.hint(problem, wrong_outputs)):
        notes.append(hint)
    if problem and case.shader:
        gaps = (
            family_of(problem.op).judging.glsl_gap(problem, sample.inputs, each.elements)
            for each in mismatches
        )
        notes += dict.fromkeys(filter(None, gaps))
    return Examination(
        outcome.outputs, expected, faults, mismatches, notes, outcome.findings, outcome.printed
    )


def mismatches_against(
    case: Case, executor: Executor, plan: Plan, inputs: Mapping[str, Array], expected: Mapping[str, Expected]
) -> list[Mismatch]:
    return _compare(_run(case, executor, plan, inputs).outputs, expected, _poison)[0]


def _run(
    case: Case, executor: Executor, plan: Plan, inputs: Mapping[str, Array], other_poison: bool = False
) -> Outcome:
    if other_poison:
        plan, starts = _with_other_poison(plan)
        inputs = {**inputs, **starts}
    return run_packed(case, executor, plan, inputs)


def derive(
    case: Case, executor: Executor, plan: Plan, sample: Sample, options: CheckOptions, estimated: str = ""
) -> Derived:
    """The reference, with its bounds."""
    sample = replace(sample, inputs=as_read(case, sample.inputs))
    arithmetic = replace(arithmetic_of(case, plan), excuses_undefined=_is_drawn(case, sample))
    if case.problem is None:
        if _has_usual_floats(case, sample) and not declares_half(case):
            arithmetic = replace(arithmetic, angle_limit=_ANGLE_LIMIT)
        derived = expect_own(case, sample, arithmetic, estimated)
    else:
        rules = Rules(case.shader is not None, sample.zero_mean, plan.spread, arithmetic)
        if options.reference == "naive":
            derived = Derived(expect_naive(executor, case.problem, sample.inputs, rules))
        else:
            derived = Derived(reference.expect(case.problem, sample.inputs, rules))
    specs, inside = output_specs(case), dict(derived.expected)
    for name, each in inside.items():
        if sample.varied or (arithmetic.excuses_undefined and type_of(specs[name].dtype).is_integer):
            is_finite = all(
                np.isfinite(sample.inputs[varied]).all() for varied in sample.varied
            )  # once packed
            is_traced = not (case.problem or derived.estimated)
            inside[name] = _in_domain(each, specs[name].dtype, is_traced and is_finite)
    return replace(derived, expected=inside)


def _is_drawn(case: Case, sample: Sample) -> bool:
    """Whether the data is chance's choice, so that an operand outside a function's domain is not meant."""
    fills = (
        each.generated or (isinstance(each.fill, str) and each.fill != "special")
        for each in case.inputs.values()
    )
    is_special = any(each.fill == "special" for each in case.inputs.values())
    return bool(sample.varied) or (case.problem is None and any(fills) and not is_special)


def _has_usual_floats(case: Case, sample: Sample) -> bool:
    """Then a large angle comes of positions, as in a rotary embedding, and 16 bits are too few for it."""
    floats = [each for each in case.inputs.values() if type_of(each.spec.dtype).is_float]
    return not sample.varied and all(each.generated or each.fill == "normal" for each in floats)


def _in_domain(expected: Expected, dtype: str, is_traced: bool) -> Expected:
    """Drawn data is judged only where it has an answer that fits. A trace knows an infinity that is meant."""
    row = type_of(dtype)
    # Near the end of a wide range, a step may overflow though the next would have brought it back.
    room = 2 if row.name == "float16" else 2**24
    least, most = (end / room for end in row.range) if row.is_inexact else row.range
    outside = ~((expected.want >= least) & (expected.want <= most))
    return expected.freed(outside & np.isfinite(expected.want) if is_traced else outside)


def held_to(
    case: Case, derived: Derived, sample: Sample, seed: int, typed: Mapping[str, Array] | None = None
) -> dict[str, Expected]:
    """The intervals, after the case's own `expect` and `tolerance`."""
    expected = dict(derived.expected)
    for name, want in expectation.stated(case, seed).items():
        if case.problem:
            expected[name] = expectation.moved(derived.expected[name], want, (typed or {}).get(name))
        else:
            expected[name] = around(want, want.dtype.name, typical_size(want))
    for name in expected:
        own = expected[name] = as_stored(case, name, expected[name])
        if case.tolerance and not (case.problem and name in signature_of(case.problem.op).positions):
            expected[name] = _tolerated(own, case.tolerance, output_specs(case)[name].dtype, sample)
    return expected


def _tolerated(derived: Expected, tolerance: Tolerance, dtype: str, sample: Sample) -> Expected:
    """A tolerance suits data of the usual size. On a regime it grows with the data, and only widens."""
    if not sample.varied:
        return with_tolerance(derived, tolerance, dtype).freed(derived.is_free & derived.nan)
    size = max(float(np.abs(sample.inputs[name] * 1.0).max(initial=1)) for name in sample.varied)
    margin = tolerance.atol * size + tolerance.rtol * typical_size(derived.want)
    wide = with_tolerance(derived, replace(tolerance, atol=margin), dtype)
    return derived.including(wide.low, wide.high)


def _compare(
    outputs: Mapping[str, Array], expected: Mapping[str, Expected], start: Callable[[np.dtype], Array]
) -> tuple[list[Mismatch], bool]:
    """The wrong outputs; and whether some element is right but cannot be told from one never written."""
    mismatches, looks_unwritten = [], False
    for name, interval in expected.items():
        array = outputs[name]
        got = array.view(np.uint8) if array.dtype == bool else as_parts(array)
        bits = f"u{got.itemsize}"
        unwritten = np.asarray(got.view(bits) == as_parts(start(array.dtype)).view(bits))
        wrong = np.asarray(~interval.admits(got))
        if wrong.any():
            # Poison that is the right answer says nothing, nor do a few of the wrong bytes that equal it.
            unwritten = unwritten & wrong
            unwritten &= got.itemsize > 1 or 4 * np.count_nonzero(unwritten) > np.count_nonzero(wrong)
            mismatches.append(Mismatch(name, got, interval, wrong, unwritten, type_of(array).is_complex))
        looks_unwritten |= bool((unwritten & ~interval.is_free).any())
    return mismatches, looks_unwritten


def _poison(dtype: np.dtype) -> Array:
    return type_of(dtype).poison


def _other_poison(dtype: np.dtype) -> Array:
    """The poison with every bit flipped, which is no NaN."""
    return np.asarray((~_poison(dtype).reshape(1).view(np.uint8)).view(dtype).reshape(()))


def _with_other_poison(plan: Plan) -> tuple[Plan, dict[str, Array]]:
    """The same Plan, with each output starting as a copy of one more input."""
    slots, starts = dict(plan.slots), {}
    for name, slot in plan.named(Role.OUTPUT).items():
        if slot.starts_as is None:
            source = f"the poison of {name}"
            slots[name], slots[source] = replace(slot, starts_as=source), Slot(Role.INPUT, slot.spec)
            starts[source] = np.broadcast_to(_other_poison(np.dtype(slot.spec.dtype)), slot.spec.shape)
    return replace(plan, slots=slots), starts


def _norm_faults(outputs: Mapping[str, Array], expected: Mapping[str, Expected]) -> list[str]:
    return [
        f"{name}: the L2 error is {error:.3g}, past the {interval.norm_limit:.3g} that math: fast allows"
        for name, interval in expected.items()
        if (error := interval.norm_error(outputs[name]))
    ]
