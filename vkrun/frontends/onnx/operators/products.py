"""Matrix products and attention."""

import math
from collections.abc import Sequence
from string import digits

from vkrun.frontends.onnx.operators.site import Converter, Site
from vkrun.frontends.onnx.operators.statistics import over
from vkrun.ir.errors import ProblemError
from vkrun.ops.passes.moves import gathered, joined, sliced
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


def _einsum(site: Site) -> Value:
    """From left to right, each operand is multiplied in, and the axes that nothing later names are summed."""
    values = site.values()
    given, arrow, result = str(site.attributes["equation"]).replace(" ", "").partition("->")
    terms = given.split(",")
    spares = [value.rank - len(term) + 3 for value, term in zip(values, terms, strict=True)]
    unnamed = digits[: max((n for n, term in zip(spares, terms, strict=True) if "..." in term), default=0)]
    terms = [term.replace("...", unnamed[len(unnamed) - n :]) for n, term in zip(spares, terms, strict=True)]
    once = sorted(letter for letter in given if letter.isalpha() and given.count(letter) == 1)
    result = result.replace("...", unnamed) if arrow else unnamed + "".join(once)
    if any(len(set(term)) != value.rank for value, term in zip(values, terms, strict=True)):
        raise ProblemError(f"vkrun lacks {given!r}: an operand must name each of its axes by another letter")
    total, letters = _summed(values[0], terms[0], result + "".join(terms[1:]))
    for place in range(1, len(values)):
        later = result + "".join(terms[place + 1 :])
        total, letters = _contracted(
            total, letters, *_summed(values[place], terms[place], later + letters), later
        )
    return _arranged(total, letters, result)


def _summed(x: Value, letters: str, needed: str) -> tuple[Value, str]:
    kept = "".join(letter for letter in letters if letter in needed)
    total = over("sum", x, [axis for axis, letter in enumerate(letters) if letter not in kept])
    return view(total, [x.shape[letters.index(letter)] for letter in kept]), kept


def _contracted(a: Value, left: str, b: Value, right: str, needed: str) -> tuple[Value, str]:
    batch = [letter for letter in left if letter in right and letter in needed]
    inner = "".join(letter for letter in left if letter not in needed)
    rows, columns = (
        "".join(c for c in own if c not in other) for own, other in ((left, right), (right, left))
    )
    letters = "".join(batch) + rows + columns
    if not inner:
        groups = [[letter * (letter in own) for letter in letters] for own in (left, right)]
        return step("mul", _arranged(a, left, groups[0]), _arranged(b, right, groups[1])), letters
    factors = {
        "a": _arranged(a, left, [*batch, rows, inner]),
        "b": _arranged(b, right, [*batch, inner, columns]),
    }
    y, sizes = apply("matmul", factors), dict(zip(left + right, a.shape + b.shape, strict=True))
    return view(y, y.shape[:-2] + tuple(sizes[letter] for letter in rows + columns)), letters


def _arranged(x: Value, letters: str, groups: Sequence[str]) -> Value:
    """With one axis for each group of letters."""
    shape = [math.prod(x.shape[letters.index(letter)] for letter in group) for group in groups]
    return view(transpose(x, [letters.index(letter) for letter in "".join(groups)]), shape)


def _rotary(site: Site) -> Value:
    """Turns pairs of each head's elements by the angles of its position."""
    given, heads, positions = site.value(), int(site.number("num_heads", 1)), site.optional(3)
    x = given if given.rank == 4 else view(given, (*given.shape[:2], heads, given.shape[2] // heads))
    half = int(site.number("rotary_embedding_dim", 0) or x.shape[3]) // 2
    caches = (gathered(site.value(n), positions, 0) if positions else site.value(n) for n in (1, 2))
    at = 1 if given.rank == 4 else 2
    cos, sin = (view(each, (*each.shape[:at], 1, *each.shape[at:])) for each in caches)
    interleaved = site.flag("interleaved")
    cuts = (
        (slice(0, 2 * half, 2), slice(1, 2 * half, 2))
        if interleaved
        else (slice(half), slice(half, 2 * half))
    )
    a, b = (sliced(x, {3: cut}) for cut in cuts)
    turned = [
        step("sub", step("mul", a, cos), step("mul", b, sin)),
        step("add", step("mul", a, sin), step("mul", b, cos)),
    ]
    if interleaved:
        turned = [view(joined([view(each, (*a.shape, 1)) for each in turned], 4), (*a.shape[:3], 2 * half))]
    return view(joined([*turned, sliced(x, {3: slice(2 * half, None)})], 3), given.shape)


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
    "Einsum": _einsum,
    "Attention": _attention,
    "RotaryEmbedding": _rotary,
}
