"""A module's interface as text, for `vkrun inspect`."""

from collections.abc import Iterator, Sequence

from vkrun.host.text import one_line
from vkrun.spirv.layout import Block, Series, Type
from vkrun.spirv.reflect import Constant, Reflection, Resource

Row = Sequence[object]


def describe(reflection: Reflection) -> str:
    module = reflection.module
    axes = zip(reflection.local_size(), reflection.local_size_ids, strict=True)
    local_size = " x ".join(f"{size}" if id_ is None else f"{size} (constant {id_})" for size, id_ in axes)
    facts = [
        ("entry", module.entry),
        ("local size", local_size),
        ("shared memory", f"{reflection.shared_bytes()} bytes"),
        ("features", ", ".join(sorted(module.features)) or "none"),
    ]
    major, minor = reflection.version
    sections = [_table(f"{module.name}: SPIR-V {major}.{minor}", facts)]
    if reflection.resources:
        rows = [_resource_row(resource, reflection) for resource in reflection.resources]
        sections.append(_table("bindings", [("set.binding", "kind", "names", "contents", "notes"), *rows]))
    if reflection.all_constants:
        rows = [(c.id, ", ".join(c.names) or "-", c.type, _defaults(c)) for c in reflection.all_constants]
        sections.append(_table("constants", [("id", "name", "type", "default"), *rows]))
    blocks = [("push constants", reflection.push)] + [
        (f"uniform block {r.set}.{r.binding}", r.type) for r in reflection.resources if r.uniform
    ]
    for title, block in blocks:
        if isinstance(block, Block):
            rows = [("offset", "name", "type"), *_member_rows(block, 0, "")]
            sections.append(_table(f"{title}: {block}, {block.size} bytes", rows))
    return "\n\n".join(sections)


def _resource_row(resource: Resource, reflection: Reflection) -> Row:
    contents, kind = str(resource.type), str(resource.kind or "other")
    if isinstance(resource.type, Block):
        kind = kind.removesuffix(" buffer")
        members = ", ".join(str(member.type) for member in resource.type.members.values())
        contents = "see below" if resource.uniform else members
    notes = [resource.access] * kind.startswith("storage") + ["unused"] * (not resource.used)
    notes += [f"an array of {reflection.array_length(resource) or 'any length'}"] * resource.is_array
    notes += ["asks its length"] * resource.measured
    return (
        f"{resource.set}.{resource.binding}",
        kind,
        ", ".join(resource.names) or "-",
        contents,
        "; ".join(notes),
    )


def _defaults(constant: Constant) -> str:
    return " and ".join(dict.fromkeys(str(default) for _, default in constant.variables))


def _member_rows(block: Block, start: int, prefix: str) -> Iterator[Row]:
    for name, member in block.members.items():
        offset, path, inner = start + member.offset, prefix + name, member.type
        yield offset, path, _with_stride(inner)
        while isinstance(inner, Series):
            inner, path = inner.element, path + "[0]"
        if isinstance(inner, Block):
            yield from _member_rows(inner, offset, path + ".")


def _with_stride(member: Type) -> str:
    if isinstance(member, Series) and member.stride != member.element.size:
        return f"{member}, stride {member.stride}"
    return str(member)


def _table(title: str, rows: Sequence[Row]) -> str:
    cells = [[one_line(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return "\n  ".join((one_line(title), *lines))
