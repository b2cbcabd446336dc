"""Fuzzing varies what a shader is given, inside what it requires, and nothing else."""

import pytest

from vkrun.check.fuzz.campaign import CLEAN, Campaign, fuzz
from vkrun.check.fuzz.variants import variants
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.run import run_case
from vkrun.frontends.cases.load import case_from_document, load_cases, select
from vkrun.frontends.cases.running import tensor_specs
from vkrun.host import paths
from vkrun.ir.errors import UsageError
from vkrun.ops.registry import problem_sizes

UNSANITIZED = CheckOptions(sanitize="never")


def drawn(case, count=40):
    cases = []

    def note(variant):
        cases.append(variant)
        return [Result(variant.id, Status.PASS)]

    fuzz(variants(case), note, Campaign(), cases=count)
    return cases


def varied(case, count=20):
    """The sizes that change, and all that were drawn."""
    original, sizes = (
        problem_sizes(case.problem),
        [problem_sizes(each.problem) for each in drawn(case, count)],
    )
    return {name for name in original if any(each[name] != original[name] for each in sizes)}, sizes


def conv(project, keys, attrs="{}"):
    (case,) = project.load(f"""
        op: conv
        shader: {{file: scale.comp, threads: [numel(y)], {keys}}}
        inputs: {{x: {{shape: [1, 8, 8, 16]}}, w: {{shape: [16, 3, 3, 16]}}}}
        attrs: {attrs}
    """)
    return case


def test_structs_and_ranges_get_only_shapes_that_fit(project):
    project.write(
        "points.comp",
        """
        #version 450
        struct Point { vec3 at; float y; };
        layout(binding = 0) buffer Points { Point points[]; };
        layout(binding = 1) buffer Tail { float tail[]; };
        void main() { points[0].y = points[points.length() - 1].at.x + tail.length(); }
        """,
    )
    (case,) = project.load("""
        shader: {file: points.comp, groups: 1, bind: {1: {tensor: x, offset: 256}}}
        reference: any.py:function
        inputs: {at: {shape: [20, 3]}, x: {shape: [100]}}
        outputs: {y: {shape: [20]}}
    """)
    shapes = [(*each.inputs["at"].spec.shape, each.inputs["x"].spec.size) for each in drawn(case, 15)]
    counts, widths, lengths = map(set, zip(*shapes, strict=True))
    assert len(counts) > 3 and widths == {3} and len(lengths) > 3 and min(lengths) > 64


def test_a_swapped_stride_is_found_within_100_problems_and_shrunk(project):
    (case,) = select(load_cases([project.folder / "hinted_conv.yaml"]), ["swapped-stride"])
    campaign = Campaign()
    fuzz(
        variants(case),
        lambda variant: [run_case(variant, project.gpu, options=UNSANITIZED)],
        campaign,
        cases=100,
    )
    assert campaign.failure.result.status == "fail"
    smallest = case_from_document(campaign.failure.document)
    sizes = problem_sizes(smallest.problem)
    assert sizes["STRIDE_H"] != sizes["STRIDE_W"]
    assert sum(source.spec.size for source in smallest.inputs.values()) <= 16


def test_only_given_sizes_vary(project):
    case = conv(project, 'push: [H, "dim(w, 0)"], constants: {OFFSET: STRIDE_W}')
    assert varied(case)[0] == {"H", "K", "STRIDE_W", "OH", "OW"}


def test_a_padding_that_is_not_given_stays_though_same_would_move_it(project):
    assert varied(conv(project, "push: [H, KH]", "{padding: same}"))[0] <= {"H", "OH", "KH", "PAD_END_H"}


def test_narrow_requirements_are_met(project):
    requires = "[C % 16 == 0, K == C, STRIDE_H == STRIDE_W, KH == KW, KH % 2 == 1, OW % 2 == 0]"
    names, sizes = varied(conv(project, f"push: [C, H, W, KH, STRIDE_H], requires: {requires}"), 10)
    assert names >= {"C", "K", "KH", "KW", "STRIDE_H", "STRIDE_W"} and len(sizes) == 10
    assert all(eval(condition, {}, each) for each in sizes for condition in requires.strip("[]").split(", "))


def test_a_pools_stride_follows_its_window_unless_it_is_given(project):
    (case,) = project.load("""
        op: max_pool
        shader: {file: scale.comp, threads: 1, push: [W, KW]}
        inputs: {x: {shape: [1, 8, 2]}}
        attrs: {window: 2}
    """)
    names, sizes = varied(case)
    assert "KW" in names and all(each["STRIDE_W"] == each["KW"] for each in sizes)


def test_a_broadcast_keeps_its_pattern_and_the_axes_that_are_not_given(project):
    (case,) = project.load("""
        op: add
        shader: {file: scale.comp, threads: [numel(y)], push: [numel(b), 1], bind: {0: a}}
        inputs: {a: {shape: [5, 6, 7]}, b: {shape: [1, 7]}}
    """)
    shapes = [(each.inputs["a"].spec.shape, each.inputs["b"].spec.shape) for each in drawn(case)]
    assert all(a[1] == 6 and b == (1, a[2]) for a, b in shapes)
    assert len({a[0] for a, _ in shapes}) > 3 and len({a[2] for a, _ in shapes}) > 3


def test_a_length_that_the_shader_asks_is_given():
    (case,) = select(load_cases([paths.CONFIGS / "examples/in_place.yaml"]), ["example-add-bias"])
    assert len({each.inputs["b"].spec.shape for each in drawn(case)}) > 3


@pytest.mark.parametrize("name", ["conv", "argmax_pool", "in_place", "blocked_depthwise", "reduction"])
def test_the_examples_raise_no_false_alarm(project, name):
    cases = drawn(load_cases([paths.CONFIGS / "examples" / f"{name}.yaml"])[-1], count=10)
    cases = sorted(cases, key=lambda case: sum(spec.size for spec in tensor_specs(case).values()))[1:7]
    assert len({repr(case.inputs) for case in cases}) > 3
    results = [run_case(case, project.gpu, options=UNSANITIZED) for case in cases]
    assert [result.message for result in results if result.status not in CLEAN] == []


def test_a_case_with_only_expect_cannot_be_fuzzed(project):
    with pytest.raises(UsageError, match="give it a reference"):
        variants(project.load(project.scale())[0])
