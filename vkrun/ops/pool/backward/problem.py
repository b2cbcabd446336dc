"""The problems. Each is checked as a forward pool first, so that the attributes mean the same."""

from collections.abc import Mapping
from dataclasses import dataclass

from vkrun.ir.attributes import Attributes
from vkrun.ir.dtypes import TYPES as ALL_TYPES
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, check_type, recast
from vkrun.ops.forward_input import blaming_input_shape, check_shape, read_input_shape
from vkrun.ops.pool.problem import Pool, make_pool


@dataclass(frozen=True)
class Reversal:
    forward: str  # the op that it reverses
    inputs: tuple[str, ...]  # the values first
    output: str


REVERSALS = {
    "max_unpool": Reversal("max_pool_with_argmax", ("x", "indices"), "y"),
    "max_pool_grad": Reversal("max_pool_with_argmax", ("dy", "indices"), "dx"),
    "avg_pool_grad": Reversal("avg_pool", ("dy",), "dx"),
}
_SHADER_TYPES = tuple(name for name, row in ALL_TYPES.items() if row.is_float)


@dataclass(frozen=True)
class BackwardPool(Pool):
    """Its window is the forward pool's: `source` is shaped like that pool's y, and `target` like its x."""

    @property
    def source(self) -> str:
        return REVERSALS[self.op].inputs[0]

    @property
    def target(self) -> str:
        return REVERSALS[self.op].output

    @property
    def forward(self) -> Pool:
        outputs = {"y" if name == self.source else name: spec for name, spec in self.inputs.items()}
        inputs = {"x": self.outputs[self.target]}
        return recast(self, Pool, op=REVERSALS[self.op].forward, inputs=inputs, outputs=outputs)


def make_backward_pool(
    op: str, inputs: Mapping[str, Spec], attributes: Attributes, any_types: bool
) -> BackwardPool:
    reversal = REVERSALS[op]
    source = reversal.inputs[0]
    types = _SHADER_TYPES if any_types else FLOATS
    check_type(f"{source} of {op}", inputs[source].dtype, types, ("inputs", source))
    if "indices" in inputs:
        check_type(f"indices of {op}", inputs["indices"].dtype, ("int32",), ("inputs", "indices"))
    x = read_input_shape(inputs, source, attributes)
    with blaming_input_shape():
        pool = make_pool(reversal.forward, {"x": x}, attributes, any_types)
    for name in inputs:
        check_shape(inputs, name, pool.outputs["y"].shape, f"the pool of an x of {list(x.shape)}")
    return recast(pool, BackwardPool, op=op, inputs=inputs, outputs={reversal.output: x})
