import pytest

from vkrun.ir.errors import ProblemError
from vkrun.ir.expressions import evaluate, evaluate_number, names_in
from vkrun.ir.plan import Spec

NAMES = {"N": 3, "K": 17, "x": Spec((2, 5, 7), "float32")}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("N * K + 1", 52),
        (" -7 // 2 ", -4),
        ("K % 4", 1),
        ("1 << N | 1", 9),
        ("0x10 >> 2", 4),
        ("ceil_div(K, 4)", 5),
        ("ceil_log2(1) + ceil_log2(16) + ceil_log2(K)", 9),
        ("min(N, K, 2) + max(N, K)", 19),
        ("numel(x)", 70),
        ("dim(x, -1) * stride(x, 0)", 245),
        ("4 if K % 4 == 0 else 1", 1),
        ("1 < N <= 3 and not K == 4", True),
        ("N != 3 or false", False),
        ("floor(K * 0.5) + ceil(K / 2)", 17),
        ("K / 2 > 8", True),
    ],
)
def test_value(text, value):
    result = evaluate(text, NAMES)
    assert (result, type(result)) == (value, type(value))


@pytest.mark.parametrize(
    ("text", "value"),
    [("1 / 4", 0.25), ("1e-3 * 1000 / sqrt(K - 1)", 0.25), ("-inf", float("-inf")), ("K // 4", 4)],
)
def test_float_value(text, value):
    assert evaluate_number(text, NAMES) == value


def test_caller_adds_functions():
    assert evaluate("twice(N)", NAMES, {"twice": lambda n: 2 * n}) == 6


def test_names_in_leaves_out_functions_and_truths():
    assert names_in("ceil_div(numel(x), K) if true else N") == {"x", "K", "N"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("K / 4", "write //"),
        ("KK", "did you mean 'K'"),
        ("ceildiv(K, 4)", "did you mean 'ceil_div'"),
        ("min(N", "quote this"),
        ("K)", "quote this"),
        ("N > 1 && K > 1", "and, or, not"),
        ("", "invalid syntax"),
        ("K // (N - 3)", "division by zero"),
        ("1.5", "not a whole number"),
        ("'a' * 9", "not a whole number"),
        ("sqrt(K)", "use floor, ceil or round"),
        ("floor(1.5 << 1)", "not a whole number"),
        ("floor(inf)", "infinity"),
        ("floor(pow(10, 5000))", "range"),
        ("floor(1e300)", "limit of 64 bits"),
        ("10**5000", "may hold only"),
        ("x + 1", "a tensor is no number"),
        ("numel(N)", "not a tensor"),
        ("dim(x, 3)", "no axis 3"),
        ("dim(x)", "axis"),
        ("1 << -1", "negative shift"),
        ("1 << 1000000000000", "limit of 64 bits"),
        ("(1 << 40) * (1 << 40)", "limit of 64 bits"),
        ("1 + " * 200 + "1", "limit of 500 characters"),
        ("9 ** 9 ** 9", "may hold only"),
        ("x.shape", "may hold only"),
        ("[N] * K", "may hold only"),
        ("min(1, 2)(3)", "may hold only"),
        ("open(1)", "unknown function 'open'"),
    ],
)
def test_mistake(text, cause):
    with pytest.raises(ProblemError) as refusal:
        evaluate(text, NAMES)
    assert cause in str(refusal.value)
