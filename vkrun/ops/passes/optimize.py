"""The passes, in their order."""

from collections.abc import Sequence
from functools import reduce

from vkrun.ops.passes.activations import activation
from vkrun.ops.passes.attention import attention
from vkrun.ops.passes.chains import chain, converting_transpose, unscaled
from vkrun.ops.passes.copies import add_before_concat, conv_by_parts, one_projection, shuffle, split_layers
from vkrun.ops.passes.epilogues import epilogue, own_padding, widening_layer
from vkrun.ops.passes.excite import excite
from vkrun.ops.passes.layouts import free_of_copies, lay_out
from vkrun.ops.passes.norms import norm
from vkrun.ops.passes.pools import pooled_mean
from vkrun.ops.passes.precision import narrowed
from vkrun.ops.passes.rewrite import Rule, rewritten
from vkrun.ops.passes.rows import only_read_rows
from vkrun.ops.passes.values import Value, changed
from vkrun.ops.registry import signature_of


def optimized(outputs: Sequence[Value], dtype: str | None = None, math: str = "strict") -> list[Value]:
    """`dtype` is a 16-bit type to store float32 tensors in, and `math` is as for a conv.

    Each elementwise Value must be one step, each reduction must keep its axes, and no axis may be negative.
    """

    def with_math(value: Value) -> Value | None:
        takes_it = value.op != "view" and "math" in signature_of(value.op).attributes
        return changed(value, {}, math=math) if takes_it and value.dtype == "float32" else None

    values = _in_turn(outputs, unscaled, activation, norm, attention, shuffle, add_before_concat)
    values = _in_turn(values, own_padding, lay_out, free_of_copies, own_padding, epilogue, free_of_copies)
    values = _in_turn(split_layers(values), free_of_copies, epilogue, free_of_copies)
    values = only_read_rows(_in_turn(values, conv_by_parts, one_projection))
    if dtype:  # only now, so that weights are folded before they are rounded
        values = narrowed(values, dtype)
    if math != "strict":
        values = rewritten(values, with_math)
    while (joined := rewritten(values, chain)) != values:  # a step with two users may have one afterwards
        values = joined
    return _in_turn(values, excite, pooled_mean, converting_transpose, widening_layer)


def _in_turn(values: Sequence[Value], *rules: Rule) -> list[Value]:
    return reduce(rewritten, rules, list(values))
