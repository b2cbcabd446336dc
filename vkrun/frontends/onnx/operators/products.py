"""Matrix products and attention."""

import math

from vkrun.frontends.onnx.operators.shaping import joined
from vkrun.frontends.onnx.operators.site import Converter, Site
from vkrun.ir.errors import ProblemError
from vkrun.ops.passes.values import Value, apply, step, swapped, transpose, view, with_rank

_HEADS_INSIDE = (0, 2, 1, 3)


def _matmul(site: Site) -> Value:
    a, b = site.values()
    y = apply("matmul", {"a": with_rank(a, max(a.rank, 2)), "b": b if b.rank > 1 else view(b, (*b.shape, 1))})
    return view(y, y.shape[:-2] + y.shape[-2:-1] * (a.rank > 1) + y.shape[-1:] * (b.rank > 1))


def _gemm(site: Site) -> Value:
    def times(value: Value, name: str) -> Value:
        return value if (factor := site.number(name, 1.0)) == 1 else step("mul", value, factor)

    site.ignore("beta")
    a, b = (
        swapped(site.value(n)) if site.flag(f"trans{name}") else site.value(n) for n, name in enumerate("AB")
    )
    y = times(apply("matmul", {"a": a, "b": b}), "alpha")
    return step("add", y, times(c, "beta")) if (c := site.optional(2)) and site.number("beta", 1.0) else y


def _attention(site: Site) -> list[Value]:
    def by_head(place: int, name: str) -> Value:
        value, heads = site.value(place), int(site.number(name, 1))
        if value.rank == 4:
            return value
        return transpose(view(value, (*value.shape[:2], heads, value.shape[2] // heads)), _HEADS_INSIDE)

    site.ignore("softmax_precision", "qk_matmul_output_mode")
    q, k, v = by_head(0, "q_num_heads"), by_head(1, "kv_num_heads"), by_head(2, "kv_num_heads")
    mask, causal = site.optional(3), site.flag("is_causal")
    if past := site.optional(4):
        k, v = joined([past, k], axis=2), joined([site.value(5), v], axis=2)
    if past and causal:
        raise ProblemError("it is causal and has past keys")
    if mask and mask.shape[-1:] != k.shape[2:3]:
        raise ProblemError("its mask is shorter than its keys")
    inputs = {"q": q, "k": k, "v": v, "mask": mask and with_rank(mask, 4)}
    y = apply("attention", inputs, scale=site.number("scale", 1 / math.sqrt(q.shape[-1] or 1)), causal=causal)
    if site.value().rank == 3:
        y = view(transpose(y, _HEADS_INSIDE), (y.shape[0], y.shape[2], y.shape[1] * y.shape[3]))
    return [y, k, v]


CONVERTERS: dict[str, Converter] = {
    "MatMul": _matmul,
    "Gemm": _gemm,
    "Attention": _attention,
}
