"""Expressions, as case files write sizes, grids and constants. They are safe, and cost little."""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import Any

from simpleeval import SimpleEval

from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Spec, ceil_div

LENGTH_LIMIT = 500
BIT_LIMIT = 64

Functions = Mapping[str, Callable[..., float]]
_NOTHING: Mapping[str, Any] = MappingProxyType({})


def evaluate(text: str, names: Mapping[str, object] = _NOTHING, functions: Functions = _NOTHING) -> int:
    """The value of an expression that must be whole: an int, or a bool."""
    check_whole(text)
    value = evaluate_number(text, names, functions)
    if not isinstance(value, int):
        raise _refuse(text, f"{value} is not a whole number; use floor, ceil or round")
    return value


def evaluate_number(
    text: str, names: Mapping[str, object] = _NOTHING, functions: Functions = _NOTHING
) -> float:
    """The value of an expression: a float, an int or a bool. A mistake in it is a ProblemError.

    Names stand for numbers, or for the Specs that `numel`, `dim` and `stride` take.
    """
    tree = _parse(text)
    known = {**_FUNCTIONS, **functions}

    def look_up(node: ast.Name) -> object:
        if node.id in names:
            return names[node.id]
        if node.id in _WORDS:
            return _WORDS[node.id]
        raise ValueError(unknown("name", node.id, names))

    try:
        for function in _called(tree):
            if function not in known:
                raise ValueError(unknown("function", function, known))
        return _number(SimpleEval(_OPERATORS, known, look_up).eval(text, tree))
    except ZeroDivisionError:
        raise _refuse(text, "division by zero") from None
    except RecursionError:
        raise _refuse(text, "it is nested too deeply") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise _refuse(text, str(error)) from None


def names_in(text: str) -> frozenset[str]:
    """The sizes and tensors that an expression reads."""
    tree = _parse(text)
    found = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return frozenset(found - _called(tree) - _WORDS.keys())


def check_whole(text: str) -> None:
    """Refuse an expression that gives a float, whatever its names stand for."""
    parts = [_parse(text)]
    for node in parts:  # a call or a comparison may make a float whole, so the search ends at one
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            raise _refuse(text, "this must be a whole number, so write // or ceil_div(a, b), not /")
        if isinstance(node, ast.Constant) and isinstance(node.value, float):
            raise _refuse(text, f"{node.value!r} is not a whole number")
        if isinstance(node, ast.BinOp):
            parts += [node.left, node.right]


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
        if isinstance(node, ast.Constant) and not isinstance(node.value, int | float):
            raise _refuse(text, f"{node.value!r} is not a whole number or a float")
        indirect_call = isinstance(node, ast.Call) and not isinstance(node.func, ast.Name)
        if indirect_call or not isinstance(node, _SYNTAX):
            raise _refuse(
                text, "it may hold only integers, floats, names, operators, comparisons and function calls"
            )
    return tree


@lru_cache(maxsize=4096)
def _called(tree: ast.expr) -> frozenset[str]:
    return frozenset(ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call))


def _number(value: object) -> float:
    if isinstance(value, Spec):
        raise ValueError("a tensor is no number; use numel(t), dim(t, i), stride(t, i) or address(t)")
    if not isinstance(value, int | float):
        raise ValueError(f"{'a function' if callable(value) else repr(value)} is not a number")
    if isinstance(value, int) and value.bit_length() > BIT_LIMIT:
        raise ValueError(f"a value is past the limit of {BIT_LIMIT} bits")
    return value


def _whole(value: object) -> int:
    if not isinstance(number := _number(value), int):
        raise ValueError(f"{number} is not a whole number")
    return number


def _on(check: Callable[[object], float], function: Callable[..., float]) -> Callable[..., float]:
    return lambda *operands: _number(function(*map(check, operands)))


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


_WORDS = {"true": True, "false": False, "inf": math.inf}
_FUNCTIONS: Functions = {
    **{function.__name__: _on(_whole, function) for function in (ceil_div, ceil_log2)},
    **{function.__name__: _on(_number, function) for function in (min, max, abs, round)},
    **{name: _on(_number, getattr(math, name)) for name in ("floor", "ceil", "sqrt", "exp", "log", "pow")},
    "numel": numel,
    "dim": dim,
    "stride": stride,
}
_ON_BITS: dict[type[ast.AST], Callable[..., int]] = {
    ast.LShift: _shift_left,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_ON_NUMBERS: dict[type[ast.AST], Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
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
_OPERATORS = {
    **{node: _on(_whole, function) for node, function in _ON_BITS.items()},
    **{node: _on(_number, function) for node, function in _ON_NUMBERS.items()},
}
_SYNTAX = (
    *(ast.Constant, ast.Name, ast.Load, ast.Call, ast.IfExp, ast.Compare),
    *(ast.UnaryOp, ast.BinOp, ast.BoolOp, ast.And, ast.Or, *_OPERATORS),
)
