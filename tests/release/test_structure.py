"""Code that names an op lives in its family, and code that classifies a type reads the table of types."""

import ast
import builtins
import math
from dataclasses import dataclass, fields, replace
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import vkrun
from vkrun.ir.errors import UnsupportedError
from vkrun.ir.plan import Spec
from vkrun.numerics.activations import ACTIVATIONS
from vkrun.ops.registry import families, family_of, make_problem

PACKAGE = Path(vkrun.__file__).parent
# The tracers name NumPy's and PyTorch's functions, and the simulator those of LLVM and of the C library.
MAY_NAME_OPS = (
    "numerics/tracing/",
    "numerics/exactness.py",
    "backends/sim/jit/",
    "backends/sim/translate/instructions/",
    "ops/",
    "frontends/onnx/",
    "frontends/miopen/",
    "frontends/python/",
    "__init__.py",
)
# Ops that have the name of a function of Python or NumPy, or of an activation. Expressions, bounds and the
# simulator use such a word for the mathematics, and not for the op.
WORDS = {
    op
    for op in (*dir(builtins), *dir(math), *dir(np), *ACTIVATIONS)
    if op in families() and family_of(op).name in ("elementwise", "movement", "reduction")
}
EXCEPTIONS = {
    "bench/timer.py": {"add"},  # a caller, as a user is: the bandwidth ceiling is that of a large add
    "frontends/cases/validation.py": {"minimum"},  # of JSON Schema
    "ir/expressions.py": {"pow"},  # of expressions
    "numerics/activations.py": {"prelu"},  # the activation
    "numerics/curves.py": {"prelu"},
}


def sources(but):
    for path in sorted(PACKAGE.rglob("*.py")):
        if not (name := path.relative_to(PACKAGE).as_posix()).startswith(but):
            yield name, ast.parse(path.read_text())


def named_ops(tree):
    return {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant)} & (
        families().keys() - WORDS
    )


def numpy_classifications(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute | ast.alias):
            name = node.attr if isinstance(node, ast.Attribute) else node.name
            of_dtype = name == "kind" and "dtype" in ast.unparse(node).lower()
            if of_dtype or name in ("finfo", "iinfo", "issubdtype", "isdtype"):
                yield f"{node.lineno}: {ast.unparse(node)}"


def test_no_op_is_named_outside_its_family():
    found = {
        name: ops
        for name, tree in sources(but=MAY_NAME_OPS)
        if (ops := named_ops(tree) - EXCEPTIONS.get(name, set()))
    }
    assert found == {}


def test_only_the_table_of_types_asks_numpy_what_a_type_is():
    assert [
        f"{name}:{use}"
        for name, tree in sources(but=("ir/dtypes.py", "numerics/tracing/"))
        for use in numpy_classifications(tree)
    ] == []


def test_both_rules_notice_a_breach():
    tree = ast.parse(
        "from numpy import iinfo\nif op == 'conv' and x.dtype.kind == 'f': np.finfo(x), finding.kind"
    )
    assert named_ops(tree) == {"conv"}
    assert len(list(numpy_classifications(tree))) == 3


X, W = Spec((1, 4, 4, 2), "float32"), Spec((2, 1, 1, 2), "float32")
PROBLEMS = {
    "conv": ({"x": X, "w": W}, {}),
    "max_pool": ({"x": X}, {"window": 2}),
    "add": ({"a": X, "b": X}, {}),
}


@pytest.mark.parametrize(
    ("op", "peer"), [(op, peer) for op in PROBLEMS for peer in family_of(op).timing.peers]
)
def test_a_peer_declines_an_input_or_attribute_that_it_does_not_know(op, peer):
    problem, ask = make_problem(op, *PROBLEMS[op]), import_module(family_of(op).timing.peers[peer]).ask

    @dataclass(frozen=True)
    class Grown(type(problem)):
        novelty: int = 0

    grown = Grown(**{field.name: getattr(problem, field.name) for field in fields(problem)})
    assert ask(grown)
    with pytest.raises(UnsupportedError, match="novelty"):
        ask(replace(grown, novelty=1))
    with pytest.raises(UnsupportedError, match="residual"):
        ask(replace(problem, inputs={**problem.inputs, "residual": X}))
