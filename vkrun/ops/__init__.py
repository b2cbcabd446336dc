"""What each operation means: its attributes, shapes, NumPy reference and error bound."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from vkrun.errors import ProblemError, unknown
from vkrun.ops import binary, conv, pool
from vkrun.ops.attributes import Attributes
from vkrun.ops.problem import Problem, check_size
from vkrun.plan import Spec


@dataclass(frozen=True)
class Signature:
    make: Callable[[str, Mapping[str, Spec], Attributes, bool], Problem]
    types: tuple[str, ...]  # of the first input
    inputs: tuple[str, ...]
    attributes: tuple[str, ...] = ()
    optional_inputs: tuple[str, ...] = ()

    @property
    def all_inputs(self) -> tuple[str, ...]:
        return self.inputs + self.optional_inputs


OPS = {
    "conv": Signature(conv.make_conv, conv.TYPES, ("x", "w"), conv.ATTRIBUTES, ("bias", "alpha")),
    **{op: Signature(pool.make_pool, types, ("x",), pool.ATTRIBUTES[op]) for op, types in pool.TYPES.items()},
    **{op: Signature(binary.make_binary, row.types, ("a", "b")) for op, row in binary.OPERATIONS.items()},
}


def make_problem(
    op: str, inputs: Mapping[str, Spec], attrs: Mapping[str, object], any_types: bool = False
) -> Problem:
    """Check a request. `any_types` is for users' shaders, which the built-in kernels' types do not bind."""
    if op not in OPS:
        raise ProblemError(unknown("op", op, OPS), ("op",))
    signature = OPS[op]
    input_names = signature.all_inputs
    for name, spec in inputs.items():
        if name not in input_names:
            raise ProblemError(unknown(f"input of {op}", name, input_names), ("inputs", name))
        check_size(name, spec, ("inputs", name))
    for name in signature.inputs:
        if name not in inputs:
            raise ProblemError(f"{op} needs the input {name!r}", ("inputs",))
    for name in attrs:
        if name not in signature.attributes:
            raise ProblemError(unknown(f"attribute of {op}", name, signature.attributes), ("attrs", name))
    problem = signature.make(op, dict(inputs), Attributes(attrs), any_types)
    for name, spec in problem.outputs.items():
        check_size(f"the output {name}", spec, ("inputs",))
    return problem
