"""Integer expressions, as case files write sizes, grids and constants. They are safe, and cost little."""

import ast
import operator
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from simpleeval import SimpleEval

from vkrun.core.errors import ProblemError, unknown
from vkrun.core.plan import Spec, ceil_div

LENGTH_LIMIT = 500
BIT_LIMIT = 64

Functions = Mapping[str, Callable[..., int]]
_NOTHING: Mapping[str, Any] = MappingProxyType({})


def evaluate(text: str, names: Mapping[str, object] = _NOTHING, functions: Functions = _NOTHING) -> int:
    """The value of an expression: an int, or a bool. A mistake in it is a ProblemError.

    Names stand for integers, or for the Specs that `numel`, `dim` and `stride` take.
    """
    tree = _parse(text)
    known = {**_FUNCTIONS, **functions}

    def look_up(node: ast.Name) -> object:
        if node.id in names:
            return names[node.id]
        if node.id in _TRUTHS:
            return _TRUTHS[node.id]
        raise ValueError(unknown("name", node.id, names))

    try:
        for function in _called(tree):
            if function not in known:
                raise ValueError(unknown("function", function, known))
        return _whole(SimpleEval(_OPERATORS, known, look_up).eval(text, tree))
    except ZeroDivisionError:
        raise _refuse(text, "division by zero") from None
    except RecursionError:
        raise _refuse(text, "it is nested too deeply") from None
    except (ValueError, TypeError) as error:
        raise _refuse(text, str(error)) from None


def names_in(text: str) -> frozenset[str]:
    """The sizes and tensors that an expression reads."""
    tree = _parse(text)
    found = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return frozenset(found - _called(tree) - _TRUTHS.keys())


def _refuse(text: str, cause: str) -> ProblemError:
    return ProblemError(f"in the expression {text!r}: {cause}")


@lru_cache(maxsize=4096)
def _parse(text: str) -> ast.expr:
    if len(text) > LENGTH_LIMIT:
        raise _refuse(text[:40] + "...", f"it is past the limit of {LENGTH_LIMIT} characters")
    if text.count("(") != text.count(")"):
        raise _refuse(
            text,
            "the parentheses do not match. YAML splits [min(a, b)] at the comma, "
            'so quote this: ["min(a, b)"]',
        )
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = "; write and, or, not" if any(sign in text for sign in ("&&", "||", "!")) else ""
        raise _refuse(text, f"invalid syntax{hint}") from None
    for node in ast.walk(tree):
        if isinstance(node, ast.Div):
            raise _refuse(text, "the arithmetic is on integers, so write // or ceil_div(a, b), not /")
        if isinstance(node, ast.Constant) and not isinstance(node.value, int):
            raise _refuse(text, f"{node.value!r} is not a whole number")
        indirect_call = isinstance(node, ast.Call) and not isinstance(node.func, ast.Name)
        if indirect_call or not isinstance(node, _SYNTAX):
            raise _refuse(text, "it may hold only integers, names, operators, comparisons and function calls")
    return tree


@lru_cache(maxsize=4096)
def _called(tree: ast.expr) -> frozenset[str]:
    return frozenset(ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call))


def _whole(value: object) -> int:
    if isinstance(value, Spec):
        raise ValueError("a tensor is no number; use numel(t), dim(t, i) or stride(t, i)")
    if not isinstance(value, int):
        raise ValueError(f"{'a function' if callable(value) else repr(value)} is not a whole number")
    if value.bit_length() > BIT_LIMIT:
        raise ValueError(f"a value is past the limit of {BIT_LIMIT} bits")
    return value


def _on_integers(function: Callable[..., int]) -> Callable[..., int]:
    return lambda *operands: _whole(function(*map(_whole, operands)))


def _tensor(value: object) -> Spec:
    if not isinstance(value, Spec):
        raise ValueError(f"{value!r} is not a tensor")
    return value


def _along(per_axis: tuple[int, ...], axis: object) -> int:
    if not -len(per_axis) <= _whole(axis) < len(per_axis):
        raise ValueError(f"a tensor of {len(per_axis)} axes has no axis {axis}")
    return per_axis[_whole(axis)]


def numel(tensor: object) -> int:
    return _tensor(tensor).size


def dim(tensor: object, axis: object) -> int:
    return _along(_tensor(tensor).shape, axis)


def stride(tensor: object, axis: object) -> int:
    return _along(_tensor(tensor).strides, axis)


def ceil_log2(number: int) -> int:
    return max(number - 1, 0).bit_length()


def _shift_left(number: int, bits: int) -> int:
    return number << min(bits, BIT_LIMIT)  # any further is past the limit too, and would only cost memory


_TRUTHS = {"true": True, "false": False}
_FUNCTIONS: Functions = {
    "ceil_div": _on_integers(ceil_div),
    "ceil_log2": _on_integers(ceil_log2),
    "min": _on_integers(min),
    "max": _on_integers(max),
    "numel": numel,
    "dim": dim,
    "stride": stride,
}
_ARITHMETIC: dict[type[ast.AST], Callable[..., int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.LShift: _shift_left,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_OPERATORS = {node: _on_integers(function) for node, function in _ARITHMETIC.items()}
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.IfExp, ast.Compare),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.And, ast.Or, *_OPERATORS),
)
