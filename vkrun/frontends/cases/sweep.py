"""One entry of a file to its many cases: defaults, sweeps and their variables."""

import itertools
import math
import re
import reprlib
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from vkrun.ir.errors import Location, ProblemError, unknown

Variables = Mapping[str, object]
Product = dict[str, list[object]]

_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_VARIABLE = re.compile(rf"\$(?:({_NAME})|\{{({_NAME})\}}|\$)")
_LABEL_LIMIT = 64


def merge(defaults: Any, given: Any) -> Any:
    """Maps merge key by key. Any other value that is given replaces the default."""
    if not (isinstance(defaults, dict) and isinstance(given, dict)):
        return given
    return {**defaults, **{key: merge(defaults.get(key), value) for key, value in given.items()}}


def with_defaults(defaults: Mapping[str, Any], entry: Mapping[str, Any]) -> dict[str, Any]:
    merged: dict[str, Any] = merge(defaults, entry)
    if isinstance(entry.get("sweep"), list):
        merged["sweep"] = [merge(defaults.get("sweep"), product) for product in entry["sweep"]]
    return merged


def read_sweep(sweep: object) -> list[Product]:
    products: list[Any] = [{}] if sweep is None else sweep if isinstance(sweep, list) else [sweep]
    if not products:
        raise ProblemError("the sweep is empty, so it gives no case", ("sweep",))
    for number, product in enumerate(products):
        where: Location = ("sweep", number) if isinstance(sweep, list) else ("sweep",)
        if not isinstance(product, dict):
            raise ProblemError(
                "a sweep must be a map of variables, as {C: [3, 16]}, or a list of such maps, "
                f"not {reprlib.repr(product)}",
                where,
            )
        for name, values in product.items():
            if not (isinstance(name, str) and re.fullmatch(_NAME, name)):
                raise ProblemError(
                    f"a sweep variable is named with ASCII letters, digits and _, not {name!r}",
                    (*where, name),
                )
            if values == []:
                raise ProblemError(f"the sweep variable {name} has no values", (*where, name))
    return [{name: v if isinstance(v, list) else [v] for name, v in product.items()} for product in products]


def count_cases(products: list[Product]) -> int:
    return sum(math.prod(map(len, product.values())) for product in products)


def combinations(product: Product) -> Iterator[tuple[str, Variables]]:
    """Each choice of values, with what it adds to the case's id: "[C=3,T=float32]"."""
    labels = [[f"{name}={_label(value)}" for value in values] for name, values in product.items()]
    for label, values in zip(itertools.product(*labels), itertools.product(*product.values()), strict=True):
        yield f"[{','.join(label)}]" if label else "", dict(zip(product, values, strict=True))


def _label(value: object) -> str:
    text = _spell(value)
    if len(text) <= _LABEL_LIMIT:
        return text
    return f"{text[: _LABEL_LIMIT - 9]}~{zlib.crc32(text.encode(errors='replace')):08x}"


def _spell(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_spell, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_spell(item)}" for key, item in value.items()) + "}"
    return "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)


@dataclass(frozen=True)
class Template:
    """Plain data with variables in it."""

    uses: frozenset[str]
    fill_in: Callable[[Variables], Any]


def unused_variables(product: Product, template: Template) -> tuple[str, ...]:
    """A warning for each."""
    return tuple(
        f"nothing uses the sweep variable {name}, so it changes only the id; write ${name} in the case"
        for name in product
        if name not in template.uses
    )


def make_template(value: Any, product: Product, where: Location = ()) -> Template:
    """Cases that agree on the variables of a part share that part, which keeps a large sweep small."""
    if isinstance(value, str) and "$" in value:
        return _text_template(value, product, where)
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    parts = {
        key: make_template(item, product, (*where, key))
        for key, item in items
        if isinstance(item, dict | list | str)
    }
    uses = frozenset[str]().union(*(part.uses for part in parts.values()))
    varying = [(key, part.fill_in) for key, part in parts.items() if part.uses]
    fixed = value.copy() if parts else value
    for key, part in parts.items():
        if not part.uses:
            fixed[key] = part.fill_in({})

    def fill_in(variables: Variables) -> Any:
        filled = fixed.copy()
        for key, fill_in_part in varying:
            filled[key] = fill_in_part(variables)
        return filled

    if not uses:
        return Template(uses, lambda _: fixed)
    repeats = any(len(values) > 1 for name, values in product.items() if name not in uses)
    return Template(uses, _shared(fill_in, uses) if repeats else fill_in)


def _shared(fill_in: Callable[[Variables], Any], uses: frozenset[str]) -> Callable[[Variables], Any]:
    made: dict[tuple[int, ...], Any] = {}

    def fill_in_once(variables: Variables) -> Any:
        key = tuple([id(variables[name]) for name in uses])  # by identity, since 1 == 1.0 == True
        if key not in made:
            made[key] = fill_in(variables)
        return made[key]

    return fill_in_once


def _text_template(text: str, product: Product, where: Location) -> Template:
    """A variable alone keeps its value's type. Inside longer text it is spelt out. $$ is a dollar sign."""
    uses = frozenset(name for match in _VARIABLE.finditer(text) if (name := match[1] or match[2]))
    for name in sorted(uses - product.keys()):
        raise ProblemError(unknown("sweep variable", f"${name}", (f"${known}" for known in product)), where)
    if uses and _VARIABLE.fullmatch(text):
        (alone,) = uses
        return Template(uses, lambda variables: variables[alone])

    def fill_in(variables: Variables) -> str:
        return _VARIABLE.sub(lambda m: "$" if m[0] == "$$" else _spell(variables[m[1] or m[2]]), text)

    return Template(uses, _shared(fill_in, uses))
